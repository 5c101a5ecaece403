"""The broker, its security and the topics."""

from msgspec import Struct


class KafkaSettings(Struct, frozen=True):
    """The broker, its security and the topics."""
