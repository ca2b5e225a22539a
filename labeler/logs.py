"""Logs on standard error: plain on a terminal, otherwise one JSON object a line."""

import logging
import sys

from pythonjsonlogger.json import JsonFormatter

LEVELS = ("debug", "info", "warning", "error")


def configure_logs(level: str) -> None:
    handler = logging.StreamHandler()
    if sys.stderr.isatty():
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    else:
        names = {"levelname": "level", "name": "logger"}
        fields = "%(levelname)s %(name)s %(process)d %(message)s"
        handler.setFormatter(JsonFormatter(fields, rename_fields=names, timestamp=True))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("labeler").setLevel(level.upper())
    # It warns whenever a request waits for a thread, which the metrics show better.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
