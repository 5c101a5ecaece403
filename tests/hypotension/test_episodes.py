import numpy as np
import polars as pl
import pytest

from streams.engine.policy import Policy
from streams.hypotension.episodes import label_minutes
from tests.evaluation.tables import cohort, minutes_of, pressures, table

ONE_EPISODE = [80] * 100 + [55] * 40 + [80] * 160


def labels_of(trace, policy=None, **tables):
    return label_minutes(cohort(map=pressures(p=trace), **tables), policy or Policy())


def minutes_where(labels, *columns):
    return minutes_of(labels.minutes.filter(*columns)["time"])


def test_an_episode_begins_at_its_first_low_minute_and_ends_with_its_last_window():
    episodes = labels_of(ONE_EPISODE).episodes
    assert (minutes_of(episodes["time"]), minutes_of(episodes["end"])) == ([100], [142])


def test_minutes_near_an_episode_and_in_the_last_hour_are_not_judged():
    labels = labels_of(ONE_EPISODE)
    assert minutes_where(labels, "judged") == [*range(96), *range(173, 240)]
    assert minutes_where(labels, "positive") == list(range(40, 96))


@pytest.mark.parametrize(("low", "episodes"), [([60] * 27, 1), ([60] * 26, 0), ([60.1] * 40, 0)])
def test_an_episode_needs_27_minutes_at_60_or_less(low, episodes):
    assert len(labels_of([80] * 50 + low + [80] * 50).episodes) == episodes


def test_a_minute_is_the_mean_of_its_plausible_readings():
    readings = [("p", 0.1, 50.0), ("p", 0.5, 70.0), ("p", 0.7, 10.0), ("p", 1, 200.0)]
    labels = label_minutes(cohort(map=table("patient_id time map", *readings)), Policy())
    assert labels.minutes["map"].to_list() == [60]


def test_sparse_readings_after_a_line_is_removed_are_never_negatives():
    labels = labels_of([80] * 100 + ([None] * 14 + [50]) * 30)
    assert minutes_where(labels, "judged") == list(range(100))


def test_each_stay_under_one_id_has_its_own_last_hour():
    stays = table("patient_id admitted discharged", ("p", 0, 100), ("p", 200, 300))
    labels = labels_of([80] * 100 + [None] * 100 + [80] * 100, stays=stays)
    assert minutes_where(labels, "judged") == [*range(40), *range(200, 240)]


def test_children_and_suspended_minutes_are_not_judged():
    child = table("patient_id admitted age", ("p", 0, 9.0))
    assert minutes_where(labels_of(ONE_EPISODE, stays=child), "judged") == []
    theatre = table("patient_id from to", ("p", 10, 200))
    judged = minutes_where(labels_of(ONE_EPISODE, exclusions=theatre), "judged")
    assert judged == [*range(10), *range(200, 240)]


@pytest.mark.parametrize("seed", range(8))
def test_labels_agree_with_trying_every_window(seed):
    random = np.random.default_rng(seed)
    trace = np.repeat(random.choice([55.0, 75.0], 30), random.integers(2, 50, 30)).tolist()
    for minute in random.integers(1, len(trace) - 1, 25):
        trace[minute] = [None, 75.0][minute % 2]
    low = {minute for minute, value in enumerate(trace) if value == 55}
    windows = (set(range(start, start + 30)) for start in range(-30, len(trace)))
    inside = set().union(*(window for window in windows if len(window & low) >= 27))
    ends = sorted(minute for minute in inside if minute + 1 not in inside)
    starts = sorted(minute for minute in inside if minute - 1 not in inside)
    onsets = [min(minute for minute in low if minute >= start) for start in starts]
    judged = [
        minute
        for minute, value in enumerate(trace[:-60])
        if value and not any(a - 4 <= minute <= b + 30 for a, b in zip(onsets, ends, strict=True))
    ]

    labels = labels_of(trace)

    assert onsets
    assert minutes_of(labels.episodes["time"]) == onsets
    assert minutes_where(labels, "judged") == judged
    positive = [minute for minute in judged if any(5 <= o - minute <= 60 for o in onsets)]
    assert minutes_where(labels, pl.col("judged"), pl.col("positive")) == positive
