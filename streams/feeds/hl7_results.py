"""The OBR groups of ORU and OUL messages, as panels of observations."""

from collections.abc import Iterator
from functools import lru_cache, partial

from msgspec import Struct
from msgspec.structs import replace

from streams.events import Source
from streams.feeds import hl7, values
from streams.feeds.codes import PRESSURE_PARTS, Concept, key_of, names_a_cuff, names_another_vessel
from streams.feeds.hl7_fields import Fields, Vocabulary, codings
from streams.feeds.nomenclature import ALARM_CODE, OTHER_PRESSURES, SYSTEMIC_PANELS
from streams.feeds.observations import UNSCORED, UNUSED
from streams.feeds.panels import Observation, Panel, Timed
from streams.feeds.times import Clock

_MONITORING = "SCT:182777000"
# Waveforms, attachments and long text: never a value to score, and often very large.
_BULK_TYPES = frozenset({"NA", "MA", "ED", "RP", "FT"})
# Dates, codes and identifiers can be all digits, but they measure nothing.
_NOT_MEASURES = frozenset({"DT", "DTM", "TM", "TS", "CE", "CWE", "CNE", "ID", "IS", "CX", "TN"})
_LAB_MESSAGES = ("OUL", "ORU^R30", "ORU^R31", "ORU^R32")
_LONGEST_VALUE = 128


class Group(Struct):
    """One OBR and what belongs to it. `rows` are each OBX's position, meaning and text."""

    pid: Fields
    pv1: Fields
    obr: Fields
    spm: Fields
    rows: list[tuple[int, Concept, str]]

    @property
    def is_alarm(self) -> bool:
        return _service(self.obr[4][:256])[0] == ALARM_CODE


def groups(segments: list[str], vocabulary: Vocabulary, specimen_first: bool) -> list[Group]:
    """In an OUL message, a specimen comes before its orders; in an ORU, after its results."""
    none = hl7.NO_SEGMENT
    found = [group := Group(none, none, none, none, [])]
    position, concept = 0, vocabulary.concept
    for segment in segments:
        name = segment[:3]
        if name == "OBX":
            position += 1
            head = segment.split("|", 4)
            if len(head) > 3 and head[2] not in _BULK_TYPES:
                group.rows.append((position, concept(head[3]), segment))
        elif name == "OBR":
            spm = group.spm if specimen_first else none
            found.append(group := Group(group.pid, group.pv1, hl7.fields(segment), spm, []))
        elif name == "PID":
            found.append(group := Group(hl7.fields(segment), none, none, none, []))
        elif name == "PV1":
            group.pv1 = hl7.fields(segment)
        elif name == "SPM" and specimen_first:
            found.append(group := Group(group.pid, group.pv1, none, hl7.fields(segment), []))
        elif name == "SPM" and group.spm is none:
            group.spm = hl7.fields(segment)
    return [group for group in found if group.rows]


def panel_of(group: Group, msh: Fields, vocabulary: Vocabulary, clock: Clock) -> Panel:
    obr = group.obr
    service, elsewhere, source = _service(obr[4][:256])
    observed: tuple[Timed, ...] = ((hl7.time(obr[7]), "OBR-7"),)
    if group.spm[17]:
        observed += ((hl7.time(group.spm[17]), "SPM-17"),)
    from_device = service == _MONITORING or service.startswith("MDC:")
    from_device = from_device or (not msh[9].startswith(_LAB_MESSAGES) and _from_device(group))
    return Panel(
        partial(vocabulary.subject, group.pid, group.pv1),
        clock,
        "OBX",
        "OBX-14",
        observed,
        ((hl7.first(msh[7]), "MSH-7"),),
        ((hl7.time(obr[22]), "OBR-22"),) if obr[22] else (),
        from_device,
        from_device,
        elsewhere,
        source,
    )


def observations_of(group: Group) -> tuple[list[Observation], Iterator[Observation]]:
    """Those that may give events, and those that can only be signs of life."""
    whole = group.obr[25].lower() if group.obr[25] in ("C", "X") else ""
    scored = []
    for position, concept, segment in group.rows:
        kind = concept.kind
        if kind in UNSCORED or kind in UNUSED:
            continue
        one = observation(position, concept, obx := hl7.fields(segment))
        if kind in ("lab", "unknown"):
            one.bounds = values.reference_range(hl7.text(obx[7][:_LONGEST_VALUE]))
            one.status = one.status or whole
            if kind == "unknown" and obx[2] in _NOT_MEASURES:
                one.value = ""
        elif kind == "mean" and concept.source is None:
            one.method = " ".join((obx[17], obx[18], obx[20]))
        scored.append(one)
    others = (
        observation(position, concept, hl7.fields(segment))
        for position, concept, segment in group.rows
        if concept.kind in UNSCORED
    )
    if "|X" in group.rows[-1][2] and _ignores_status(group):
        for one in scored:
            one.status = one.status if one.concept.kind == "lab" else ""
        return scored, (replace(one, status="") for one in others)
    return scored, others


def _ignores_status(group: Group) -> bool:
    """A sender that marks everything unobtainable, beside a heart rate's value, cannot mean it."""
    if any(hl7.fields(segment)[11] != "X" for _, _, segment in reversed(group.rows)):
        return False
    return any(c.kind == "vital" and hl7.fields(segment)[5] for _, c, segment in group.rows)


def observation(position: int, concept: Concept, obx: Fields) -> Observation:
    return Observation(
        concept,
        position,
        hl7.text(obx[5][:_LONGEST_VALUE]),
        _units(obx[6][:256]) if obx[6] else (),
        _flags(obx[8][:256]) if obx[8] else (),
        obx[11][:1].lower(),
        obx[14] and hl7.first(obx[14]),
        obx[2] in ("NM", "SN"),
        channel=obx[4],
    )


def _from_device(group: Group) -> bool:
    """A blood gas may list a temperature or a breathing rate, so vital signs alone prove little."""
    kinds = {concept.kind for _, concept, _ in group.rows}
    if group.spm is not hl7.NO_SEGMENT:
        return False
    if not kinds.isdisjoint(("device", *PRESSURE_PARTS)) or kinds <= {"vital", "charted"}:
        return True
    vitals = {concept.name for _, concept, _ in group.rows if concept.kind == "vital"}
    return "lab" not in kinds and bool(vitals - {"TEMP"})


@lru_cache(maxsize=1024)
def _service(field: str) -> tuple[str, bool, Source | None]:
    """OBR-4's code, whether it is a panel of some other pressure, and the method it gives."""
    coding = codings(field)[0]
    key = key_of(coding)
    source = SYSTEMIC_PANELS.get(key) or ("cuff" if names_a_cuff(coding.text) else None)
    return key, key in OTHER_PRESSURES or names_another_vessel(coding.text), source


@lru_cache(maxsize=1024)
def _units(field: str) -> tuple[str, ...]:
    """Each spelling in OBX-6. `10^9/L` is often sent with its caret unescaped."""
    parts = hl7.components(field)
    if parts[0].endswith("10") and parts[1][:1].isdigit():
        return (f"{parts[0]}^{parts[1]}",)
    return tuple(part for part in (parts[0], parts[1], parts[3]) if part)


@lru_cache(maxsize=1024)
def _flags(field: str) -> tuple[str, ...]:
    return tuple(hl7.first(repeat).upper() for repeat in field.split("~"))
