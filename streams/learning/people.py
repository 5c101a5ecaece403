"""Tell whom a model was trained on, without keeping their identifiers."""

from base64 import b64decode, b64encode
from collections.abc import Iterable
from hashlib import blake2b

import numpy as np
import polars as pl

_SALT_BYTES = 16
_DIGEST_BYTES = 6
# Marked, because a warehouse may number both its people and its stays from 1.
_AS_PATIENT = pl.format("patient\n{}", "patient_id")


def fingerprint(people: pl.DataFrame) -> str:
    """A salt, then the sorted digests of each `person_id` and `patient_id`, in base 64.

    Both, because the same patients may come back from a source that has no `person_id`.
    The salt comes from the whole list, so training is repeatable and no two models share it.
    """
    ids = sorted({name for row in _ids(people) for name in row})
    salt = blake2b("\n".join(ids).encode(), digest_size=_SALT_BYTES).digest()
    return b64encode(salt + b"".join(sorted(_digest(name, salt) for name in ids))).decode()


def among(people: pl.DataFrame, trained_on: str) -> set[str]:
    """The `person_id` of those whom `fingerprint` was given, under either of their ids."""
    content = b64decode(trained_on)
    salt, starts = content[:_SALT_BYTES], range(_SALT_BYTES, len(content), _DIGEST_BYTES)
    digests = {content[start : start + _DIGEST_BYTES] for start in starts}
    return {row[0] for row in _ids(people) if any(_digest(name, salt) in digests for name in row)}


def assign_folds(
    person_ids: Iterable[str], cases: Iterable[str], folds: int, seed: int
) -> dict[str, int]:
    """Deal people into folds, with the cases spread evenly."""
    random = np.random.default_rng(seed)
    people, is_case = sorted(set(person_ids)), set(cases)
    shuffled = [people[index] for index in random.permutation(len(people))]
    shuffled.sort(key=is_case.__contains__, reverse=True)
    return {person: place % folds for place, person in enumerate(shuffled)}


def _ids(people: pl.DataFrame) -> list[tuple[str, ...]]:
    return people.select("person_id", patient=_AS_PATIENT).rows()


def _digest(name: str, salt: bytes) -> bytes:
    return blake2b(name.encode(), digest_size=_DIGEST_BYTES, salt=salt).digest()
