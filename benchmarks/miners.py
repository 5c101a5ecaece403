"""The two miners beside pyfim and seq2pat. Runs in the peers' environment, and prints JSON."""

import gzip
import sys
from collections.abc import Callable, Iterator
from math import ceil
from pathlib import Path

import fim
import msgspec
import numpy as np
from sequential.seq2pat import Attribute, Seq2Pat

from benchmarks.measure import REPEATS, Spread, cpu_seconds
from streams.code_blue.mafia import maximal_itemsets
from streams.code_blue.study import Study
from streams.code_blue.superalarms import Windows
from streams.code_blue.vocabulary import plain_tokens, series_of
from streams.cohorts.folder import read_cohort
from streams.engine.policy import Policy
from streams.hypotension.mining import bitsets, frequent
from streams.hypotension.sax import normal_cuts, normalised_segments

MINIMUM_COUNTS = {
    "chess": (2557, 1918, 1598),
    "mushroom": (1625, 813, 407),
    "retail": (882, 441, 89),
    "T10I4D100K": (1000, 500, 100),
}
COHORT_SUPPORTS = (0.2, 0.1, 0.05)
# The alphabet, the gap and the support, as a share of the sequences.
SEQUENCE_SEARCHES = ((3, 1, 0.3), (5, 1, 0.05), (5, 3, 0.2))
WINDOW_MINUTES, SEGMENTS, SEQUENCES = 60, 20, 1000

Race = dict[str, Spread]


def itemset_races(data: Path) -> dict[str, Race]:
    races = {}
    for name, transactions, least in _transactions(data):
        ours = lambda t=transactions, n=least: maximal_itemsets(t, n, limit=10**7)  # noqa: E731
        peers = [
            lambda t=transactions, n=least, mine=mine: mine(t, target="m", supp=-n, report="")
            for mine in (fim.fpgrowth, fim.eclat)
        ]
        if set(ours()) != {tuple(sorted(_items(found))) for found in peers[0]()}:
            raise RuntimeError(f"the maximal sets of {name} at {least} differ")
        peer = min(peers, key=cpu_seconds)
        races[f"{name} at {least}"] = {"ours": _milliseconds(ours), "peer": _milliseconds(peer)}
    return races


def sequence_races(data: Path) -> dict[str, Race]:
    pressures = read_cohort(data / "cinc2009-train").map["map"].to_numpy()
    hours = pressures[: len(pressures) // WINDOW_MINUTES * WINDOW_MINUTES].reshape(
        -1, WINDOW_MINUTES
    )
    good = np.rint(hours[((hours > 10) & (hours < 200)).all(axis=1)][:SEQUENCES] * 10)
    segments = np.array([normalised_segments(hour, SEGMENTS) for hour in good.astype(np.int16)])
    races = {}
    for alphabet, gap, support in SEQUENCE_SEARCHES:
        words = np.searchsorted(normal_cuts(alphabet), segments, "right").tolist()
        races[f"alphabet {alphabet}, gap {gap}, support {support}"] = _sequence_race(
            words, alphabet, gap, ceil(support * len(words))
        )
    return races


def _sequence_race(words: list[list[int]], alphabet: int, gap: int, least: int) -> Race:
    from_one = [[symbol + 1 for symbol in word] for word in words]
    places = [list(range(1, len(word) + 1)) for word in words]

    def ours() -> dict[tuple[int, ...], int]:
        return frequent(bitsets(words, alphabet), least, gap)

    def peer() -> list[list[int]]:
        miner = Seq2Pat(from_one, max_span=None)
        miner.add_constraint(1 <= Attribute(places).gap() <= gap + 1)
        return miner.get_patterns(least)

    # seq2pat leaves out single symbols.
    theirs = {tuple(symbol - 1 for symbol in found[:-1]): found[-1] for found in peer()}
    if theirs != {pattern: count for pattern, count in ours().items() if len(pattern) > 1}:
        raise RuntimeError(f"the patterns with alphabet {alphabet} and gap {gap} differ")
    return {"ours": _milliseconds(ours), "peer": _milliseconds(peer)}


def _transactions(data: Path) -> Iterator[tuple[str, list[list[int]], int]]:
    for name, counts in MINIMUM_COUNTS.items():
        with gzip.open(data / "itemsets" / f"{name}.dat.gz", "rt") as lines:
            transactions = [[int(item) for item in line.split()] for line in lines]
        yield from ((name, transactions, least) for least in counts)
    for name in ("eicu-demo", "cinc2019-a"):
        study = Study.of(read_cohort(data / name), Policy())
        tokens = [token for series in series_of(study) for token in plain_tokens(series)]
        transactions = Windows.of(study, tokens, hours=12, gap_hours=0.5, seed=0).transactions
        for support in COHORT_SUPPORTS:
            yield name, transactions, ceil(support * len(transactions))


def _items(found: tuple) -> tuple[int, ...]:
    return found[0] if isinstance(found[0], tuple) else found


def _milliseconds(work: Callable[[], object]) -> Spread:
    return Spread.of([1000 * cpu_seconds(work) for _ in range(REPEATS)])


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    # Sequences come first, while this process is small and cheap for seq2pat to fork.
    races = {"sequences": sequence_races(folder), "itemsets": itemset_races(folder)}
    print(msgspec.json.encode(races).decode())
