"""The log: a JSON object a line, on standard error."""

import json
import logging
from datetime import UTC, datetime

_logger = logging.getLogger("shollkit.service")


def log(event: str, level: int = logging.INFO, **facts: object) -> None:
    """Pass nothing secret: no token, address query, job name or file name."""
    _logger.log(level, event, extra={"facts": facts})


def log_exception(event: str, **facts: object) -> None:
    _logger.exception(event, extra={"facts": facts})


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    _logger.setLevel(logging.INFO)


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            **getattr(record, "facts", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)
