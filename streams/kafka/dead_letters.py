"""Sum up the dead letters, and send them through again."""

import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import blake2b

import msgspec

from streams.engine.engine import TOO_LATE
from streams.engine.policy import HOUR, Policy
from streams.feeds.intake import Intake
from streams.feeds.site import Site
from streams.kafka import clients, records
from streams.kafka.publisher import Publisher
from streams.kafka.records import DeadLetter
from streams.kafka.scan import Scan, Tell
from streams.kafka.settings import KafkaSettings
from streams.kafka.topics import Topics

_FLUSH_EVERY = 1000
_decode = msgspec.json.Decoder(DeadLetter).decode


def read_letters(
    settings: KafkaSettings, since: datetime | None, causes: Collection[str], tell: Tell
) -> Iterator[DeadLetter]:
    """The letters written since then. A message refused twice for one cause is given once."""
    topic = Topics(settings.topic_prefix).dead_letters
    earliest = since.timestamp() if since else 0
    seen: set[bytes] = set()
    foreign = 0
    for runs in Scan(settings, [topic], tell, {topic: earliest}).runs():
        for message in (message for run in runs.values() for message in run):
            try:
                letter = _decode(message.value() or b"")
            except (ValueError, RecursionError):
                foreign += 1
                continue
            if message.timestamp()[1] < earliest * 1000 or (causes and letter.cause not in causes):
                continue
            content = msgspec.msgpack.encode([letter.cause, letter.topic, letter.key, letter.value])
            if (digest := blake2b(content, digest_size=16).digest()) not in seen:
                seen.add(digest)
                yield letter
    if foreign:
        tell(f"{foreign:,} records of {topic} are not dead letters, and were left out.")


@dataclass
class Group:
    """The letters of one cause and topic."""

    newest: DeadLetter
    count: int = 0


def by_cause(letters: Iterable[DeadLetter]) -> list[Group]:
    """Largest first."""
    groups: dict[tuple[str, str], Group] = {}
    for letter in letters:
        group = groups.setdefault((letter.cause, letter.topic), Group(letter))
        group.count += 1
        if letter.timestamp >= group.newest.timestamp:
            group.newest = letter
    return sorted(groups.values(), key=lambda group: -group.count)


def origin(letter: DeadLetter) -> str:
    return f"{letter.topic} partition {letter.partition} offset {letter.offset}"


@dataclass
class Resent:
    sent: int = 0
    # The origins of those sent that are too old to change the score of a patient heard from now.
    too_late: list[str] = field(default_factory=list)
    held_back: Counter[str] = field(default_factory=Counter)


class Resender:
    """Publishes each letter's original bytes to its topic or, if raw, to `raw_topic` if given."""

    def __init__(
        self, settings: KafkaSettings, site: Site, policy: Policy, raw_topic: str | None = None
    ) -> None:
        self._publisher = Publisher(settings, clients.DELIVERY_TIMEOUT)
        self._existing = clients.reach(settings).topics
        self._kinds = {name: kind for kind, name in Topics(settings.topic_prefix).inputs.items()}
        self._parse = Intake(site, policy).parse
        self._policy, self._raw_topic = policy, raw_topic

    def resend(self, letters: Iterable[DeadLetter], asked_causes: Collection[str]) -> Resent:
        result = Resent()
        oldest_scored = time.time() - self._policy.late_hours * HOUR
        for letter in letters:
            is_raw = letter.topic not in self._kinds
            topic = (is_raw and self._raw_topic) or letter.topic
            happened = self._time_of(letter)
            if why := self._why_not(letter, topic, happened, asked_causes):
                result.held_back[why] += 1
                continue
            self._publisher.send(topic, letter.key, letter.value, headers=letter.headers)
            result.sent += 1
            if happened is not None and happened < oldest_scored:
                result.too_late.append(origin(letter))
            if result.sent % _FLUSH_EVERY == 0:
                self._publisher.flush()
        self._publisher.flush()
        return result

    def _time_of(self, letter: DeadLetter) -> float | None:
        """None if it cannot be read. A movement is never too late, so it counts as new."""
        kind = self._kinds.get(letter.topic)
        if kind is None:
            return self._parse(letter.value, letter.timestamp / 1000).time
        batch, _ = records.read_events(kind, [letter.value], [-1], [None], 0)
        if not batch.items:
            return None
        return time.time() if kind == "stay" else batch.times[0]

    def _why_not(
        self, letter: DeadLetter, topic: str, happened: float | None, asked: Collection[str]
    ) -> str | None:
        if letter.truncated:
            return "too large to have been kept whole"
        if happened is None:
            return "still unreadable: the sender must mend and publish them"
        if letter.cause == TOO_LATE and TOO_LATE not in asked:
            return f"too late to score already (--cause {TOO_LATE} sends them)"
        # A new timestamp would let these pass, with the clock that made them still wrong.
        if letter.cause == records.AHEAD and records.AHEAD not in asked:
            return f"timed in the future (--cause {records.AHEAD} sends them)"
        if topic not in self._existing:
            return f"there is no topic {topic}"
        return None
