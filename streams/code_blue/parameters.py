"""What a code blue model file holds: a logistic regression on terms that a person can read."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from streams.code_blue.memory import Memory
from streams.code_blue.tokens import Pattern, Token
from streams.engine.policy import Positive

Weight = Annotated[float, Meta(ge=-1e6, le=1e6)]
Measure = Literal["map", "pulse"]


class _Term(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, tag_field="kind"):
    text: Annotated[str, Meta(max_length=4000)]
    weight: Weight


class Triggers(_Term, frozen=True, tag="triggers"):
    """A pattern's triggers, added up by one of the model's memories: WAOR, or TF.

    With `full_at` the sum saturates: the term is log(1 + sum) / log(1 + full_at), at most 1.
    """

    tokens: Annotated[Pattern, Meta(min_length=1, max_length=64)]
    memory: str
    full_at: Positive | None = None


class Standing(_Term, frozen=True, tag="standing"):
    """1 when a token arrives, fading from then for as long as the token is active."""

    token: Token
    half_life_hours: Positive


class Level(_Term, frozen=True, tag="pressure"):
    """The mean of the last `minutes`: 0 at `none_at` mmHg or when unknown, and 1 at `full_at`."""

    measure: Measure
    minutes: Annotated[int, Meta(ge=1, le=1440)]
    none_at: Positive
    full_at: Positive

    def __post_init__(self) -> None:
        if self.none_at == self.full_at:
            raise ValueError("a pressure term's `none_at` and `full_at` must differ")


AnyTerm = Triggers | Standing | Level


class Parameters(Struct, frozen=True, forbid_unknown_fields=True):
    """The log-odds are the intercept plus each term times its weight."""

    # The paper's Tw: how long an alarm stays active.
    window_hours: Positive
    # A trigger that follows the last one sooner than this counts in proportion.
    spacing_minutes: Annotated[float, Meta(ge=0, le=1440)]
    intercept: Weight
    terms: Annotated[tuple[AnyTerm, ...], Meta(max_length=20_000)]
    memories: dict[str, Memory]

    def __post_init__(self) -> None:
        for term in self.terms:
            if isinstance(term, Triggers) and term.memory not in self.memories:
                raise ValueError(f"a term uses the memory `{term.memory}`, which is not there")
