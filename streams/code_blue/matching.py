"""Match controls to cases."""

import numpy as np
import polars as pl

from streams.code_blue.study import Study

# What a difference costs, in years of age.
_COSTS = {"unit": 1000.0, "sex": 200.0}


def matched(study: Study, per_case: int, seed: int) -> np.ndarray:
    """Mark the cases' stays, and each one's nearest controls by unit, then sex, then age.

    The cases take turns, and no control is taken twice. What the cohort lacks costs nothing.
    """
    stays = study.stays[np.random.default_rng(seed).permutation(len(study.stays))]
    groups = {name: stays[name].rank("dense").fill_null(0).to_numpy() for name in _COSTS}
    age = pl.col("age").fill_null(pl.col("age").median()).fill_null(0)
    ages = stays.select(age).to_series().to_numpy()
    taken = stays["event"].is_not_null().to_numpy().copy()
    for case in np.tile(np.flatnonzero(taken), per_case)[: np.count_nonzero(~taken)]:
        costs = np.abs(ages - ages[case])
        for name, group in groups.items():
            costs += _COSTS[name] * (group != group[case])
        costs[taken] = np.inf
        taken[costs.argmin()] = True
    marks = np.zeros(len(study.judge.stays), bool)
    marks[stays["stay"].to_numpy()] = taken
    return marks
