"""What records hold: events on the way in, headers on alerts, and dead letters."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, NamedTuple, Protocol

import msgspec
from msgspec import Meta, Struct

from streams.engine.engine import TOO_LATE
from streams.engine.history import YEARS
from streams.events import Alarm, Event, Lab, Pressure, Stay
from streams.kafka.merge import Batch, bounds

# Headers of an alert. The epoch is a decimal number that grows with each change of owner.
EPOCH_HEADER = "epoch"
STALE_HEADER = "stale"  # `true` or `false`
# On the copy that a worker makes of an event that was in the wrong partition.
FORWARDED_HEADER = "forwarded"

MAX_EVENT_BYTES = 64 * 1024
# Base64 adds a third, and brokers take a megabyte unless told otherwise.
MAX_KEPT_BYTES = 640 * 1024
_MAX_KEPT_EXTRAS = 8 * 1024
_MAX_DETAIL = 500

# Why a record of a patient-keyed topic is refused. The intake has causes of its own.
EMPTY = "empty"
TOO_LARGE = "too_large"
NOT_JSON = "not_json"
INVALID = "invalid"
AHEAD = "ahead"
INTERNAL_ERROR = "internal_error"
CAUSES = (EMPTY, TOO_LARGE, NOT_JSON, INVALID, AHEAD, TOO_LATE, INTERNAL_ERROR)

_EARLIEST, _LATEST = (datetime(y, 1, 1, tzinfo=UTC).timestamp() for y in (YEARS.start, YEARS.stop))
_DECODERS: dict[str, Callable[[Any], Any]] = {
    kind.kind: msgspec.json.Decoder(kind).decode for kind in (Pressure, Alarm, Lab, Stay)
}
_UNREADABLE = (ValueError, TypeError, RecursionError)


class Record(Protocol):
    """A record as fetched. Its timestamp is in milliseconds."""

    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes | None]]


class Refused(NamedTuple):
    """A record that gave no event. The detail never quotes a value."""

    origin: Any
    cause: str
    detail: str


class DeadLetter(Struct):
    """A message that could not be used. Topic, partition and offset identify a repeat."""

    cause: Annotated[str, Meta(description="One of a fixed set of codes.")]
    detail: str
    topic: str
    partition: int
    offset: int
    timestamp: Annotated[int, Meta(description="The record's own, in Unix milliseconds.")]
    key: bytes | None
    headers: list[tuple[str, bytes | None]]
    value: Annotated[bytes | None, Meta(description="The original bytes.")]
    truncated: Annotated[
        bool, Meta(description="Too large to keep whole: read it at its topic and offset.")
    ] = False


def dead_letter(topic: str, partition: int, record: Record, cause: str, detail: str) -> DeadLetter:
    """Wrap a record, cut where need be so that the letter itself is never too large."""
    headers = list(record.headers)
    header_bytes = sum(len(name) + len(value or b"") + 16 for name, value in headers)
    kept = (
        record.key and record.key[:_MAX_KEPT_EXTRAS],
        headers if header_bytes <= _MAX_KEPT_EXTRAS else [],
        record.value and record.value[:MAX_KEPT_BYTES],
    )
    truncated = kept != (record.key, headers, record.value)
    origin = topic, partition, record.offset, record.timestamp
    return DeadLetter(cause, detail[:_MAX_DETAIL], *origin, *kept, truncated)


def read_events(
    kind: str, values: list[Any], timestamps: list[int], origins: list[Any], ahead_minutes: float
) -> tuple[Batch[Event], list[Refused]]:
    """Decode records of the topic for one `kind` of event, given as columns.

    `values` are bytes or None, `timestamps` are milliseconds (negative if the record has none),
    and `origins` are handed back beside whatever each record became.
    """
    events, refused = _decode(_DECODERS[kind], values)
    if refused:
        timestamps = [stamp for place, stamp in enumerate(timestamps) if place not in refused]
        refusals = [Refused(origins[place], *why) for place, why in refused.items()]
        origins = [origin for place, origin in enumerate(origins) if place not in refused]
    else:
        refusals = []
    batch = Batch(events, _unix_times(events), origins)
    if events:
        earliest, latest = bounds(batch.times)
        if earliest < _EARLIEST or latest > bounds(timestamps)[0] / 1000:
            batch = _check_clocks(batch, timestamps, ahead_minutes, refusals)
    return batch, refusals


def _decode(
    decode: Callable[[Any], Event], values: list[Any]
) -> tuple[list[Event], dict[int, tuple[str, str]]]:
    events: list[Event] = []
    refused: dict[int, tuple[str, str]] = {}
    for value in values:
        if not value:
            why = EMPTY, "the message has no value"
        elif len(value) > MAX_EVENT_BYTES:
            why = TOO_LARGE, f"an event may have at most {MAX_EVENT_BYTES} bytes"
        else:
            try:
                events.append(decode(value))
                continue
            except _UNREADABLE as error:
                why = _explain(error)
        refused[len(events) + len(refused)] = why
    return events, refused


def _unix_times(events: list[Event]) -> list[float]:
    """Neighbours often share a time, and comparing costs a tenth of converting."""
    times, converted, time = [], None, 0.0
    for event in events:
        if event.time != converted:
            converted, time = event.time, event.time.timestamp()
        times.append(time)
    return times


def _explain(error: Exception) -> tuple[str, str]:
    if isinstance(error, msgspec.ValidationError):
        # This is the one message of msgspec's that quotes its input.
        return INVALID, re.sub(r"(?s)^(Invalid enum value).*( - at `.*`)$", r"\1\2", str(error))
    if isinstance(error, msgspec.DecodeError):
        return NOT_JSON, str(error)
    return NOT_JSON, "nested too deeply" if isinstance(error, RecursionError) else "not UTF-8"


def _check_clocks(
    batch: Batch[Event], timestamps: list[int], ahead_minutes: float, refusals: list[Refused]
) -> Batch[Event]:
    """Refuse impossible times, and bring the others back to no later than their record's."""
    times, impossible = batch.times, {}
    for place, (time, stamp) in enumerate(zip(times, timestamps, strict=True)):
        if time * 1000 > stamp >= 0:
            times[place] = stamp / 1000
            if time - stamp / 1000 > ahead_minutes * 60:
                detail = f"`time` is over {ahead_minutes:g} minutes after the record's timestamp"
                impossible[place] = AHEAD, detail
        elif not _EARLIEST <= time < _LATEST:
            impossible[place] = INVALID, f"`time` is not in the years {YEARS[0]} to {YEARS[-1]}"
    if not impossible:
        return batch
    refusals += [Refused(batch.origins[place], *why) for place, why in impossible.items()]
    return batch.only([place for place in range(len(times)) if place not in impossible])
