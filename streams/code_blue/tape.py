"""What the engine tells a model about a cohort, recorded once and played back many times.

Playing runs the kernels that serve a model, so its features in training are those in service.
"""

from array import array
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from math import nan

import numpy as np
import polars as pl
from msgspec import Struct

from streams.code_blue import kernels
from streams.code_blue.layout import OTHER_UNIT, Layout
from streams.code_blue.levels import Levels
from streams.code_blue.parameters import Parameters
from streams.code_blue.tokens import FLAG_CODES, Signal, unit_key
from streams.cohort import Cohort
from streams.compiled import compiled
from streams.engine.history import History
from streams.engine.model import Card, Model, ModelState
from streams.engine.policy import Policy
from streams.engine.pressures import MAP, PULSE
from streams.events import Alarm, Lab, Reason
from streams.learning.scores import score_cohort

# The pressures that are recorded with each score.
SPANS = [(MAP, 60), (PULSE, 60)]

# The columns of `Tape.steps`. A run is the life of one state.
RUN, SOURCE, VALUE, FLAG, TIME, NOW = range(6)
_SCORES_A_PIECE = 20_000


@dataclass(frozen=True)
class Tape:
    """Steps and scores, each in order within a run, and the runs one after another."""

    sources: list[tuple[Signal, str | None]]  # each signal, with a unit that it came in
    steps: np.ndarray
    # `patient_id`, `time`, `circumstances`, `run`, `now`, and how many `steps` come before.
    scores: pl.DataFrame
    levels: np.ndarray

    def features(self, parameters: Parameters, rows: np.ndarray) -> np.ndarray:
        """The value of every term at these rows of `scores`, which must be in rising order."""
        features = np.empty((len(rows), len(parameters.terms)), np.float32)
        for part, values, _ in self._play(parameters, rows):
            features[part] = values
        return features

    def weighted_sums(self, parameters: Parameters, rows: np.ndarray) -> np.ndarray:
        weights = np.array([term.weight for term in parameters.terms])
        pieces = (values @ weights for _, values, _ in self._play(parameters, rows))
        return np.concatenate([np.empty(0), *pieces])

    def triggered(self, parameters: Parameters, rows: np.ndarray) -> np.ndarray:
        """Whether the step just before each of these scores made a pattern fire."""
        pieces = (fired for _, _, fired in self._play(parameters, rows))
        return np.concatenate([np.empty(0, bool), *pieces])

    def _play(
        self, parameters: Parameters, rows: np.ndarray
    ) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        layout = Layout(parameters)
        signals = np.array([layout.signals.get(signal, -1) for signal, _ in self.sources], int)
        units = np.array([layout.units.get(unit_key(u), OTHER_UNIT) for _, u in self.sources])
        runs, nows, ends = (self.scores[name].to_numpy() for name in ("run", "now", "steps"))
        firsts = self.steps[:, RUN].searchsorted(runs[rows])
        columns = [SPANS.index(span) for span in layout.spans]

        def play(part: slice) -> tuple[slice, np.ndarray, np.ndarray]:
            own = rows[part]
            levels = np.ascontiguousarray(self.levels[own][:, columns])
            return part, *_play(
                layout.tables, layout.start, self.steps, signals, units,
                runs[own], firsts[part], ends[own], nows[own], levels,
            )  # fmt: skip

        parts = [slice(at, at + _SCORES_A_PIECE) for at in range(0, len(rows), _SCORES_A_PIECE)]
        with ThreadPoolExecutor() as pool:
            for at in range(0, len(parts), 4):
                yield from pool.map(play, parts[at : at + 4])


def record(cohort: Cohort, policy: Policy) -> Tape:
    recorder = _Recorder()
    scores = score_cohort(cohort, recorder, policy)
    steps = np.frombuffer(recorder.steps).reshape(-1, 6)
    steps = steps[steps[:, RUN].argsort(kind="stable")]
    calls = np.frombuffer(recorder.calls).reshape(-1, 3)
    order = calls[:, 0].argsort(kind="stable")
    runs, taken, nows = calls[order].T
    scores = scores[order].select(
        "patient_id",
        "time",
        "circumstances",
        run=pl.Series(runs.astype(int)),
        now=pl.Series(nows),
        steps=pl.Series(steps[:, RUN].searchsorted(runs) + taken.astype(int)),
    )
    levels = np.frombuffer(recorder.levels).reshape(-1, len(SPANS))[order]
    return Tape(list(recorder.sources), steps, scores, levels)


class _Recorder(Model):
    """Its state is the number of the run, and of the steps taken in it."""

    follows = "events"

    def __init__(self) -> None:
        super().__init__(Card("code_blue"), Struct())
        self.sources: dict[tuple[Signal, str | None], int] = {}
        self.steps, self.calls, self.levels = array("d"), array("d"), array("d")
        self._runs, self._levels = 0, Levels(SPANS)

    def start(self) -> ModelState:
        self._runs += 1
        return [np.array([self._runs, 0.0])]

    def step(self, state: ModelState, event: Alarm | Lab, now: float) -> None:
        source: tuple[Signal, str | None]
        if isinstance(event, Alarm):
            source, flag, time = ((False, event.alarm), None), 0.0, now
        else:
            source = (True, event.test), event.unit
            flag, time = FLAG_CODES.get(event.flag, 0.0), event.time.timestamp()
        number = self.sources.setdefault(source, len(self.sources))
        value = nan if event.value is None else event.value
        self.steps.extend((state[0][0], number, value, flag, time, now))
        state[0][1] += 1

    def risk(self, state: ModelState, history: History, now: float) -> float:
        self.calls.frombytes(state[0].tobytes())
        self.calls.append(now)
        self.levels.frombytes(self._levels.read(history.pressure, now).tobytes())
        return 0.0

    def explain(self, state: ModelState, history: History, now: float) -> list[Reason]:
        return []


@compiled
def _play(
    tables: kernels.Tables,
    start: np.ndarray,
    steps: np.ndarray,
    signals: np.ndarray,
    units: np.ndarray,
    runs: np.ndarray,
    firsts: np.ndarray,
    ends: np.ndarray,
    nows: np.ndarray,
    levels: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    values, fired = (
        np.empty((len(runs), len(tables.terms)), np.float32),
        np.zeros(len(runs), np.bool_),
    )
    state, at = start.copy(), 0
    for row in range(len(runs)):
        if row == 0 or runs[row] != runs[row - 1]:
            state[:], at = start, firsts[row]
        while at < ends[row]:
            _, source, value, flag, time, now = steps[at]
            signal, unit = signals[int(source)], units[int(source)]
            fired[row] = (
                signal >= 0
                and kernels.take_in(tables, state, signal, value, flag, unit, time, now)
                and now == nows[row]
            )
            at += 1
        values[row] = kernels.read_terms(tables, state, levels[row], nows[row])
    return values, fired
