"""One simulated stay's alarms and labs. Times are seconds since admission."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from streams.cohorts.ward.catalogue import ALARMS, LABS, PLANTED
from streams.cohorts.ward.pressure import DAY
from streams.engine.policy import HOUR, MINUTE

SPELL_HOURS = (3.0, 6.0)
_DECOYS_PER_DAY = 0.5
_ALARM_GAP = 8 * MINUTE
_LOW_PRESSURE_GAP = 10 * MINUTE
_MAP_ALARM_LIMIT = 65

_ALARM_CODES = {name: code for code, name in enumerate(ALARMS)}
_LAB_CODES = {name: code for code, name in enumerate(LABS)}
_FALSE_PER_DAY, _ALARM_LOW, _ALARM_HIGH = np.array([kind[:3] for kind in ALARMS.values()]).T
_LAB_LOW, _LAB_HIGH, _DECIMALS, _ABNORMAL = np.array([kind[1:] for kind in LABS.values()]).T


class Spell(NamedTuple):
    """Some hours in which one alarm keeps sounding, or one test keeps coming back high."""

    name: str
    start: float
    end: float


def spells(rng: Generator, length: float, code_blue: float | None, cause: str) -> list[Spell]:
    """The whole of one combination before a code blue, and parts of each at other times.

    The parts are as intense as the whole, so that no single alarm or test gives a case away.
    """
    found = []
    for name, combination in PLANTED.items():
        members = [*combination.alarms, combination.high_lab]
        if code_blue is not None and name == cause:
            start = code_blue - rng.uniform(*SPELL_HOURS) * HOUR
            found += [Spell(member, start, code_blue) for member in members]
        del members[rng.integers(len(members))]
        for start in rng.uniform(0, length, rng.poisson(_DECOYS_PER_DAY * length / DAY)):
            end = start + rng.uniform(*SPELL_HOURS) * HOUR
            found += [Spell(member, start, end) for member in members if rng.random() < 0.75]
    return found


def alarms(
    rng: Generator,
    length: float,
    stay_spells: list[Spell],
    pressure: tuple[np.ndarray, np.ndarray],
    *,
    cuff: bool,
) -> dict[str, np.ndarray]:
    """False alarms at each patient's own rates, those of spells, and those of low pressure."""
    rates = _FALSE_PER_DAY * rng.gamma(4, 1 / 4, len(ALARMS))
    codes = [np.repeat(np.arange(len(ALARMS)), rng.poisson(rates * length / DAY))]
    times = [rng.uniform(0, length, len(codes[0]))]
    for name, start, end in stay_spells:
        if name in ALARMS:
            times.append(rng.uniform(start, end, rng.poisson((end - start) / _ALARM_GAP)))
            codes.append(np.full(len(times[-1]), _ALARM_CODES[name]))
    code = np.concatenate(codes)
    values = _ALARM_LOW[code] + rng.random(len(code)) * (_ALARM_HIGH - _ALARM_LOW)[code]

    read_at, level = pressure
    low = np.flatnonzero(level < _MAP_ALARM_LIMIT - 1)
    low = low[np.unique(read_at[low] // _LOW_PRESSURE_GAP, return_index=True)[1]]
    low_code = _ALARM_CODES["NIBP_MEAN_LOW" if cuff else "BP_MEAN_LOW"]
    return {
        "time": np.concatenate([*times, read_at[low]]),
        "code": np.concatenate([code, np.full(len(low), low_code)]),
        "value": np.concatenate([values, level[low]]).round(1),
    }


def labs(rng: Generator, length: float, stay_spells: list[Spell]) -> dict[str, np.ndarray]:
    """A panel every 8 hours, and through a spell a test every 2, each reported after a delay."""
    panels = np.arange(rng.uniform(5, 60) * MINUTE, length, 8 * HOUR)
    codes = [np.tile(np.arange(len(LABS)), len(panels))]
    drawn = [np.repeat(panels, len(LABS))]
    delays = [np.repeat(rng.uniform(30, 75, len(panels)), len(LABS))]
    raised = [spell for spell in stay_spells if spell.name in LABS]
    for name, start, end in raised:
        drawn.append(np.append(np.arange(start, end, 2 * HOUR), end + HOUR))
        codes.append(np.full(len(drawn[-1]), _LAB_CODES[name]))
        delays.append(rng.uniform(10, 25, len(drawn[-1])))
    code, collected = np.concatenate(codes), np.concatenate(drawn)

    abnormal = rng.random(len(code)) < _ABNORMAL[code]
    side = abnormal * rng.choice([-1, 1], len(code))
    for name, start, end in raised:
        side[(code == _LAB_CODES[name]) & (collected >= start) & (collected <= end)] = 1
    low, high, step = _LAB_LOW[code], _LAB_HIGH[code], rng.uniform(0.2, 1, len(code))
    values = np.select(
        [side > 0, side < 0],
        [high + step * (high - low), low - step * np.minimum(high - low, low) / 2],
        rng.uniform(low, high),
    )
    scale = 10 ** _DECIMALS[code]
    values = (values * scale).round() / scale
    return {
        "time": collected + np.concatenate(delays) * MINUTE,
        "collected": collected,
        "code": code,
        "value": values,
        "side": (values > high).astype(np.int8) - (values < low),
    }
