from base64 import b64decode
from collections import Counter

import polars as pl

from streams.learning.people import among, assign_folds, fingerprint

PEOPLE = [f"person-{number}" for number in range(100)]


def people(person_ids, patient_ids=None):
    return pl.DataFrame({"patient_id": patient_ids or person_ids, "person_id": person_ids})


def test_patients_are_known_again_whichever_source_lacks_person_ids():
    assert among(people(["s1", "s2"]), fingerprint(people(["ann"], ["s1"]))) == {"s1"}
    assert among(people(["ann", "bob"], ["s1", "s2"]), fingerprint(people(["s1"]))) == {"ann"}


def test_a_stays_number_is_not_taken_for_another_persons():
    assert not among(people(["2"], ["1"]), fingerprint(people(["1"], ["2"])))


def test_a_fingerprint_knows_its_people_without_holding_their_ids():
    trained_on = fingerprint(people(PEOPLE[:50]))
    assert among(people(PEOPLE), trained_on) == set(PEOPLE[:50])
    assert b"person" not in b64decode(trained_on)


def test_folds_share_the_cases_and_the_people_evenly():
    folds = assign_folds(PEOPLE, PEOPLE[:10], 5, seed=1)
    assert set(Counter(folds.values()).values()) == {20}
    assert set(Counter(folds[person] for person in PEOPLE[:10]).values()) == {2}
    assert folds == assign_folds(reversed(PEOPLE), PEOPLE[:10], 5, seed=1)
