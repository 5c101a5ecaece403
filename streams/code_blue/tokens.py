"""Tokens: the things that an alarm or a lab result can say about a patient."""

from math import inf
from typing import Final, Literal, get_args

from msgspec import Struct

from streams.events import Label, Name

Kind = Literal["alarm", "measured", "flag", "result", "change"]
KINDS: Final[tuple[Kind, ...]] = get_args(Kind)
Flag = Literal["H", "L", "A"]
FLAG_CODES: Final[dict[str | None, float]] = {"H": 1.0, "L": 2.0, "A": 3.0}

# A lab result stands until the next of its test, or for this long.
LAB_HOURS: Final = 24.0

# Whether it is a lab test rather than an alarm, and its name.
Signal = tuple[bool, str]


class Token(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """An `alarm`; or that a lab was `measured`, its `flag`, its `result`, or its last `change`.

    Where there is a bound, the value must be `at_least` the one and `below` the other. A result
    or a change is compared only if it is in the token's `unit`.
    """

    kind: Kind
    name: Name
    flag: Flag | None = None
    at_least: float | None = None
    below: float | None = None
    unit: Label | None = None

    def __post_init__(self) -> None:
        if (self.kind == "flag") != (self.flag is not None):
            raise ValueError("a token has a `flag` if, and only if, that is its kind")
        if self.kind != "alarm" and self.bounded != (self.kind in ("result", "change")):
            raise ValueError("of a lab's tokens, just results and changes have bounds")
        if self.bounds[0] >= self.bounds[1]:
            raise ValueError("a token's `at_least` must be less than its `below`")

    @property
    def signal(self) -> Signal:
        return self.kind != "alarm", self.name

    @property
    def bounded(self) -> bool:
        return self.at_least is not None or self.below is not None

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = self.at_least, self.below
        return -inf if low is None else low, inf if high is None else high


Pattern = tuple[Token, ...]


def unit_key(unit: str | None) -> str:
    """Laboratories differ in letter case: mg/dL is mg/dl."""
    return unit.casefold() if unit else ""
