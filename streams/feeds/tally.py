"""An account of what became of many messages."""

from collections import Counter
from collections.abc import Iterator

from streams.feeds.intake import Result
from streams.feeds.message import Message
from streams.feeds.refusals import CAUSES, SKIPS


class Tally:
    def __init__(self) -> None:
        self.messages = self.events = 0
        self.refused: Counter[str] = Counter()
        self.irrelevant: Counter[str] = Counter()
        self.passed_over: Counter[str] = Counter()

    def add(self, message: Message, result: Result) -> None:
        self.messages += 1
        self.events += len(result.events)
        if result.refusals:
            self.refused.update({refusal.cause for refusal in result.refusals})
        if result.irrelevant:
            self.irrelevant[result.irrelevant] += 1
        elif message.skipped:
            self.passed_over.update(set(message.skipped))

    def lines(self) -> Iterator[str]:
        yield f"Messages: {self.messages:,}. Events: {self.events:,}."
        for fate, counts in (
            ("refused", self.refused),
            ("irrelevant", self.irrelevant),
            ("partly irrelevant", self.passed_over),
        ):
            for name, count in counts.most_common():
                yield f"  {count:,} {fate} ({name}): {CAUSES.get(name) or SKIPS[name]}"
