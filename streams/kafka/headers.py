"""Read headers with confluent-kafka, which raises on a name that is not UTF-8."""

from collections.abc import Sequence
from typing import Any

from confluent_kafka import Message


def headers_of(messages: Sequence[Message]) -> list[Any]:
    """None where a name is not UTF-8. Ask only once: a second answer would be half built."""
    headers: list[Any] = []
    remaining = map(Message.headers, messages)
    while len(headers) < len(messages):
        try:
            headers += remaining
        except (SystemError, UnicodeDecodeError):
            headers.append(None)
    return headers
