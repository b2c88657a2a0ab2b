"""Log lines: readable on a terminal, JSON anywhere else."""

import json
import logging
import sys
from datetime import UTC, datetime

STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}


class TerminalLines(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        # Messages quote users' text, which must not steer the terminal or forge a line.
        text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in record.message)
        level = "" if record.levelno == logging.INFO else f"{record.levelname.lower()}: "
        return f"{self.formatTime(record, '%H:%M:%S')}  {level}{text}"


class JsonLines(logging.Formatter):
    """Whatever was passed as `extra` becomes fields of the line."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{name: value for name, value in vars(record).items() if name not in STANDARD},
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


def log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(TerminalLines() if sys.stderr.isatty() else JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("metasift").setLevel(logging.INFO)
    logging.captureWarnings(True)
