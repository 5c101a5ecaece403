"""The settings of hypotension training, which `--set hypotension.NAME=VALUE` overrides."""

from typing import Annotated

from msgspec import Meta, Struct

from streams.hypotension.paper.model import Alphabet, Gap, SegmentMinutes, Segments

Share = Annotated[float, Meta(ge=0, le=1)]
Length = Annotated[int, Meta(ge=1, le=64)]


class Settings(Struct, frozen=True, kw_only=True):
    """What both methods have."""

    min_episodes: Annotated[int, Meta(ge=2, description="Refuse a cohort with fewer.")] = 10
    max_minutes: Annotated[
        int, Meta(ge=1, description="A larger cohort is cut to this, by drawing whole people.")
    ] = 2_000_000


class DefaultSettings(Settings, frozen=True, kw_only=True):
    alerts_per_day: Annotated[
        float, Meta(gt=0, description="The budget of alerts a patient-day: it sets the threshold.")
    ] = 5
    patterns: Annotated[
        int, Meta(ge=0, le=100, description="The most patterns to offer the model; 0 for none.")
    ] = 12
    shifts: Annotated[
        tuple[Annotated[float, Meta(ge=-20, le=20)], ...],
        Meta(max_length=6, description="Also learn from the cohort moved by these, in mmHg."),
    ] = (4, -4, -8)
    ridge: Annotated[float, Meta(gt=0, description="The L2 penalty on the weights.")] = 1


class PaperSettings(Settings, frozen=True, kw_only=True):
    """Every combination of the lists is tried."""

    segments: Annotated[Segments, Meta(description="PAA segments in the window.")] = 30
    segment_minutes: Annotated[SegmentMinutes, Meta(description="The length of each.")] = 2
    alphabets: Annotated[
        tuple[Alphabet, ...], Meta(min_length=1, description="Numbers of SAX symbols.")
    ] = (3, 4, 5)
    gaps: Annotated[
        tuple[Gap, ...], Meta(min_length=1, description="Segments that may be skipped.")
    ] = (0, 1, 2, 3)
    lengths: Annotated[
        tuple[Length, ...], Meta(min_length=1, description="The longest pattern.")
    ] = (4, 7, 10)
    min_supports: Annotated[
        tuple[Share, ...], Meta(min_length=1, description="The least support in its own class.")
    ] = (0.2, 0.3, 0.4)
    max_supports: Annotated[
        tuple[Share, ...], Meta(min_length=1, description="The most support in the other class.")
    ] = (0.0, 0.05, 0.15)
    voters: Annotated[
        int, Meta(ge=1, description="The most patterns that vote for each class.")
    ] = 100
