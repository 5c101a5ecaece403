"""Replay events into `scores.jsonl` and `alerts.jsonl`, and account for each one."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from streams.engine.engine import Engine
from streams.engine.replay import replay
from streams.evaluation.files import results_folder
from streams.events import Event

_encode_lines = msgspec.json.Encoder().encode_lines


@dataclass
class Tally:
    """Every event was applied, `ignored` or `refused`."""

    events: int = 0
    ignored: Counter[tuple[str, str]] = field(default_factory=Counter)  # by kind and why
    refused: Counter[str] = field(default_factory=Counter)  # by cause
    scores: int = 0
    alerts: Counter[tuple[str, str]] = field(default_factory=Counter)  # by predictor and state

    @property
    def applied(self) -> int:
        return self.events - self.ignored.total() - self.refused.total()

    def __str__(self) -> str:
        lines = [f"{self.events:,} events", f"  {self.applied:,} applied"]
        for (kind, why), count in sorted(self.ignored.items()):
            lines.append(f"  {count:,} ignored: {kind}, {why}")
        lines += [f"  {count:,} refused: {cause}" for cause, count in sorted(self.refused.items())]
        lines += [f"{self.scores:,} scores", f"{self.alerts.total():,} alerts"]
        for (predictor, state), count in sorted(self.alerts.items()):
            lines.append(f"  {count:,} {predictor} {state}")
        return "\n".join(lines)


def record(
    engine: Engine, batches: Iterable[Sequence[Event]], folder: Path, *, in_order: bool = True
) -> Tally:
    """Write what the scores and alerts topics would carry, holding one batch at a time."""
    tally = Tally()

    def counted() -> Iterator[Sequence[Event]]:
        for batch in batches:
            tally.events += len(batch)
            yield batch

    with (
        results_folder(folder) as draft,
        (draft / "scores.jsonl").open("wb") as scores,
        (draft / "alerts.jsonl").open("wb") as alerts,
    ):
        for out in replay(engine, counted(), in_order=in_order):
            scores.write(_encode_lines(out.scores))
            alerts.write(_encode_lines(out.alerts))
            tally.ignored += out.ignored
            tally.refused.update(cause for _, cause in out.refused)
            tally.scores += len(out.scores)
            tally.alerts.update((alert.predictor, alert.state) for alert in out.alerts)
    return tally
