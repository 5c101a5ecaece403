"""The engine's minute log as a trace that a model can trust: artefacts damped, gaps bridged."""

from typing import Final

import numpy as np

from streams.compiled import compiled
from streams.engine.pressures import CUFF, MAP

# Pressures here are in tenths of a mmHg, as in the log, and 0 is unknown.
TENTHS: Final = 10

LINE_HOLD_MINUTES: Final = 10
CUFF_HOLD_MINUTES: Final = 240
# Only this much of the trace is cleaned. Further back, one bad minute counts for too little.
CLEANED_MINUTES: Final = 120
# How far a reading may stand from the median of the five around it.
TOLERANCE: Final = 6 * TENTHS

_NEIGHBOURS: Final = 5
# Readings that come this seldom cannot wait for each other.
_CHARTED_MINUTES: Final = 4
_ABOVE_ALL: Final = 10_000


@compiled
def pressure_trace(minutes: np.ndarray, length: int) -> np.ndarray:
    """The last `length` minutes, oldest first. A reading holds until the next, within limits."""
    trace = np.zeros(length, np.int16)
    rows = minutes[max(0, len(minutes) - length - CUFF_HOLD_MINUTES) :]
    first_cleaned = max(0, len(rows) - CLEANED_MINUTES)
    cleaned = _without_spikes(rows[first_cleaned:])
    offset, value, expires = length - len(rows), 0, 0
    for row in range(len(rows)):
        if rows[row, MAP]:
            value = rows[row, MAP] if row < first_cleaned else cleaned[row - first_cleaned]
            expires = row + (CUFF_HOLD_MINUTES if rows[row, CUFF] else LINE_HOLD_MINUTES)
        if row < expires and row + offset >= 0:
            trace[row + offset] = value
    return trace


@compiled
def _without_spikes(rows: np.ndarray) -> np.ndarray:
    """Pull each arterial reading to within `TOLERANCE` of the median of the five around it.

    A flush or a zeroing of one or two minutes is damped. A fall that lasts is whole from its
    third reading. Cuff readings, and any with no neighbour nearby, are believed at once.
    """
    cleaned = np.empty(len(rows), np.int32)
    places, values, count = np.empty(len(rows), np.int32), np.empty(len(rows), np.int32), 0
    for row in range(len(rows)):
        cleaned[row] = values[count] = rows[row, MAP]
        places[count] = row
        count += rows[row, MAP] != 0 and not rows[row, CUFF]

    around = np.empty(_NEIGHBOURS, np.int32)
    for index in range(count):
        first = max(0, min(index - _NEIGHBOURS // 2, count - _NEIGHBOURS))
        last = min(first + _NEIGHBOURS, count) - 1
        charted = places[last] - places[first] >= _CHARTED_MINUTES * (last - first)
        nearby = _CHARTED_MINUTES if charted else LINE_HOLD_MINUTES
        filler = _ABOVE_ALL  # alternates with 0, so that fewer readings give their upper median
        for step in range(_NEIGHBOURS):
            other = first + step
            if other <= last and abs(places[other] - places[index]) < nearby:
                around[step] = values[other]
            else:
                around[step], filler = filler, _ABOVE_ALL - filler
        median = _median(around[0], around[1], around[2], around[3], around[4])
        cleaned[places[index]] = min(max(values[index], median - TOLERANCE), median + TOLERANCE)
    return cleaned


@compiled
def _median(a: int, b: int, c: int, d: int, e: int) -> int:
    one, other = max(min(a, b), min(c, d)), min(max(a, b), max(c, d))
    return max(min(one, other), min(max(one, other), e))


@compiled
def mean(trace: np.ndarray) -> float:
    """The mean of the known minutes in mmHg, or 0 if there are none."""
    total = known = 0
    for minute in range(len(trace)):
        total += trace[minute]
        known += trace[minute] != 0
    return total / (TENTHS * known) if known else 0.0
