"""Lay a model's parameters out as the tables that the kernels read."""

from math import log, log1p

import numpy as np

from streams.code_blue import kernels
from streams.code_blue.parameters import Level, Parameters, Standing, Triggers
from streams.code_blue.tokens import FLAG_CODES, KINDS, LAB_HOURS, Token, unit_key
from streams.engine.policy import HOUR, MINUTE
from streams.engine.pressures import MAP, PULSE

# The unit of a result that no token can be compared with.
OTHER_UNIT = -1.0


class Layout:
    """The tables, the numbers that they give to names, and the state that a patient starts in."""

    def __init__(self, parameters: Parameters) -> None:
        terms = parameters.terms
        by_memory = {
            name: [term for term in terms if isinstance(term, Triggers) and term.memory == name]
            for name in sorted({term.memory for term in terms if isinstance(term, Triggers)})
        }
        # In the order of `kernels.accumulated`.
        self.patterns = [term for own in by_memory.values() for term in own]
        used = [token for term in self.patterns for token in term.tokens]
        used += [term.token for term in terms if isinstance(term, Standing)]
        tokens = sorted(dict.fromkeys(used), key=lambda token: token.signal, reverse=True)
        self._tokens = {token: row for row, token in enumerate(tokens)}
        self._patterns = {term: row for row, term in enumerate(self.patterns)}

        self.signals = {s: n for n, s in enumerate(dict.fromkeys(t.signal for t in tokens))}
        units = dict.fromkeys(unit_key(token.unit) for token in tokens)
        self.units = {unit: float(number) for number, unit in enumerate(units)}
        self.spans = list(dict.fromkeys(span(t) for t in terms if isinstance(t, Level)))

        cells = [parameters.memories[name].cells() for name in by_memory]
        sizes = [
            (len(own), len(rows), len(own) * len(rows))
            for own, rows in zip(by_memory.values(), cells, strict=True)
        ]
        memories = np.array([(0, 0, 0), *sizes]).cumsum(axis=0)
        tests = sum(is_lab for is_lab, _ in self.signals)
        token_rows = [self._token_row(token, parameters.window_hours) for token in tokens]
        token_table = np.array(token_rows, float).reshape(-1, 6)
        self.tables = kernels.Tables(
            tokens=token_table,
            signals=token_table[:, kernels.SIGNAL].searchsorted(range(len(self.signals) + 1)),
            patterns=self._pattern_table(),
            memories=memories,
            cells=np.concatenate([np.empty((0, 4)), *cells]),
            terms=np.array([self._term_row(term) for term in terms], float).reshape(-1, 5),
            tests=tests,
            spacing=float(parameters.spacing_minutes * MINUTE),
        )
        never = np.full(1 + len(tokens) + 3 * tests + len(self.patterns), -np.inf)
        self.start = np.append(never, np.zeros(memories[-1, kernels.FIRST_SUM]))

    def _token_row(self, token: Token, window_hours: float) -> tuple[float, ...]:
        low, high = token.bounds
        return (
            KINDS.index(token.kind),
            self.signals[token.signal],
            self.units[unit_key(token.unit)],
            FLAG_CODES.get(token.flag, low),
            high,
            HOUR * (window_hours if token.kind == "alarm" else LAB_HOURS),
        )

    def _pattern_table(self) -> np.ndarray:
        longest = max((len(term.tokens) for term in self.patterns), default=0)
        table = np.full((len(self.patterns), longest), -1)
        for row, term in zip(table, self.patterns, strict=True):
            row[: len(term.tokens)] = [self._tokens[token] for token in term.tokens]
        return table

    def _term_row(self, term: Triggers | Standing | Level) -> tuple[float, ...]:
        if isinstance(term, Triggers):
            scale = 1 / log1p(term.full_at) if term.full_at else 0
            return kernels.TRIGGERS, self._patterns[term], scale, 0, term.weight
        if isinstance(term, Standing):
            rate = log(2) / (term.half_life_hours * HOUR)
            return kernels.STANDING, self._tokens[term.token], rate, 0, term.weight
        slope = 1 / (term.full_at - term.none_at)
        return kernels.LEVEL, self.spans.index(span(term)), slope, term.none_at, term.weight


def span(term: Level) -> tuple[int, int]:
    """The column of the pressure log that a term reads, and for how many minutes back."""
    return MAP if term.measure == "map" else PULSE, term.minutes
