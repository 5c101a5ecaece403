from statistics import median_high

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.hypotension.trace import pressure_trace
from tests.hypotension.patients import log_of, log_of_runs, runs


def mmhg(values, cuff=False):
    return (pressure_trace(log_of(values, cuff), len(values)) / 10).tolist()


def plain_trace(log, length):
    values = log[:, 0].tolist()
    line = [row for row in range(len(log))[-120:] if log[row, 0] and not log[row, 2]]
    for index, row in enumerate(line):
        five = line[max(0, min(index - 2, len(line) - 5)) :][:5]
        nearby = 4 if five[-1] - five[0] >= 4 * (len(five) - 1) else 10
        middle = median_high(int(log[other, 0]) for other in five if abs(other - row) < nearby)
        values[row] = np.clip(values[row], middle - 60, middle + 60)
    held = [0] * len(log)
    for row in np.flatnonzero(log[:, 0]):
        hold = 240 if log[row, 2] else 10
        held[row:] = ([values[row]] * hold + [0] * len(log))[: len(log) - row]
    return ([0] * length + held)[-length:]


@given(runs, st.lists(st.just(0) | st.integers(20, 180), max_size=25), st.integers(1, 400))
def test_the_trace_agrees_with_a_plain_version(some_runs, ragged, length):
    log = log_of_runs(some_runs + [(1, value, False) for value in ragged], 70)
    assert pressure_trace(log, length).tolist() == plain_trace(log, length)


@pytest.mark.parametrize("artefact", [[20], [190], [40, 15], [45, 0, 0, 0, 30]])
def test_a_spike_or_a_zeroing_is_damped(artefact):
    assert np.abs(np.subtract(mmhg([85] * 9 + artefact), 85)).max() == 6


def test_a_collapse_is_whole_from_its_third_reading():
    assert mmhg([85] * 9 + [35] * 3) == [85] * 9 + [35] * 3


def test_a_cuff_reading_is_believed_and_holds():
    assert mmhg([85, 85, 85, 45, 0, 0, 85], cuff=True) == [85, 85, 85, 45, 45, 45, 85]


def test_a_line_reading_holds_for_ten_minutes_only():
    assert mmhg([85] + [0] * 11 + [45]) == [85] * 10 + [0, 0, 45]
