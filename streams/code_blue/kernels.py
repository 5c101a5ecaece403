"""The two compiled steps that serving and training share: take in an event, and read the terms.

A patient's state is one array: the time of the last trigger, when each token arrived, each lab
test's last result, when each pattern last fired, and then each memory's cells. Workers store it,
so a change to that order needs a new `STATE_FORMAT`.
"""

from math import inf, log1p, nan
from typing import Final, NamedTuple

import numpy as np

from streams.code_blue.memory import COEFFICIENT, retained, takes_triggers
from streams.code_blue.tokens import KINDS, LAB_HOURS
from streams.compiled import compiled
from streams.engine.policy import HOUR

ALARM, MEASURED, FLAG, RESULT = map(KINDS.index, ("alarm", "measured", "flag", "result"))
_LAB_SECONDS: Final = LAB_HOURS * HOUR

# The columns of each table. Where a row owns a run of another table's, the next row ends it.
KIND, SIGNAL, UNIT, LOW, HIGH, LIFETIME = range(6)
FIRST_PATTERN, FIRST_CELL, FIRST_SUM = range(3)
SOURCE, INDEX, SCALE, OFFSET, WEIGHT = range(5)
# What a term's `SOURCE` can be.
TRIGGERS, STANDING, LEVEL = range(3)


class Tables(NamedTuple):
    """A model's parameters, as arrays."""

    tokens: np.ndarray
    signals: np.ndarray  # each one's first token; the lab tests come first
    patterns: np.ndarray  # each one's tokens, padded with -1
    memories: np.ndarray
    cells: np.ndarray
    terms: np.ndarray
    tests: int
    spacing: float


@compiled
def parts(tables: Tables, state: np.ndarray) -> tuple[np.ndarray, ...]:
    arrived_end = 1 + len(tables.tokens)
    results_end = arrived_end + 3 * tables.tests
    fired_end = results_end + len(tables.patterns)
    return (
        state[1:arrived_end],
        state[arrived_end:results_end],
        state[results_end:fired_end],
        state[fired_end:],
    )


@compiled
def take_in(
    tables: Tables,
    state: np.ndarray,
    signal: int,
    value: float,
    flag: float,
    unit: float,
    time: float,
    now: float,
) -> bool:
    """Apply an alarm or a lab result of `time`, and say whether any pattern fired."""
    tokens, (arrived, results, fired, sums) = tables.tokens, parts(tables, state)
    change = nan
    if signal < tables.tests:
        last = results[3 * signal : 3 * signal + 3]
        if time < last[0]:
            return False  # a late result does not displace a newer one
        if unit == last[1] and time - last[0] <= _LAB_SECONDS:
            change = value - last[2]
        last[0], last[1], last[2] = time, unit, value

    any_arrived = False
    for token in range(tables.signals[signal], tables.signals[signal + 1]):
        kind, low, high = tokens[token, KIND], tokens[token, LOW], tokens[token, HIGH]
        if kind == ALARM:
            holds = low <= value < high or (low == -inf and high == inf)
        elif kind == MEASURED:
            holds = True
        elif kind == FLAG:
            holds = flag == low
        else:
            measured = value if kind == RESULT else change
            holds = unit == tokens[token, UNIT] and low <= measured < high
        if holds:
            arrived[token], any_arrived = now, True
        elif kind != ALARM:
            arrived[token] = -inf
    if not any_arrived:
        return False

    patterns, memories, cells, any_fired = tables.patterns, tables.memories, tables.cells, False
    for memory in range(len(memories) - 1):
        first, end = memories[memory, FIRST_PATTERN], memories[memory + 1, FIRST_PATTERN]
        for pattern in range(first, end):
            fires = False
            for slot in range(patterns.shape[1]):
                token = patterns[pattern, slot]
                if token < 0:
                    break
                if now - arrived[token] > tokens[token, LIFETIME]:
                    fires = False
                    break
                fires |= arrived[token] == now and tokens[token, SIGNAL] == signal
            if not fires:
                continue
            if state[0] != now:
                _fade(tables, sums, state[0], now)
                state[0] = now
            amount = min(1.0, (now - fired[pattern]) / tables.spacing) if tables.spacing else 1.0
            fired[pattern], any_fired = now, True
            at = memories[memory, FIRST_SUM] + pattern - first
            for cell in range(memories[memory, FIRST_CELL], memories[memory + 1, FIRST_CELL]):
                if takes_triggers(cells, cell, now):
                    sums[at] += amount
                at += end - first
    return any_fired


@compiled
def _fade(tables: Tables, sums: np.ndarray, then: float, now: float) -> None:
    if then == -inf:
        return
    memories, at = tables.memories, 0
    for memory in range(len(memories) - 1):
        width = memories[memory + 1, FIRST_PATTERN] - memories[memory, FIRST_PATTERN]
        for cell in range(memories[memory, FIRST_CELL], memories[memory + 1, FIRST_CELL]):
            part, row = retained(tables.cells, cell, then, now), sums[at : at + width]
            for pattern in range(width):
                row[pattern] *= part
            at += width


@compiled
def accumulated(tables: Tables, state: np.ndarray, now: float) -> np.ndarray:
    """Each pattern's weighted sum of triggers: the paper's p(t)."""
    memories, cells, sums, at = tables.memories, tables.cells, parts(tables, state)[3], 0
    totals = np.zeros(len(tables.patterns))
    if state[0] == -inf:
        return totals
    for memory in range(len(memories) - 1):
        own = totals[memories[memory, FIRST_PATTERN] : memories[memory + 1, FIRST_PATTERN]]
        for cell in range(memories[memory, FIRST_CELL], memories[memory + 1, FIRST_CELL]):
            part = cells[cell, COEFFICIENT] * retained(cells, cell, state[0], now)
            row = sums[at : at + len(own)]
            for pattern in range(len(own)):
                own[pattern] += part * row[pattern]
            at += len(own)
    return totals


@compiled
def read_terms(tables: Tables, state: np.ndarray, levels: np.ndarray, now: float) -> np.ndarray:
    """The value of every term. `levels` are the pressures that `Level` terms ask for."""
    terms, tokens, arrived = tables.terms, tables.tokens, parts(tables, state)[0]
    totals, values = accumulated(tables, state, now), np.zeros(len(terms))
    for term in range(len(terms)):
        source, index, scale = terms[term, SOURCE], int(terms[term, INDEX]), terms[term, SCALE]
        if source == TRIGGERS:
            if totals[index] > 0:
                values[term] = min(1.0, log1p(totals[index]) * scale) if scale else totals[index]
        elif source == STANDING:
            if now - arrived[index] <= tokens[index, LIFETIME]:
                values[term] = np.exp((arrived[index] - now) * scale)
        elif levels[index] > 0:
            values[term] = min(1.0, max(0.0, (levels[index] - terms[term, OFFSET]) * scale))
    return values


@compiled
def weighted_sum(tables: Tables, state: np.ndarray, levels: np.ndarray, now: float) -> float:
    total, terms = 0.0, tables.terms
    for term, value in enumerate(read_terms(tables, state, levels, now)):
        total += terms[term, WEIGHT] * value
    return total
