from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.errors import InputError
from streams.hypotension import mining
from streams.hypotension.mining import TooManyPatternsError, bitsets, distinguishing, frequent
from tests.hypotension.brute_force import occurs

ALPHABET, LENGTH = 3, 4
CANDIDATES = [p for n in range(1, LENGTH + 1) for p in product(range(ALPHABET), repeat=n)]

short = st.lists(st.integers(-1, ALPHABET - 1), max_size=9)
# Blanks in front carry the symbols across the edge between two words of a bitset.
straddling = st.builds(lambda blanks, tail: [-1] * blanks + tail, st.integers(56, 64), short)
sequences = st.lists(short | straddling, max_size=5)


def support(pattern, among, gap):
    return sum(occurs(pattern, sequence, gap) for sequence in among)


def from_letters(*words):
    return bitsets([["ABC".index(letter) for letter in word] for word in words], 3)


@pytest.mark.parametrize(
    ("gap", "expected"), [(0, "AA BB CC CBA"), (1, "BB CC BAA CBA"), (2, "CC BAA BBA BBC CBA CBB")]
)
def test_the_worked_example_gives_the_known_patterns(gap, expected):
    positives, negatives = from_letters("CBAB", "AACCB", "BBAAC"), from_letters("BCAB", "ABACB")
    found = distinguishing(positives, negatives, 1, 0, gap)
    assert ["".join("ABC"[s] for s in p.symbols) for p in found] == expected.split()


@given(sequences, st.integers(1, 3), st.integers(0, 3))
def test_frequent_patterns_agree_with_brute_force(among, least, gap):
    supports = {pattern: support(pattern, among, gap) for pattern in CANDIDATES}
    expected = {pattern: count for pattern, count in supports.items() if count >= least}
    assert frequent(bitsets(among, ALPHABET), least, gap, LENGTH) == expected


@given(sequences, sequences, st.integers(1, 2), st.integers(0, 1), st.integers(0, 3))
def test_distinguishing_patterns_agree_with_brute_force(positives, negatives, least, most, gap):
    counts = {p: (support(p, positives, gap), support(p, negatives, gap)) for p in CANDIDATES}
    telling = {p for p, (pos, neg) in counts.items() if pos >= least and neg <= most}
    expected = [
        (p, *counts[p])
        for p in CANDIDATES
        if p in telling
        and not any(part in telling for n in range(1, len(p)) for part in combinations(p, n))
    ]
    sets = bitsets(positives, ALPHABET), bitsets(negatives, ALPHABET)
    assert distinguishing(*sets, least, most, gap, LENGTH) == expected


def test_too_many_patterns_get_a_message_that_says_what_to_change():
    noise = bitsets(np.random.default_rng(0).integers(0, 4, (60, 200)), 4)
    with pytest.raises(TooManyPatternsError, match="raise the minimum support"):
        distinguishing(noise[:, :30], noise[:, 30:], 3, 0, gap=4)


def test_a_search_that_finds_nothing_for_too_long_is_stopped(monkeypatch):
    monkeypatch.setattr(mining, "MOST_WORK", 1_000_000)
    noise = bitsets(np.random.default_rng(0).integers(0, 4, (30, 200)), 4)
    with pytest.raises(TooManyPatternsError):
        distinguishing(noise, noise, 1, 0, gap=4)


def test_a_gap_wider_than_a_word_is_refused():
    with pytest.raises(InputError, match="gap must be from 0 to 62"):
        frequent(from_letters("AB"), 1, gap=63)
