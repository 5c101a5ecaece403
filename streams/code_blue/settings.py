"""The settings of code blue training."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Share = Annotated[float, Meta(gt=0, le=1)]
Hours = Annotated[float, Meta(ge=0.1, le=24)]
Constant = Annotated[float, Meta(ge=0.01, le=1000)]
Strength = Annotated[float, Meta(ge=1e-4, le=1e4)]
Representation = Literal["tf2", "tf4", "tf6", "waor_sq", "waor_abs", "waor_sqrt"]
Metric = Literal["precision", "f1"]

_CRISIS = "Alarms that are the event itself, besides those named for asystole or VF."
_GAP = "No pattern or weight is learned from this close to an event."
_MOST = "The most SuperAlarms that are offered to the classifier."


class DefaultSettings(Struct, frozen=True):
    """The default method."""

    alerts_per_day: Annotated[
        float, Meta(gt=0, le=100, description="The budget of alerts a patient-day.")
    ] = 0.25
    gap_minutes: Annotated[float, Meta(ge=0, le=360, description=_GAP)] = 30
    crisis_alarms: Annotated[tuple[str, ...], Meta(description=_CRISIS)] = ()
    patterns: Annotated[bool, Meta(description="False leaves SuperAlarms out.")] = True
    ordering: Annotated[
        bool, Meta(description="False leaves out which labs were measured, whatever they showed.")
    ] = True
    window_hours: Annotated[
        tuple[Hours, ...], Meta(min_length=1, description="The choices for Tw.")
    ] = (1, 4)
    supports: Annotated[
        tuple[Share, ...], Meta(min_length=1, description="Patterns are mined at each of these.")
    ] = (0.4, 0.2, 0.1)
    fpr_max: Annotated[
        Share, Meta(description="The most control windows that may hold a SuperAlarm.")
    ] = 0.1
    most_patterns: Annotated[int, Meta(ge=1, le=500, description=_MOST)] = 30
    constant: Annotated[Constant, Meta(description="WAOR is 1 / (hours^2 + constant).")] = 4
    shrinkage: Annotated[
        Strength, Meta(description="How hard weights are pulled toward 0, in cases.")
    ] = 4


class PaperSettings(Struct, frozen=True):
    """`--method paper`. Cross-validation chooses from each list."""

    representation: Annotated[Representation, Meta(description="TF or WAOR.")] = "waor_sq"
    metric: Annotated[Metric, Meta(description="What the grid search maximises.")] = "f1"
    gap_minutes: Annotated[float, Meta(ge=0, le=360, description=_GAP)] = 0
    crisis_alarms: Annotated[tuple[str, ...], Meta(description=_CRISIS)] = ()
    controls_per_case: Annotated[
        int, Meta(ge=1, le=1000, description="How many controls are matched to each case.")
    ] = 10
    window_hours: Annotated[
        tuple[Hours, ...], Meta(min_length=1, description="The choices for Tw.")
    ] = (0.5, 1, 2, 4)
    supports: Annotated[
        tuple[Share, ...], Meta(min_length=1, description="The choices of minimum support.")
    ] = (0.1, 0.15, 0.2)
    fpr_maxes: Annotated[
        tuple[Share, ...], Meta(min_length=1, description="The choices for FPRmax.")
    ] = (0.02, 0.05, 0.1, 0.15)
    most_patterns: Annotated[int, Meta(ge=1, le=2000, description=_MOST)] = 100
    constants: Annotated[
        tuple[Constant, ...], Meta(min_length=1, description="The choices of WAOR's constant.")
    ] = (1, 0.25, 4)
    c_values: Annotated[
        tuple[Strength, ...], Meta(min_length=1, description="The choices for C.")
    ] = (0.03, 0.3, 3)
    case_weights: Annotated[
        tuple[Strength, ...], Meta(min_length=1, description="The choices of the cases' weight.")
    ] = (0.25, 1, 2, 4)
    folds: Annotated[int, Meta(ge=2, le=20, description="The folds of each search.")] = 10
