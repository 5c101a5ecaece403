"""Tell whom a model was trained on, without keeping their identifiers."""

from base64 import b64decode, b64encode
from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

_SALT_BYTES = 16
_DIGEST_BYTES = 6


def fingerprint(person_ids: Iterable[str]) -> str:
    """A salt, then each person's sorted digest, in base 64.

    The salt comes from the whole list, so training is repeatable and no two models share it.
    """
    people = sorted(set(person_ids))
    salt = blake2b("\n".join(people).encode(), digest_size=_SALT_BYTES).digest()
    return b64encode(salt + b"".join(sorted(_digest(p, salt) for p in people))).decode()


def among(person_ids: Iterable[str], trained_on: str) -> list[str]:
    """Those of `person_ids` whom `fingerprint` was given."""
    content = b64decode(trained_on)
    salt, starts = content[:_SALT_BYTES], range(_SALT_BYTES, len(content), _DIGEST_BYTES)
    digests = {content[start : start + _DIGEST_BYTES] for start in starts}
    return [person for person in person_ids if _digest(person, salt) in digests]


def assign_folds(
    person_ids: Iterable[str], cases: Iterable[str], folds: int, seed: int
) -> dict[str, int]:
    """Deal people into folds, with the cases spread evenly."""
    random = np.random.default_rng(seed)
    people, is_case = sorted(set(person_ids)), set(cases)
    shuffled = [people[index] for index in random.permutation(len(people))]
    shuffled.sort(key=is_case.__contains__, reverse=True)
    return {person: place % folds for place, person in enumerate(shuffled)}


def _digest(person_id: str, salt: bytes) -> bytes:
    return blake2b(person_id.encode(), digest_size=_DIGEST_BYTES, salt=salt).digest()
