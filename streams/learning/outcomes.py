"""Pick one kind of outcome."""

from dataclasses import replace

import polars as pl

from streams.cohort import Cohort
from streams.errors import InputError


def with_outcome(cohort: Cohort, name: str | None) -> Cohort:
    """The cohort with only the outcomes of this name, in any letter case. None keeps them all."""
    if name is None:
        return cohort
    chosen = cohort.outcomes.filter(pl.col("outcome").str.to_lowercase() == name.lower())
    if chosen.is_empty():
        kinds = ", ".join(cohort.outcomes["outcome"].unique().sort()) or "none"
        raise InputError(f"{cohort.name} has no outcome `{name}`. Its outcomes: {kinds}.")
    return replace(cohort, outcomes=chosen)
