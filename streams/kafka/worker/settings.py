"""The worker."""

from msgspec import Struct


class WorkerSettings(Struct, frozen=True):
    """The worker."""
