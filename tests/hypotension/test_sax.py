import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm, zscore

from streams.hypotension.matching import occurrences, pattern_table
from streams.hypotension.mining import bitsets
from streams.hypotension.sax import normal_cuts, normalised_segments, spell
from tests.hypotension.brute_force import occurs


def symbols(values, segments, alphabet):
    trace = np.round(np.multiply(values, 10)).astype(np.int16)
    word = spell(normalised_segments(trace, segments), normal_cuts(alphabet)).tolist()
    places = range(segments)
    return [next((s for s, bits in enumerate(word) if bits >> n & 1), None) for n in places]


def test_five_symbols_are_cut_where_the_paper_cuts_them():
    assert normal_cuts(5).round(2).tolist() == [-0.84, -0.25, 0.25, 0.84]


@pytest.mark.parametrize(("segments", "alphabet"), [(6, 3), (32, 4), (64, 5)])
def test_sax_agrees_with_its_definition(segments, alphabet):
    values = np.random.default_rng(segments).normal(80, 9, segments * 3).round(1)
    paa = zscore(values).reshape(segments, 3).mean(axis=1)
    assert symbols(values, segments, alphabet) == np.floor(norm.cdf(paa) * alphabet).tolist()


@pytest.mark.parametrize("alphabet", [3, 4, 5])
def test_a_flat_window_is_one_symbol(alphabet):
    values = np.random.default_rng(0).normal(80, 0.2, 60)
    assert set(symbols(values, 30, alphabet)) == {alphabet // 2}


def test_a_segment_with_no_reading_has_no_symbol():
    assert symbols([0, 0, 60, 0, 90, 90], 3, 3) == [None, 0, 2]


@given(
    st.lists(st.integers(-1, 2), max_size=64),
    st.lists(
        st.tuples(st.integers(0, 4), st.lists(st.integers(0, 2), min_size=1, max_size=5)),
        max_size=6,
    ),
)
def test_matching_agrees_with_brute_force(sequence, patterns):
    found = occurrences(pattern_table(patterns), bitsets([sequence], 3)[:, :, 0].T.copy())
    assert found[0].tolist() == [occurs(pattern, sequence, gap) for gap, pattern in patterns]
