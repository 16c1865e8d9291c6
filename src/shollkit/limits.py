"""The largest input that shollkit takes. Each limit lies well above real use, and docs/limits.md explains it."""

from shollkit.errors import InputError

MAX_NODES = 10_000_000
MAX_CELLS = 10_000  # in one reconstruction file
MAX_SECTIONS = 200_000  # connected in a hoc file, whose loops could ask for any number
MAX_NESTING = 10_000  # brackets or XML elements inside each other
MAX_VOXELS = 2_000_000_000  # in the one channel and time point that is read
MAX_PLANES = 20_000  # likewise
MAX_FILE_PLANES = 1_000_000  # over all series, channels and time points
MAX_ROWS = 10_000_000
MAX_COLUMNS = 20_000
MAX_TABLE_VALUES = 100_000_000  # rows times columns
MAX_TEXT_BYTES = 1_000_000_000  # a reconstruction or a table, once unpacked
MAX_IMAGE_BYTES = 16_000_000_000  # a zipped image, once unpacked


def require_at_most(count: int, limit: int, what: str, way_out: str) -> None:
    """Refuse `count` of `what` past a limit."""
    if count > limit:
        raise InputError(f"{count:,} {what} are more than the limit of {limit:,}; {way_out}")


def require_small_table(rows: int, columns: int) -> None:
    way_out = "split the table, or delete stray entries far below or beside it"
    require_at_most(rows, MAX_ROWS, "rows", way_out)
    require_at_most(columns, MAX_COLUMNS, "columns", way_out)
    require_at_most(rows * columns, MAX_TABLE_VALUES, "values", way_out)
