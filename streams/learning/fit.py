"""What a predictor's training is given, and what it gives back."""

from dataclasses import dataclass
from typing import Any

import polars as pl
from msgspec import Struct

from streams.engine.policy import Policy
from streams.errors import InputError

METHODS = ("default", "paper")


class CannotLabelError(InputError):
    """The cohort lacks what this predictor learns from, so the predictor is skipped."""


@dataclass(frozen=True)
class Request:
    """How to train. `tuning` overrides the predictor's own settings by name."""

    method: str = "default"
    tuning: dict[str, Any] | None = None
    policy: Policy = Policy()  # noqa: RUF009 (it is frozen)
    seed: int = 0

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"There is no method `{self.method}`. Use {' or '.join(METHODS)}.")


@dataclass(frozen=True)
class Fit:
    """A learned model, before it has a card."""

    parameters: Struct
    settings: dict[str, Any]
    outcome: str
    stand_in: bool
    horizon_minutes: int
    events: int
    prevalence: float
    # Unsampled scores, with the columns that `score_cohort` gives, for choosing the threshold.
    scores: pl.DataFrame
    alerts_per_day: float
    # Set by a method that fixes its own threshold, as the papers do.
    threshold: float | None = None
