"""The topics' messages: four kinds of event, scores and alerts.

These types are the topics' formats: `schemas/` is generated from them.
"""

from datetime import datetime
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct

Name = Annotated[str, Meta(min_length=1, max_length=256)]
PatientId = Annotated[Name, Meta(description="Any text that names one patient; also the key.")]
Label = Annotated[str, Meta(max_length=256)]
Time = Annotated[datetime, Meta(tz=True, description="RFC 3339, with a zone.")]
Risk = Annotated[float, Meta(ge=0, le=1, description="Rounded to 6 places.")]
Merged = Annotated[
    bool, Meta(description="Set by the worker on history that it moves to a merged id.")
]
Validated = Annotated[bool, Meta(description="False for a risk made from cuff readings.")]

PredictorName = Annotated[str, Meta(description="hypotension or code_blue.")]
ModelId = Annotated[str, Meta(description="The predictor and a hash of the model's content.")]

Source = Literal["arterial", "cuff"]
Action = Literal["admit", "transfer", "resume", "suspend", "merge", "discharge"]
AlertState = Literal["raised", "ongoing", "cleared", "no_signal", "restored"]

# The usual spellings, from HL7 tables 0078 and 0085 and their FHIR counterparts.
LAB_FLAGS = {
    spelling: flag
    for flag, spellings in {
        "N": ("n", "normal"),
        "H": ("h", "hh", "hu", ">", "high", "critical high"),
        "L": ("l", "ll", "lu", "<", "low", "critical low"),
        "A": ("a", "aa", "abnormal"),
    }.items()
    for spelling in spellings
}
LAB_STATUSES = {
    spelling: status
    for status, spellings in {
        "final": ("f", "final"),
        "preliminary": ("p", "r", "s", "preliminary"),
        "corrected": ("c", "a", "corrected", "amended"),
        "withdrawn": ("d", "w", "x", "withdrawn", "cancelled", "entered-in-error"),
    }.items()
    for spelling in spellings
}


class Pressure(Struct, omit_defaults=True, gc=False):
    """One reading of mean arterial pressure, in mmHg."""

    kind: ClassVar[str] = "map"

    patient_id: PatientId
    time: Time
    map: float
    systolic: Annotated[float | None, Meta(description="0 counts as unknown.")] = None
    diastolic: Annotated[float | None, Meta(description="0 counts as unknown.")] = None
    source: Annotated[Source, Meta(description="An arterial line or a cuff.")] = "arterial"
    merged: Merged = False


class Alarm(Struct, omit_defaults=True, gc=False):
    """The start of a monitor alarm. A technical one is only a sign of life."""

    kind: ClassVar[str] = "alarm"

    patient_id: PatientId
    time: Time
    alarm: Annotated[Name, Meta(description="Its name, such as HR_HIGH.")]
    value: Annotated[float | None, Meta(description="The measurement that set it off.")] = None
    priority: Annotated[Label | None, Meta(description="Not used in scoring.")] = None
    technical: Annotated[bool, Meta(description="About the equipment, not the patient.")] = False
    merged: Merged = False


class Lab(Struct, omit_defaults=True, gc=False):
    """A lab result, timed at when it became available."""

    kind: ClassVar[str] = "lab"

    patient_id: PatientId
    time: Time
    test: Annotated[Name, Meta(description="Its name, such as lactate.")]
    value: Annotated[float | None, Meta(description="Absent only from a withdrawal.")] = None
    unit: Label | None = None
    flag: Annotated[Label | None, Meta(description="N, H, L or A, or a usual spelling.")] = None
    collected: Annotated[Time | None, Meta(description="Ties a correction to its result.")] = None
    status: Annotated[
        Label | None,
        Meta(description="final, preliminary, corrected or withdrawn, or a usual spelling."),
    ] = None
    merged: Merged = False

    def __post_init__(self) -> None:
        self.flag = _standard(self.flag, LAB_FLAGS, "flag") if self.flag else None
        self.status = _standard(self.status, LAB_STATUSES, "status") if self.status else None
        if self.value is None and self.status != "withdrawn":
            raise ValueError("a lab result needs a `value` unless it is withdrawn")


