"""Train the hypotension predictor, by either method."""

from dataclasses import replace

import numpy as np
import polars as pl

from streams.cohort import Cohort
from streams.hypotension.default.training import train_default
from streams.hypotension.judging import HypotensionJudge, judge
from streams.hypotension.paper.training import train_paper
from streams.hypotension.settings import DefaultSettings, PaperSettings, Settings
from streams.learning.fit import CannotLabelError, Fit, Request
from streams.learning.tuning import tuned


def settings_for(request: Request) -> DefaultSettings | PaperSettings:
    if request.method == "paper":
        return tuned(PaperSettings(), request.tuning, "hypotension")
    return tuned(DefaultSettings(), request.tuning, "hypotension")


def train(cohort: Cohort, request: Request) -> Fit:
    settings = settings_for(request)
    drawn, labels = _labelled(cohort, settings, request)
    if isinstance(settings, PaperSettings):
        return train_paper(drawn, labels, settings, request)
    return train_default(drawn, labels, settings, request)


def _labelled(
    whole: Cohort, settings: Settings, request: Request
) -> tuple[Cohort, HypotensionJudge]:
    pressures = replace(whole, alarms=whole.alarms.clear(), labs=whole.labs.clear())
    cohort = _at_most(pressures, settings.max_minutes, request.seed)
    labels = judge(cohort, request.policy)
    found = len(labels.events)
    if found >= settings.min_episodes:
        return cohort, labels
    if cohort is not pressures:
        raise CannotLabelError(
            f"the {settings.max_minutes:,} minutes drawn from it show {found} episodes, and "
            f"{settings.min_episodes} are needed. Raise hypotension.max_minutes."
        )
    if not found:
        raise CannotLabelError(labels.no_events)
    raise CannotLabelError(
        f"it has too few episodes: {found}, where {settings.min_episodes} are needed. "
        "Add patients with an arterial line, or lower hypotension.min_episodes."
    )


def _at_most(cohort: Cohort, minutes: int, seed: int) -> Cohort:
    """Draw whole people, blind to their episodes, so that the prevalence stays true."""
    counts = (
        cohort.map.filter(pl.col("source") != "cuff")
        .group_by("patient_id")
        .agg(minutes=pl.col("time").dt.truncate("1m").n_unique())
    )
    if counts["minutes"].sum() <= minutes:
        return cohort
    people = (
        counts.join(cohort.people(), on="patient_id")
        .group_by("person_id")
        .agg("patient_id", pl.col("minutes").sum())
        .sort("person_id")
    )
    shuffled = people[np.random.default_rng(seed).permutation(len(people))]
    drawn = shuffled.filter(pl.col("minutes").cum_sum() - pl.col("minutes") < minutes)
    return cohort.only(patient for ids in drawn["patient_id"].to_list() for patient in ids)
