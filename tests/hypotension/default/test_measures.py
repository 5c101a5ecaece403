import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.hypotension.default.measures import MEASURES
from streams.hypotension.default.model import observe
from streams.hypotension.default.words import FALLS, LEVELS, SEGMENT_MINUTES, SEGMENTS
from streams.hypotension.trace import pressure_trace
from tests.hypotension.patients import log_of_runs, runs

logs = st.builds(log_of_runs, runs, st.integers(40, 110))


def known(stretch):
    return stretch[stretch > 0] / 10


@given(logs)
def test_measures_agree_with_a_plain_version(log):
    trace = pressure_trace(log, 1440)
    level = known(trace[-3:] if log[-3:-1, 0].any() else trace[-1:]).mean()
    low_in_30 = np.convolve((trace > 0) & (trace <= 600), np.ones(30), "valid")[::-1]
    expected = {
        "level": level,
        "fall": level - known(trace[-30:]).mean(),
        "new_low": level - min(known(trace[-33:-3]), default=level),
        "lowest_1h": min([level, *known(trace[-60:-1])]),
        "mean_2h": known(trace[-120:]).mean(),
        "low_1h": (known(trace[-60:]) <= 60).mean(),
        "low_6h": (known(trace[-360:]) <= 60).mean(),
        "low_24h": (known(trace) <= 60).mean(),
        "since_episode": min(np.flatnonzero(low_in_30 >= 27), default=1440) / 60,
    }
    values, _ = observe(log, (0.0,))
    assert dict(zip(MEASURES, values[0].tolist(), strict=True)) == pytest.approx(expected, abs=1e-4)


@given(logs)
def test_words_agree_with_a_plain_version(log):
    trace, expected = pressure_trace(log, 1440), []
    for minutes in SEGMENT_MINUTES:
        segments = trace[-(SEGMENTS + 1) * minutes :].reshape(-1, minutes)
        means = np.array([s.sum() / (10 * (s > 0).sum()) if s.any() else np.nan for s in segments])
        holds = [means[1:] <= level for level in LEVELS] + [-np.diff(means) >= f for f in FALLS]
        expected += [sum(1 << int(place) for place in np.flatnonzero(h)) for h in holds]
    assert observe(log, (0.0,))[1][0].tolist() == expected


@given(logs)
def test_a_shift_measures_what_the_lower_patient_would_show(log):
    lower = log.copy()
    lower[log[:, 0] > 0, 0] -= 80
    assert observe(log, (-8.0,))[0] == pytest.approx(observe(lower, (0.0,))[0], abs=1e-4)
