"""What the default model measures. A model file names these, so their meaning must not change.

None depends on how much history there is: each is an average over what is known, or treats
"never" and "not known" alike.
"""

from typing import Final, NamedTuple

import numpy as np

from streams.compiled import compiled
from streams.hypotension.definition import LOW_MAP, LOW_MINUTES, WINDOW_MINUTES
from streams.hypotension.trace import TENTHS, mean

DAY_MINUTES: Final = 1440


class Measure(NamedTuple):
    subject: str
    reading: str
    # Where its effect may bend, from harmless to worst. It can only grow along them.
    knots: tuple[float, ...]

    def words(self, value: float) -> str:
        distance = f"{abs(value):.0f} mmHg {'below' if value < 0 else 'above'}"
        return self.reading.format(value, distance=distance if round(value) else "level with")


_SHARES = (0, 0.03, 0.1, 0.3, 0.6)
_LOW = f"MAP was {LOW_MAP:g} mmHg or less for"

MEASURES: Final = {
    "level": Measure(
        "Low MAP over the last 3 min",
        "Smoothed MAP is {:.0f} mmHg",
        (95, 85, 78, 73, 69, 66, 63, 60, 55),
    ),
    "fall": Measure(
        "MAP below its mean of the last 30 min",
        "MAP is {distance} its mean of the last 30 min",
        (10, 4, 0, -4, -10),
    ),
    "new_low": Measure(
        "MAP near or below its lowest of the last 30 min",
        "MAP is {distance} its lowest of the 30 min before",
        (6, 3, 0, -3),
    ),
    "lowest_1h": Measure(
        "A deep dip in the last hour",
        "The lowest MAP of the last hour was {:.0f} mmHg",
        (80, 70, 64, 60, 55),
    ),
    "mean_2h": Measure(
        "Low mean MAP over the last 2 h",
        "MAP averaged {:.0f} mmHg over the last 2 h",
        (90, 78, 70, 65, 60),
    ),
    "low_1h": Measure(
        "Time spent low in the last hour", _LOW + " {:.0%} of the last hour", _SHARES
    ),
    "low_6h": Measure("Time spent low in the last 6 h", _LOW + " {:.0%} of the last 6 h", _SHARES),
    "low_24h": Measure(
        "Time spent low in the last 24 h", _LOW + " {:.0%} of the last 24 h", _SHARES
    ),
    "since_episode": Measure(
        "A recent hypotensive episode",
        "MAP was last low for half an hour {:.1f} h ago",
        (24, 12, 4, 1.5, 0.5),
    ),
}
LEVEL: Final = list(MEASURES).index("level")

_RECENT: Final = 3
_NOT_KNOWN: Final = 10_000


@compiled
def measure(trace: np.ndarray, alone: bool, shift: float, values: np.ndarray) -> None:
    """Fill `values` in the order of `MEASURES`, as if all pressures were `shift` mmHg higher.

    A reading that stands `alone`, as a cuff's does, is the level by itself. Otherwise the
    newest minute, which is a single reading, is only used together with the two before it.
    """
    low = round((LOW_MAP - shift) * TENTHS)
    level = trace[-1] / TENTHS if alone else mean(trace[-_RECENT:])
    before = _lowest(trace[-30 - _RECENT : -_RECENT])
    values[0] = level + shift
    values[1] = level - mean(trace[-30:])
    values[2] = level - before / TENTHS if before != _NOT_KNOWN else 0.0
    values[3] = min(level, _lowest(trace[-60:-1]) / TENTHS) + shift
    values[4] = mean(trace[-120:]) + shift
    values[5] = _share_low(trace[-60:], low)
    values[6] = _share_low(trace[-360:], low)
    values[7] = _share_low(trace, low)
    values[8] = (_minutes_since_episode(trace, low) if values[7] else DAY_MINUTES) / 60


@compiled
def _lowest(trace: np.ndarray) -> int:
    lowest = _NOT_KNOWN
    for minute in range(len(trace)):
        lowest = min(lowest, trace[minute] if trace[minute] else _NOT_KNOWN)
    return lowest


@compiled
def _count_low(trace: np.ndarray, low: int) -> int:
    count, limit = np.int16(0), np.int16(low)  # in 16 bits, many minutes are counted at once
    for minute in range(len(trace)):
        count = np.int16(count + ((trace[minute] > 0) & (trace[minute] <= limit)))
    return int(count)


@compiled
def _share_low(trace: np.ndarray, low: int) -> float:
    return _count_low(trace, low) / _count_low(trace, _NOT_KNOWN)


@compiled
def _minutes_since_episode(trace: np.ndarray, low: int) -> int:
    end = len(trace)
    while end >= WINDOW_MINUTES:
        lacking = LOW_MINUTES - _count_low(trace[end - WINDOW_MINUTES : end], low)
        if lacking <= 0:
            return len(trace) - end
        end -= lacking  # a window gains at most one low minute for each that it moves
    return DAY_MINUTES
