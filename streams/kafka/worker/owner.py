"""What scoring and intake share: a changelog, lanes to read, and the checkpoint's steps."""

import logging
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from streams.engine.policy import Policy
from streams.kafka.publisher import Publisher, encode
from streams.kafka.records import INTERNAL_ERROR, Record, dead_letter
from streams.kafka.topics import Topics
from streams.kafka.worker.changelog import Changelog
from streams.kafka.worker.lanes import Fetch, Lane, Lanes
from streams.kafka.worker.settings import WorkerSettings
from streams.kafka.worker.stored import LEASE
from streams.monitoring.logs import facts
from streams.monitoring.monitor import Monitor, Stage

log = logging.getLogger(__name__)

# The changelog's allowance, in bytes before compression: for each record read, and each second.
BYTES_A_RECORD = 25
BYTES_A_SECOND = 20_000
# What a write costs besides its content, in the same coin.
BYTES_A_WRITE = 1000
SHORTEST_INTERVAL = 1.0


@dataclass(frozen=True)
class Context:
    """What every part of one worker shares."""

    settings: WorkerSettings
    policy: Policy
    topics: Topics
    partitions: int
    publisher: Publisher
    monitor: Monitor


class Owner(ABC):
    """The owner of one changelog partition and of the input that goes with it."""

    stage: ClassVar[Stage]
    lanes: Lanes[Any]

    def __init__(self, context: Context, changelog: Changelog, inputs: list[Lane]) -> None:
        self.context, self.changelog, self.inputs = context, changelog, inputs
        self.is_open = False
        # Whether `take` should be called again at once, even with nothing new.
        self.has_work = False
        self._saved_at, self._read_when_saved, self._spent = time.monotonic(), 0, 0

    @abstractmethod
    def open(self, values: dict[str, bytes]) -> None:
        """Take up the recovered state, and set `lanes` to where it leaves off."""

    @abstractmethod
    def take(self, fetch: Fetch) -> None:
        """Apply all that may be applied now. This sends only what is harmless to repeat."""

    @abstractmethod
    def must_write(self) -> bool:
        """Whether something is waiting on a checkpoint."""

    @abstractmethod
    def unsaved(self) -> bool:
        """Whether a successor would have to do any of the work again."""

    @abstractmethod
    def begin_save(self) -> None:
        """Have the coming checkpoints store everything up to the present position."""

    @abstractmethod
    def write_state(self) -> None: ...

    def publish_alerts(self) -> None:  # noqa: B027
        """Called once the state written is known to count."""

    def write_position(self) -> None:  # noqa: B027
        """Called once the alerts are delivered."""

    def delete_forgotten(self) -> None:  # noqa: B027
        """Called once the position is delivered."""

    def reads_all_of(self, assigned: set[Lane]) -> bool:
        """Whether this owner can go on as it is, given its stage's newly assigned lanes."""
        return True

    def renew_lease(self) -> None:
        """Write something small, which reveals whether another worker has claimed the partition."""
        self.changelog.write(LEASE, b"held")

    def save_if_affordable(self) -> None:
        """Begin a save once the last one is paid for, so that a large ward saves less often."""
        elapsed = time.monotonic() - self._saved_at
        records = self.lanes.records_read - self._read_when_saved
        earned = records * BYTES_A_RECORD + elapsed * BYTES_A_SECOND
        overdue = elapsed >= self.context.settings.checkpoint_seconds
        if overdue or (elapsed >= SHORTEST_INTERVAL and earned >= self._spent):
            self._saved_at, self._read_when_saved = time.monotonic(), self.lanes.records_read
            self._spent = 0
            if self.unsaved():
                self.begin_save()

    def store(self, name: str, value: bytes) -> None:
        self.changelog.write(name, value)
        self._spent += len(value) + BYTES_A_WRITE
        self.context.monitor.metrics.changelog.inc(len(value))

    def refuse(self, lane: Lane, record: Record, cause: str, detail: str) -> None:
        letter = dead_letter(*lane, record, cause, detail)
        self.context.publisher.send(self.context.topics.dead_letters, letter.key, encode(letter))
        self.context.monitor.metrics.dead_letters.labels(self.stage, cause).inc()

    def refuse_for_error(self, lane: Lane, record: Record, error: Exception) -> None:
        """A fault of this program's must not stop every other patient on the partition."""
        where = facts(topic=lane[0], partition=lane[1], offset=record.offset)
        log.error("A record caused an internal error", exc_info=error, extra=where)
        self.refuse(lane, record, INTERNAL_ERROR, f"{type(error).__name__}: see the worker's log")

    def on_jump(self, skipped: int) -> None:
        self.context.monitor.metrics.retention_gap.labels(self.stage).inc(max(skipped, 0))
