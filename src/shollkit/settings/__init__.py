"""Every setting, its default and its explanation, for the file, the command, the docks and the service.

A module per section of study.toml. They are plain dataclasses, so that importing them costs `--help` nothing.
"""
