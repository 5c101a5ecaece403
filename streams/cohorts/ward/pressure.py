"""One simulated stay's blood pressure. Times are seconds since admission."""

import numpy as np
from numpy.random import Generator

from streams.engine.policy import HOUR, MINUTE

DAY = 24 * HOUR
# An episode needs this much of the stay before its onset, and this much after.
EPISODE_BEFORE, EPISODE_AFTER = 2 * HOUR, 1.5 * HOUR
_LOW_MAP = 60.0

# How often each happens in a day, for how many seconds, and the flat value that the line shows.
_FLUSH = (6, (5, 40), 280.0)
_ZEROING = (3, (20, 90), 0.0)
_UNPLUGGED = (0.4, (3 * MINUTE, 25 * MINUTE), np.nan)


def true_map(rng: Generator, times: np.ndarray, length: float, onsets: list[float]) -> np.ndarray:
    """A wandering level, with dips that recover by themselves and episodes that do not."""
    level: np.ndarray = rng.uniform(76, 96) + _wander(rng, times, length, 2 * HOUR, 3)
    for middle in rng.uniform(0, length, rng.poisson(length / DAY)):
        share = np.interp(times, middle + np.array([-15, 0, 15]) * MINUTE, [0, 1, 0])
        level += share * (rng.uniform(64, 72) - level)
    for onset in onsets:
        lead, low = rng.uniform(60, 100), rng.uniform(42, 65)
        knots = onset + np.array([-lead, -0.6 * lead, 0, 5, low, low + 20]) * MINUTE
        share = np.interp(times, knots, [0, 1, 1, 1, 1, 0])
        floor = rng.uniform(48, 54)
        level += share * (np.interp(times, knots[1:4], [68, _LOW_MAP + 1, floor]) - level)
    level += _wander(rng, times, length, 5 * MINUTE, 1.2)
    return level


def readings(
    rng: Generator, times: np.ndarray, level: np.ndarray, length: float, *, cuff: bool
) -> dict[str, np.ndarray]:
    """What the monitor sends: noisy and, from a line, with flushes, zeroing and gaps."""
    mean = level + rng.normal(0, 3 if cuff else 1, len(times))
    pulse = level * rng.uniform(0.5, 0.75) + rng.normal(0, 1.5, len(times))
    for per_day, seconds, value in () if cuff else (_FLUSH, _ZEROING, _UNPLUGGED):
        for start in rng.uniform(0, length, rng.poisson(per_day * length / DAY)):
            first, last = np.searchsorted(times, [start, start + rng.uniform(*seconds)])
            mean[first:last], pulse[first:last] = value, 0
    sent = ~np.isnan(mean)
    mean, pulse = mean[sent], pulse[sent]
    return {
        "time": times[sent],
        "map": mean.round(1),
        "systolic": (mean + 2 * pulse / 3).round(),
        "diastolic": (mean - pulse / 3).round(),
    }


def _wander(
    rng: Generator, times: np.ndarray, length: float, step: float, spread: float
) -> np.ndarray:
    knots = np.arange(0, length + step, step)
    return np.asarray(np.interp(times, knots, rng.normal(0, spread, len(knots))))
