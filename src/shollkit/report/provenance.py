"""run.json: what it takes to repeat a run."""

import json
import platform
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from shollkit import __version__
from shollkit.report.record import RunRecord
from shollkit.stats.analysis import Analysis

RUN_FORMAT = 1
# The libraries that a number can depend on.
_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "scikit-learn", "tifffile", "matplotlib")


def run_json(analysis: Analysis, run: RunRecord) -> str:
    """It holds no time and no absolute path, so the same run gives the same bytes."""
    used: dict[str, Any] = {"design": analysis.design, "measures": analysis.measures, "statistics": analysis.settings}
    content: dict[str, Any] = {
        "format": RUN_FORMAT,
        "command": run.command,
        "versions": {"shollkit": __version__, "python": platform.python_version()}
        | {library: version(library) for library in _LIBRARIES},
        "system": f"{platform.system()} {platform.machine()}",
        "settings": {name: asdict(section) for name, section in used.items()} | dict(run.settings),
        "inputs": dict(run.inputs),
        "design": {"summary": analysis.summary, "levels": analysis.levels},
        "procedure": asdict(analysis.procedure),
        "failures": dict(run.failures),
        "exclusions": dict(run.exclusions),
        "notes": list(run.notes),
        "warnings": analysis.warnings,
    }
    return json.dumps(content, indent=2, ensure_ascii=False, default=str) + "\n"
