"""Alarms, as IHE's PCD-04 lays them out: the event, its source, then its attributes."""

import re

from msgspec import Struct

from streams.events import Alarm
from streams.feeds import hl7, values
from streams.feeds import nomenclature as terms
from streams.feeds.codes import PRESSURE_PARTS, Codebook, Concept
from streams.feeds.hl7_fields import Vocabulary
from streams.feeds.hl7_results import Group, observation
from streams.feeds.message import Message, Phase, Reading, Unmapped
from streams.feeds.observations import NOT_PATIENT_DATA, checked_name
from streams.feeds.panels import Observation, Panel
from streams.feeds.refusals import MAX_NAME, Refusal, RefusedError
from streams.feeds.units import Units

NO_EVENT = Refusal("bad_code", "an alarm report names no event")
_PHASES: dict[str, Phase] = {
    "": "unstated",
    **dict.fromkeys(("start", "start_only", "tpoint"), "start"),
    **dict.fromkeys(("end", "stop", "reset"), "end"),
}
_OVER = ("inactive", "latched", "off")
_MDC_EVENT = re.compile(r"\w+_EVT_")


class _Report(Struct):
    """The rows about one alarm."""

    row: Observation
    event: Concept
    source: Observation | None = None
    attributes: dict[str, str] = {}


class AlarmReader:
    def __init__(self, vocabulary: Vocabulary, codebook: Codebook, units: Units) -> None:
        self._vocabulary, self._own, self._units = vocabulary, codebook.own, units

    def read(self, group: Group, panel: Panel, message: Message) -> None:
        reports = self._reports(group)
        if not reports:
            message.refusals.append(NO_EVENT)
        # OBR-29 names the report that began the alarm; that report has the name in OBR-3.
        named = group.obr[29].partition("^")[2] or group.obr[3]
        alarm_id = "^".join(named.replace("&", "^").split("^")[:2])[:MAX_NAME]
        for report in reports:
            try:
                self._read_one(report, alarm_id if len(reports) == 1 else "", panel, message)
            except RefusedError as error:
                panel.refuse(report.row, error, message)

    def _reports(self, group: Group) -> list[_Report]:
        reports: list[_Report] = []
        for position, concept, segment in group.rows:
            obx = hl7.fields(segment)
            attribute = terms.ALARM_ATTRIBUTES.get(concept.key)
            if attribute and attribute != "source":
                if reports:
                    reports[-1].attributes[attribute] = hl7.first(obx[5])
            elif concept.key == terms.ALARM_CODE:
                event = self._vocabulary.concept(obx[5])
                reports.append(_Report(observation(position, concept, obx), event))
            elif _is_event(concept) or (not reports and concept.kind in ("unknown", "ignored")):
                reports.append(_Report(observation(position, concept, obx), concept))
            elif not reports or (not attribute and _is_structure(concept, obx[5])):
                continue
            elif reports[-1].source is None or reports[-1].source.concept.kind == "device":
                reports[-1].source = self._source(reports[-1], position, concept, obx)
        return reports

    def _source(self, report: _Report, at: int, concept: Concept, obx: list[str]) -> Observation:
        """A measurement, or an attribute that names one. A known one outranks an unknown one."""
        row = observation(at, concept, obx)
        if concept.key in terms.ALARM_ATTRIBUTES and values.quantity(row.value) is None:
            row.concept, row.value = self._vocabulary.concept(obx[5]), ""
        return report.source if report.source and row.concept.kind == "device" else row

    def _read_one(self, report: _Report, alarm_id: str, panel: Panel, message: Message) -> None:
        row, source, attributes = report.row, report.source, report.attributes
        concept = self._named(report)
        if concept.name == terms.HEARTBEAT:
            message.skipped.append("heartbeat")
            return
        if concept.kind == "ignored":
            message.skipped.append("ignored_code")
            return
        marks = NOT_PATIENT_DATA.intersection(row.flags + (source.flags if source else ()))
        if marks & {"DEMO", "TEST"}:  # an invalid value is what many real alarms are about
            message.skipped.append("not_patient_data")
            return

        name = checked_name(concept.name)
        technical = name in terms.TECHNICAL and concept.kind == "alarm"
        technical |= attributes.get("type", "").upper() == "ST" or "ST" in row.flags
        stated = attributes.get("priority") or next(
            (flag for flag in row.flags if flag in terms.PRIORITIES), ""
        )
        priority = terms.PRIORITIES.get(stated, stated[:MAX_NAME]) or None
        phase = _PHASES.get(attributes.get("phase", "").lower(), "continue")
        if phase != "start" and attributes.get("state", "").lower() in _OVER:
            phase = "end"

        patient_id, place = panel.subject()
        value = self._value(source) if source and not marks else None
        alarm = Alarm(patient_id, panel.time_of(row), name, value, priority, technical)
        message.readings.append(reading := Reading(alarm, place, phase, alarm_id))
        if concept.kind != "alarm" and reading.begins and not technical:
            message.unmapped.append(Unmapped("alarm", name, concept.text))

    def _named(self, report: _Report) -> Concept:
        """A bare high or low takes its name from what was measured."""
        event = report.event
        if event.name not in (terms.HIGH, terms.LOW):
            return event
        if report.source is None or report.source.concept.key in terms.ALARM_ATTRIBUTES:
            return Concept("unknown", event.key, event.key, event.name)
        measure = report.source.concept
        if measure.kind == "ignored":
            return measure
        name = f"{measure.name}_{event.name}"
        known = measure.kind == "vital" or measure.kind in PRESSURE_PARTS
        made = Concept("alarm" if known else "unknown", name, name, measure.text)
        return self._own.get(name, made)

    def _value(self, source: Observation) -> float | None:
        number = values.quantity(source.value)
        if number is None:
            return None
        if source.concept.kind in PRESSURE_PARTS:
            return self._units.convert("map", number[1], source.units)
        if source.concept.name == "TEMP":
            return self._units.convert("TEMP", number[1], source.units)
        return number[1]


def _is_event(concept: Concept) -> bool:
    if concept.kind == "alarm" or _MDC_EVENT.match(concept.text):
        return True
    number = concept.key.removeprefix("MDC:")
    return concept.kind == "device" and number.isdecimal() and int(number) in terms.MDC_EVENTS


def _is_structure(concept: Concept, value: str) -> bool:
    """A row that only describes the device, or an attribute that nothing here needs."""
    return concept.kind == "device" and (not value or "_ATTR_" in concept.text)
