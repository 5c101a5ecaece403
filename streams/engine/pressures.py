"""A patient's recent pressure by the minute, from readings at any rate."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf
from typing import Final

import numpy as np

from streams.events import Pressure

# Outside these bounds a line is being zeroed or flushed, or is unplugged.
LOWEST_MAP: Final = 10.0
HIGHEST_MAP: Final = 200.0
# A trace with no pulse is a flush only when it is high. A low one may be a real arrest.
FLAT_PULSE: Final = 3.0
FLUSH_MAP: Final = 120.0

# The columns of `PressureLog.minutes`. Pressures are in tenths of a mmHg, and 0 is unknown.
MAP, PULSE, CUFF = range(3)
_SPARE_ROWS: Final = 60

# What became of a reading.
AVERAGED: Final = "averaged"
OPENED: Final = "opened"
REPLACED_CUFF: Final = "replaced_cuff"
FILLED: Final = "filled"
ARTEFACT: Final = "artefact"
REPEAT: Final = "repeat"


@dataclass(slots=True)
class PressureLog:
    """Minute means. The newest minute is open: its row holds only its first reading."""

    table: np.ndarray = field(default_factory=lambda: np.zeros((0, 3), np.int16))
    first_minute: int = 0
    rows: int = 0
    opened_at: float = -inf
    cuff: bool = False
    total: float = 0.0
    count: int = 0
    pulse_total: float = 0.0
    pulse_count: int = 0
    arterial_at: float = -inf
    cuff_at: float = -inf
    previous_at: float = -inf
    previous_mean: float = inf

    @property
    def minutes(self) -> np.ndarray:
        """One int16 row (`MAP`, `PULSE`, `CUFF`) a minute, ending with the open minute."""
        return self.table[: self.rows]

    @property
    def latest(self) -> float:
        """The mean of the open minute so far; infinite before any reading."""
        return self.total / self.count if self.count else inf

    @property
    def read_at(self) -> float:
        """The time of the last reading that counted."""
        return self.cuff_at if self.cuff else self.arterial_at

    def add(self, time: float, reading: Pressure, keep_minutes: int) -> str:
        """Take one reading, and say what became of it."""
        value = reading.map
        if not LOWEST_MAP < value < HIGHEST_MAP:
            return ARTEFACT
        pulse = 0.0
        # A systolic or diastolic of 0 is unknown, and says nothing against the mean.
        if reading.systolic and reading.diastolic:
            pulse = reading.systolic - reading.diastolic
            if not FLAT_PULSE <= pulse < HIGHEST_MAP:
                if pulse < FLAT_PULSE and value > FLUSH_MAP:
                    return ARTEFACT
                pulse = 0.0

        cuff = reading.source == "cuff"
        since_opened = time - self.opened_at
        if since_opened < 0.0 or time <= (self.cuff_at if cuff else self.arterial_at):
            return self._fill(int(time // 60), value, pulse, cuff, keep_minutes)
        if cuff:
            self.cuff_at = time
        else:
            self.arterial_at = time

        if since_opened >= 60.0:
            self._close()
            self._open(int(time // 60), value, pulse, cuff, keep_minutes)
            return OPENED
        if cuff is not self.cuff:
            if cuff:
                return AVERAGED  # a working line outranks the cuff
            self._open(int(time // 60), value, pulse, cuff, keep_minutes)
            return REPLACED_CUFF
        self.total += value
        self.count += 1
        if pulse:
            self.pulse_total += pulse
            self.pulse_count += 1
        return AVERAGED

    def readings(self) -> Iterator[tuple[float, float, bool]]:
        """The start, mean and cuff mark of each minute that has a value, newest first."""
        for row in np.flatnonzero(self.minutes[:, MAP])[::-1].tolist():
            tenths, _, cuff = self.table[row].tolist()
            yield (self.first_minute + row) * 60.0, tenths / 10, bool(cuff)

    def _close(self) -> None:
        self.previous_at, self.previous_mean = self.opened_at, self.latest
        if self.count > 1:
            pulse = self.pulse_total / self.pulse_count if self.pulse_count else 0.0
            self._write(self.rows - 1, self.previous_mean, pulse, self.cuff)

    def _open(self, minute: int, value: float, pulse: float, cuff: bool, keep: int) -> None:
        if not self.rows:
            self._move_window(minute, minute)
        elif minute - self.first_minute >= len(self.table):
            self._move_window(max(self.first_minute, minute - keep + 1), minute)
        self.rows = minute - self.first_minute + 1
        self._write(self.rows - 1, value, pulse, cuff)
        self.opened_at, self.cuff = minute * 60.0, cuff
        self.total, self.count = value, 1
        self.pulse_total, self.pulse_count = pulse, 1 if pulse else 0

    def _fill(self, minute: int, value: float, pulse: float, cuff: bool, keep: int) -> str:
        newest = self.first_minute + self.rows - 1
        if minute <= newest - keep:
            return REPEAT
        if minute < self.first_minute:
            self._move_window(minute, newest)
        if self.table[minute - self.first_minute, MAP]:
            return REPEAT
        self._write(minute - self.first_minute, value, pulse, cuff)
        return FILLED

    def _move_window(self, first: int, newest: int) -> None:
        table = np.zeros((newest - first + 1 + _SPARE_ROWS, 3), np.int16)
        kept = self.minutes[max(0, first - self.first_minute) :]
        start = max(0, self.first_minute - first)
        table[start : start + len(kept)] = kept
        self.table, self.first_minute, self.rows = table, first, newest - first + 1

    def _write(self, row: int, value: float, pulse: float, cuff: bool) -> None:
        table = self.table
        table[row, MAP] = round(value * 10)
        table[row, PULSE] = round(pulse * 10)
        table[row, CUFF] = cuff
