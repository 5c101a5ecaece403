"""What a site's feeds carry that no table maps, or that no model has learned."""

from collections import Counter
from collections.abc import Mapping, Set
from typing import NamedTuple

from streams.events import Alarm, Lab
from streams.feeds.message import Message

# A feed that puts free text in its codes must not fill the memory.
MAX_CODES = 100_000


class Finding(NamedTuple):
    times: int
    kind: str
    name: str
    problem: str
    text: str


class Inventory:
    """Give `learned` the `alarm` and `lab` names that the models know, or None to ask no model."""

    def __init__(self, learned: Mapping[str, Set[str]] | None) -> None:
        self._learned = learned
        self._counts: Counter[tuple[str, str, str]] = Counter()
        self._texts: dict[tuple[str, str, str], str] = {}

    def add(self, message: Message) -> None:
        unmapped = set()
        for kind, name, text in message.unmapped:
            unmapped.add((kind, name))
            if kind == "unit":
                self._count(kind, f"{name} [{text}]", "unknown unit" if text else "no unit", "")
            else:
                self._count(kind, name, "unmapped", text)
        if self._learned is None:
            return
        for reading in message.readings:
            event = reading.event
            if isinstance(event, Lab):
                name = event.test
            elif isinstance(event, Alarm) and reading.begins and not event.technical:
                name = event.alarm
            else:
                continue
            if name not in self._learned[event.kind] and (event.kind, name) not in unmapped:
                self._count(event.kind, name, "unknown to the model", "")

    def findings(self) -> list[Finding]:
        """The most frequent first."""
        found = [Finding(times, *key, self._texts[key]) for key, times in self._counts.items()]
        return sorted(found, key=lambda finding: (-finding.times, finding[1:]))

    def _count(self, kind: str, name: str, problem: str, text: str) -> None:
        key = kind, name, problem
        if key in self._counts or len(self._counts) < MAX_CODES:
            self._counts[key] += 1
            self._texts.setdefault(key, text[:80])
