from base64 import b64decode
from collections import Counter

from streams.learning.people import among, assign_folds, fingerprint

PEOPLE = [f"person-{number}" for number in range(100)]


def test_a_fingerprint_knows_its_people_without_holding_their_ids():
    trained_on = fingerprint(PEOPLE[:50])
    assert among(PEOPLE, trained_on) == PEOPLE[:50]
    assert b"person" not in b64decode(trained_on)


def test_folds_share_the_cases_and_the_people_evenly():
    folds = assign_folds(PEOPLE, PEOPLE[:10], 5, seed=1)
    assert set(Counter(folds.values()).values()) == {20}
    assert set(Counter(folds[person] for person in PEOPLE[:10]).values()) == {2}
    assert folds == assign_folds(reversed(PEOPLE), PEOPLE[:10], 5, seed=1)