class Stay(Struct, omit_defaults=True, gc=False):
    """A patient's movement, or a change in whether they are to be scored."""

    kind: ClassVar[str] = "stay"

    patient_id: PatientId
    time: Time
    action: Action
    unit: Annotated[Label | None, Meta(description="The care unit.")] = None
    bed: Label | None = None
    encounter: Annotated[Label | None, Meta(description="The visit number.")] = None
    age: Annotated[float, Meta(ge=0, description="In years.")] | None = None
    into: Annotated[Name | None, Meta(description="On a merge, the id that goes on.")] = None
    sex: Annotated[Label | None, Meta(description="F or M. Not used in scoring.")] = None

    def __post_init__(self) -> None:
        if self.action == "merge" and self.into in (None, self.patient_id):
            raise ValueError("a merge needs another patient's id in `into`")


Event = Pressure | Alarm | Lab | Stay


class Score(Struct, omit_defaults=True, gc=False):
    """One predictor's risk for one patient at one time."""

    patient_id: PatientId
    time: Time
    predictor: PredictorName
    risk: Risk
    model: ModelId
    validated: Validated = True


class Reason(Struct, omit_defaults=True):
    """One thing that raises the risk, in clinical words."""

    kind: Literal["pattern", "measure", "rule"]
    text: str
    share: Annotated[
        float | None,
        Meta(description="Its part, 0 to 1, of all that raises the log-odds. Null for a rule."),
    ]
    inputs: Annotated[
        tuple[str, ...], Meta(description="The alarms and tests that it rests on, or `map`.")
    ] = ()


class RecentValue(Struct, omit_defaults=True):
    """A pressure, alarm or lab result behind a reason."""

    name: str
    time: Time
    value: float | None
    unit: str | None = None
    flag: str | None = None


class Evidence(Struct):
    """Why an alert was published."""

    summary: str
    reasons: list[Reason]
    recent: list[RecentValue]
    caveats: list[str]


class Alert(Struct, omit_defaults=True):
    """A change in a patient's status. The latest one for a predictor is the status now."""

    id: Annotated[str, Meta(description="The same on a repeat: drop ids already seen.")]
    patient_id: PatientId
    time: Time
    predictor: PredictorName
    state: AlertState
    cause: Annotated[str, Meta(description="Why the state is published now.")]
    level: Annotated[int, Meta(description="How severe, from 1; 0 where nothing is raised.")]
    risk: Annotated[Risk | None, Meta(description="Null when the patient cannot be scored.")]
    threshold: Annotated[float, Meta(description="The risk at which this model raises.")]
    model: ModelId
    horizon_minutes: Annotated[int, Meta(description="How far ahead the risk looks.")]
    outcome: Annotated[str, Meta(description="What the model learned to predict.")]
    evidence: Evidence
    validated: Validated = True
    unit: str | None = None
    bed: str | None = None
    encounter: str | None = None


# Events with the same time apply in this order, then by name and value.
RANKS = {
    name: rank
    for rank, name in enumerate(
        ("admit", "transfer", "resume", "suspend", "lab", "alarm", "map", "merge", "discharge")
    )
}


def event_order(event: Event) -> tuple[datetime, int, str, float]:
    """The key that sorts events into the order in which they apply."""
    if isinstance(event, Pressure):
        return event.time, RANKS["map"], event.source, event.map
    if isinstance(event, Stay):
        return event.time, RANKS[event.action], "", 0.0
    name = event.alarm if isinstance(event, Alarm) else event.test
    return event.time, RANKS[event.kind], name, event.value or 0.0


def _standard(spelling: str, known: dict[str, str], field: str) -> str:
    try:
        return known[spelling.strip().lower()]
    except KeyError:
        choices = ", ".join(dict.fromkeys(known.values()))
        raise ValueError(f"a lab's `{field}` must be one of {choices}") from None
