"""The code blue paper's Figure 1: what each pattern has accumulated, in cases and in controls."""

from collections.abc import Sequence
from copy import copy
from typing import Protocol, runtime_checkable

import numpy as np
import polars as pl

from streams.engine.history import History
from streams.engine.model import Model, ModelState, Term
from streams.evaluation.metrics import Result
from streams.evaluation.report.plot import Axis, Plot, shortened
from streams.learning.scores import score_cohort

MOST_STAYS = 40
MOST_ROWS = 24
_FAINTEST = 0.02


@runtime_checkable
class Accumulating(Protocol):
    accumulated_names: list[str]

    def accumulated(self, state: ModelState, now: float) -> np.ndarray: ...


def accumulations(result: Result) -> Plot | None:
    """A column a stay: cases at their last score in time to count, controls at a random one."""
    trial = result.trial
    judge, model = trial.judge, trial.run.models[0]
    if not isinstance(model, Accumulating):
        return None
    scored = judge.label(trial.run.scores.filter(fold=0)).sample(fraction=1, shuffle=True, seed=0)
    cases = scored.filter(pl.col("lead").is_between(*judge.lead_minutes)).sort("lead")
    controls = scored.join(judge.events, on="stay", how="anti", maintain_order="left")
    moments = [
        rows.unique("stay", keep="first", maintain_order=True)
        .sort("stay")
        .sample(fraction=1, shuffle=True, seed=0)
        .head(MOST_STAYS)
        .select("patient_id", "time")
        for rows in (cases, controls)
    ]
    names = _strongest(model.describe(), model.accumulated_names)
    if not (names and all(map(len, moments))):
        return None
    vectors = _read(result, pl.concat(moments))
    columns = [model.accumulated_names.index(name) for name in names]
    return _heat_map(names, vectors[:, columns], len(moments[0]))


def _strongest(terms: Sequence[Term], accumulated: Sequence[str]) -> list[str]:
    """By the weights learned, patterns first. Choosing by what differs here would flatter."""
    patterns, measures = (
        [term.text for term in terms if term.kind == kind and term.text in accumulated]
        for kind in ("pattern", "measure")
    )
    return (patterns[: max(MOST_ROWS // 2, MOST_ROWS - len(measures))] + measures)[:MOST_ROWS]


def _read(result: Result, moments: pl.DataFrame) -> np.ndarray:
    """Replay those patients with a copy of the model that notes its vector at each score."""
    trial, vectors = result.trial, []
    model: Model = copy(trial.run.models[0])

    def note(state: ModelState, history: History, now: float) -> float:
        assert isinstance(model, Accumulating)
        vectors.append(np.array(model.accumulated(state, now)))
        return 0.0

    model.risk = note  # type: ignore[method-assign]
    scores = score_cohort(trial.cohort.only(moments["patient_id"]), model, trial.policy)
    rows = scores.with_row_index().unique(["patient_id", "time"], keep="last")
    found = moments.join(rows, on=["patient_id", "time"], how="left", maintain_order="left")
    return np.array(
        [np.zeros_like(vectors[0]) if i is None else vectors[i] for i in found["index"]]
    )


def _heat_map(names: Sequence[str], vectors: np.ndarray, cases: int) -> Plot:
    scaled = vectors / np.maximum(vectors.max(axis=0), 1e-12)
    stays = len(vectors)
    sides = {cases / 2: f"{cases} cases", (cases + stays) / 2: f"{stays - cases} controls"}
    labels = {-float(place): shortened(name, 72) for place, name in enumerate(names)}
    plot = Plot(
        "Accumulated triggers of each pattern",
        Axis(0, stays, sides, "One column for each stay"),
        Axis(0.5 - len(names), 0.5, labels),
        (900, 51 + 17 * len(names)),
        left=450,
    )
    for column, place in np.argwhere(scaled > _FAINTEST).tolist():
        shade = round(float(scaled[column, place]), 2)
        plot.box("cell", (column, column + 1), (-place - 0.45, -place + 0.45), shade)
    plot.upright("event", cases)
    return plot
