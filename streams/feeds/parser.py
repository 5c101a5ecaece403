"""From the bytes of one record, in whatever envelope, to what they say. It keeps no state."""

import re
from base64 import b64decode
from collections.abc import Iterator
from math import inf
from typing import Any

import msgspec

from streams.errors import InputError
from streams.events import RANKS, event_order
from streams.feeds import hl7
from streams.feeds.codes import Codebook
from streams.feeds.fhir import FhirReader
from streams.feeds.hl7_messages import Hl7Reader
from streams.feeds.message import Message
from streams.feeds.observations import Interpreter
from streams.feeds.refusals import MAX_BYTES, MAX_NESTING, MAX_SEGMENTS, RefusedError
from streams.feeds.site import Site
from streams.feeds.times import Clock
from streams.zones import zone_named

FRAMING = b"\x0b\x1c\x00\r\n\t \xef\xbb\xbf"
_HL7 = re.compile(rf"[{hl7.FRAMING}]*+(?:MSH|FHS|BHS)[^\w\s][^\w\s]")
_HEADER = re.compile(rf"MSH(?={hl7.USUAL_HEADER}|(?<![^\r\n\x0b\x1c\ufeff]MSH)[^\w\s][^\w\s])")
_BASE64_HEADER = ("TVNIf", "C01TSH")  # "MSH|", bare or after MLLP's first byte


class Parser:
    def __init__(self, site: Site) -> None:
        self._zone = zone_named(site.timezone) if site.timezone else None
        self._charset = site.charset
        try:
            b"MSH|\xff".decode(site.charset, "replace").index("MSH|")
        except (LookupError, ValueError):
            raise InputError(
                f"`charset` cannot be {site.charset!r}: use a name such as utf-8 or cp1252."
            ) from None
        codebook, interpreter = Codebook(site), Interpreter(site)
        self._hl7 = Hl7Reader(site, codebook, interpreter)
        self._fhir = FhirReader(site, codebook, interpreter)

    def parse(
        self, raw: bytes | None, received: float | None = None, previous: float | None = None
    ) -> Message:
        """Read one record. `received` is its Kafka timestamp in seconds.

        `previous` is the `time` of the message before it in its file or partition. It matters
        only for old messages with no zone, from the hour that repeats each autumn.
        """
        message = Message(received, hash(raw))
        try:
            for content in self._contents(raw or b""):
                clock = Clock(self._zone, received, previous)
                if isinstance(content, dict):
                    self._fhir.read(content, clock, message)
                else:
                    self._hl7.read(content, clock, message)
                if clock.sent is not None:
                    message.time = min(message.time, clock.sent.timestamp())
        except RefusedError as error:
            message.refusals.append(error.refusal)
        _place_in_order(message)
        return message

    def _contents(self, raw: bytes) -> list[str] | list[str | dict[str, Any]]:
        """Each HL7 message's text, and each FHIR resource."""
        if len(raw) > MAX_BYTES:
            raise RefusedError("too_large", f"more than {MAX_BYTES:,} bytes")
        raw = raw.lstrip(FRAMING)
        if raw[:1] not in (b"{", b"[", b'"'):
            text = hl7.decode(raw, self._charset)
            if _HL7.match(text):
                return _messages(text)
            if raw.startswith((b"\xff\xfe", b"\xfe\xff", b"M\x00S")):
                raise RefusedError("unknown_format", "it is UTF-16: save or send it as UTF-8")
            fault = "begins with neither MSH nor JSON" if raw else "is empty"
            raise RefusedError("unknown_format", f"the message {fault}")
        contents = list(self._unwrapped(_json(raw.rstrip(FRAMING[:-3]))))
        if not contents:
            raise RefusedError("unknown_format", "the JSON holds no HL7 text or FHIR resource")
        if len(contents) > MAX_SEGMENTS:
            raise RefusedError("too_large", f"more than {MAX_SEGMENTS:,} messages")
        return contents

    def _unwrapped(self, json: Any, quoted: bool = False) -> Iterator[str | dict[str, Any]]:
        """An envelope's field may have any name, so it is known by what it holds."""
        if isinstance(json, str):
            if json.startswith(_BASE64_HEADER):
                json = hl7.decode(_from_base64(json), self._charset)
            if _HL7.match(json):
                yield from _messages(json)
            elif json.startswith("{") and '"resourceType"' in json and not quoted:
                yield from self._unwrapped(_json(json.encode()), quoted=True)
        elif isinstance(json, dict) and _is_resource(json):
            yield json
        elif isinstance(json, dict | list):
            for value in json.values() if isinstance(json, dict) else json:
                yield from self._unwrapped(value, quoted)


def _is_resource(json: dict[str, Any]) -> bool:
    """An envelope may name the type of the resource that it holds, or that it only announces."""
    if json.get("resourceType") == "Observation":
        return "code" in json or "component" in json
    return "resourceType" in json


def _messages(text: str) -> list[str]:
    starts = [match.start() for match in _HEADER.finditer(text)]
    if len(starts) > MAX_SEGMENTS:
        raise RefusedError("too_large", f"more than {MAX_SEGMENTS:,} messages")
    return [text[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False)]


def _from_base64(text: str) -> bytes:
    try:
        return b64decode(text)
    except ValueError:
        raise RefusedError("malformed", "the envelope's base64 is broken") from None


def _json(raw: bytes) -> Any:
    too_deep = RefusedError("too_large", f"JSON nested more than {MAX_NESTING} deep")
    try:
        json = msgspec.json.decode(raw)
    except RecursionError:
        raise too_deep from None
    except UnicodeDecodeError:
        raise RefusedError("malformed", "the JSON is not UTF-8") from None
    except msgspec.DecodeError as error:
        raise RefusedError("malformed", str(error)) from None
    level = [json] if raw.count(b"{") + raw.count(b"[") > MAX_NESTING else []
    for _ in range(MAX_NESTING):
        if not level:
            break
        inner = (node.values() if type(node) is dict else node for node in level)
        level = [value for values in inner for value in values if type(value) in (dict, list)]
    if level:
        raise too_deep
    return _without_nulls(json) if b"null" in raw else json


def _without_nulls(json: Any) -> Any:
    """FHIR forbids them, but many serialisers write one for each absent field."""
    if isinstance(json, dict):
        return {key: _without_nulls(value) for key, value in json.items() if value is not None}
    return [*map(_without_nulls, json)] if isinstance(json, list) else json


def _place_in_order(message: Message) -> None:
    """With no time of sending, a message is as new as its newest event; with neither, due now."""
    readings, movements = message.readings, message.movements
    if len(readings) > 1:
        readings.sort(key=lambda reading: event_order(reading.event))
    if message.time == inf:
        times = [reading.event.time for reading in readings + message.signs_of_life]
        times += [movement.time for movement in movements]
        message.time = max(times).timestamp() if times else -inf
    if message.received is not None and message.received < message.time:
        message.time = message.received
    if readings:
        message.order = (message.time, *event_order(readings[0].event)[1:])
    else:
        rank = RANKS.get(movements[0].trigger, 0) if movements else RANKS["alarm"]
        message.order = (message.time, rank, "", 0.0)
