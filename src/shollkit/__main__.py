"""`python -m shollkit`, for where the command itself is not on the path, as is common on Windows."""

from shollkit.cli.main import main

if __name__ == "__main__":
    main()
