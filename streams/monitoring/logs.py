"""JSON logs that cannot hold a patient's data, whoever writes them and at whatever level.

Nothing is searched for and blanked out. A record is rebuilt, before any handler sees it, from
what is known to be safe: text that stands in source code, names of types, and `Facts`.

    log.info("Recovered state", extra=facts(partition=3, seconds=0.4))
"""

import logging
import sys
import threading
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import PurePath
from traceback import walk_stack, walk_tb
from types import TracebackType
from typing import Any, TypedDict, Unpack

import msgspec

WITHHELD = "(text withheld: it was put together at run time)"
# Libraries wrap the logger, so the line that holds the text may be a few calls up.
_CALLERS_SEARCHED = 12
_SHORTEST_PART = 6


class Facts(TypedDict, total=False):
    """All that a log line says besides its fixed text. None may come from a message's content."""

    topic: str
    partition: int
    partitions: list[int]
    offset: int
    count: int
    seconds: float
    epoch: int
    port: int
    predictor: str
    model: str
    role: str
    path: str
    cause: str  # a fixed word, such as a dead letter's cause or the name of a Kafka error
    problem: str  # what is wrong with a setting, a model file or the broker


def facts(**known: Unpack[Facts]) -> dict[str, object]:
    return {"facts": {name: known.get(name) for name in known if name in Facts.__annotations__}}


def start_logging(level: str) -> None:
    """Take over the whole process's logs, warnings and uncaught errors, and write to stderr."""
    logging.setLogRecordFactory(_SafeRecord)
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter())
    handler.setLevel(level.upper())
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    logging.captureWarnings(True)
    sys.excepthook = _log_uncaught
    threading.excepthook = lambda hook: _log_uncaught(hook.exc_type, hook.exc_value, None)
    sys.unraisablehook = lambda hook: _log_uncaught(hook.exc_type, hook.exc_value, None)


class _SafeRecord(logging.LogRecord):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        given = self.args if isinstance(self.args, tuple) else ()
        raised = self.exc_info[1] if self.exc_info else None
        errors = [item for item in (raised, self.msg, *given) if isinstance(item, BaseException)]
        self.errors = list(_describe(errors[0])) if errors else []
        self.msg, self.args, self.exc_info = _as_written(self.msg), (), None


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.msg,
            **getattr(record, "facts", {}),
            "at": _place(record.pathname, record.lineno),
        }
        if errors := getattr(record, "errors", None):
            line["errors"] = errors
        return msgspec.json.encode(line, enc_hook=str).decode()


def _as_written(message: object) -> str:
    """The longest literal in the calling code that the message starts or ends with."""
    if not isinstance(message, str):
        return WITHHELD
    callers = zip(walk_stack(sys._getframe()), range(_CALLERS_SEARCHED), strict=False)
    literals = (
        literal
        for (frame, _), _ in callers
        for literal in frame.f_code.co_consts
        if isinstance(literal, str)
        if literal == message
        or (len(literal) >= _SHORTEST_PART and literal in _ends(message, len(literal)))
    )
    return max(literals, key=len, default=WITHHELD)


def _ends(text: str, length: int) -> tuple[str, str]:
    return text[:length], text[-length:]


def _describe(error: BaseException | None) -> Iterator[dict[str, object]]:
    """An error and its causes by type and place. Their messages may quote a patient's data."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        frames = walk_tb(error.__traceback__)
        yield {
            "type": type(error).__qualname__,
            "stack": [_place(frame.f_code.co_filename, line) for frame, line in frames],
        }
        error = error.__cause__ or error.__context__


def _place(path: str, line: int) -> str:
    return f"{'/'.join(PurePath(path).parts[-2:])}:{line}"


def _log_uncaught(_: type, error: BaseException | None, __: TracebackType | None) -> None:
    logging.getLogger("streams").critical("Uncaught error", exc_info=error)
