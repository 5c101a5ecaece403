"""Recent pressures, from the history that the engine keeps."""

from collections.abc import Sequence

import numpy as np

from streams.compiled import compiled
from streams.engine.pressures import PressureLog


class Levels:
    """Reads the mean in mmHg of each span, a column and a number of minutes. 0 is unknown."""

    def __init__(self, spans: Sequence[tuple[int, int]]) -> None:
        self._spans = np.array(spans, np.int64).reshape(-1, 2)
        self._unknown = np.zeros(len(spans))

    def read(self, log: PressureLog, now: float) -> np.ndarray:
        if not (log.rows and len(self._spans)):
            return self._unknown
        return _means(log.table, log.rows, int(now // 60) - log.first_minute + 1, self._spans)


@compiled
def _means(table: np.ndarray, rows: int, end: int, spans: np.ndarray) -> np.ndarray:
    means = np.zeros(len(spans))
    for span in range(len(spans)):
        total = count = 0
        for tenths in table[max(0, end - spans[span, 1]) : rows, spans[span, 0]]:
            total += tenths
            count += tenths > 0
        if count:
            means[span] = total / count / 10
    return means
