"""From a panel of observations, in HL7 or FHIR, to pressures, labs and signs of life."""

from collections.abc import Callable
from datetime import datetime
from typing import cast

from msgspec import Struct

from streams.events import LAB_FLAGS, LAB_STATUSES, Alarm, Lab, Pressure, Source
from streams.feeds import values
from streams.feeds.codes import PRESSURE_PARTS, Concept, names_another_vessel
from streams.feeds.lab_tests import LAB_TESTS
from streams.feeds.message import Message, Place, Reading, Unmapped
from streams.feeds.nomenclature import SIGN_OF_LIFE
from streams.feeds.refusals import MAX_NAME, Refusal, RefusedError
from streams.feeds.site import Site
from streams.feeds.times import Clock, gives_minute
from streams.feeds.units import Units, plain

NOT_PATIENT_DATA = frozenset({"DEMO", "TEST", "INV", "QUES", "CAL", "NAV"})
_CUFF_WORDS = ("nibp", "nbp", "cuff", "noninv", "non-inv", "oscillom", "auscult")

Timed = tuple[str, str]  # a time's text, and the field that it is from


class Observation(Struct, gc=False):
    """One OBX, or one FHIR observation or component, as text."""

    concept: Concept
    position: int
    value: str
    units: tuple[str, ...]
    flags: tuple[str, ...]
    status: str
    time: str
    numeric: bool = True  # whether the sender says that the value is a number
    bounds: values.Range = values.NO_RANGE
    channel: str = ""
    method: str = ""  # whatever is said of method, equipment and body site


class Panel(Struct, gc=False):
    """What observations share. `subject` raises if there is none, so it is asked only at need."""

    subject: Callable[[], tuple[str, Place]]
    clock: Clock
    part: str  # what a refusal calls an observation, before its position
    time_field: str
    observed: tuple[Timed, ...]  # for an observation with no time of its own
    sent: tuple[Timed, ...]
    issued: tuple[Timed, ...] = ()
    from_device: bool = False  # if so, what no table knows is not taken for a lab result
    shows_life: bool = False
    elsewhere: bool = False
    source: str = ""

    def time_of(self, observation: Observation) -> datetime:
        """A bare date is refused: the message's own time could be many hours off."""
        if observation.time:
            return self.clock.read(observation.time, self.time_field)
        for text, field in (*self.observed, *self.sent):
            if text:
                return self.clock.read(text, field)
        return self.clock.first_of(("", self.time_field), *self.observed, *self.sent)

    def refuse(self, observation: Observation, error: RefusedError, message: Message) -> None:
        cause, detail = error.refusal
        message.refusals.append(Refusal(cause, f"{self.part} {observation.position}: {detail}"))


class Interpreter:
    """Reads each observation by itself, so that a bad one costs no other."""

    def __init__(self, site: Site) -> None:
        self.units = Units(site)
        self._unstated_source = site.unstated_source

    def read(self, panel: Panel, observations: list[Observation], message: Message) -> None:
        alive: Observation | None = None
        parts: dict[tuple[str, str], list[Observation]] = {}
        for observation in observations:
            concept = observation.concept
            if concept.kind in PRESSURE_PARTS:
                parts.setdefault((concept.family, concept.kind), []).append(observation)

        for observation in observations:
            kind = observation.concept.kind
            try:
                if kind == "ignored":
                    message.skipped.append("ignored_code")
                elif not NOT_PATIENT_DATA.isdisjoint(observation.flags):
                    message.skipped.append("not_patient_data")
                elif kind == "lab" or (kind == "unknown" and not panel.from_device):
                    self._read_lab(panel, observation, message)
                elif kind == "mean" and self._is_systemic(panel, observation):
                    self._read_pressure(panel, observation, parts, message)
                elif panel.shows_life and kind != "charted" and _is_measured(observation):
                    if kind == "unknown":
                        concept = observation.concept
                        message.unmapped.append(Unmapped("reading", concept.key, concept.text))
                    if alive is None or (observation.time or "~") > (alive.time or "~"):
                        alive = observation  # the newest; one with no time is as new as the panel
            except RefusedError as error:
                panel.refuse(observation, error, message)

        if alive is not None and not any(map(_is_arterial, message.readings[-2:])):
            self._read_sign_of_life(panel, alive, message)

    def _is_systemic(self, panel: Panel, mean: Observation) -> bool:
        if mean.concept.source is not None:
            return True
        airway = any(plain(unit) == "cmh2o" for unit in mean.units)  # ventilators say MAP too
        return not (panel.elsewhere or airway or names_another_vessel(mean.method))

    def _read_pressure(
        self,
        panel: Panel,
        mean: Observation,
        parts: dict[tuple[str, str], list[Observation]],
        message: Message,
    ) -> None:
        if values.is_blank(mean.value) or LAB_STATUSES.get(mean.status) == "withdrawn":
            message.skipped.append("no_value")
            return
        value = self._converted("map", _quantity(mean)[1], mean, message)
        source = mean.concept.source or panel.source
        if not source:
            cuff = any(word in mean.method.lower() for word in _CUFF_WORDS)
            source = "cuff" if cuff else self._unstated_source
        patient_id, place = panel.subject()
        systolic, diastolic = (self._beside(mean, kind, parts) for kind in PRESSURE_PARTS[:2])
        time = panel.time_of(mean)
        event = Pressure(patient_id, time, value, systolic, diastolic, cast(Source, source))
        message.readings.append(Reading(event, place, own_time=bool(mean.time)))

    def _beside(
        self, mean: Observation, kind: str, parts: dict[tuple[str, str], list[Observation]]
    ) -> float | None:
        """The systolic or diastolic of the same line and time."""
        family = mean.concept.family
        found = parts.get((family, kind)) or parts.get(("unstated", kind), [])
        if len(found) > 1 or len(parts[family, "mean"]) > 1 or "." in mean.channel:
            line = mean.channel.rpartition(".")[0] or mean.channel
            found = [
                other
                for other in found[:16]
                if (other.channel.rpartition(".")[0] or other.channel) == line
                and other.time == mean.time
            ]
        if len(found) != 1 or not NOT_PATIENT_DATA.isdisjoint(found[0].flags):
            return None
        number = values.quantity(found[0].value) if _is_measured(found[0]) else None
        return None if number is None else self.units.convert("map", number[1], found[0].units)

    def _read_lab(self, panel: Panel, result: Observation, message: Message) -> None:
        concept, status = result.concept, LAB_STATUSES.get(result.status)
        number = values.quantity(result.value)
        if number is None and status == "corrected" and concept.kind == "lab":
            status = "withdrawn"  # the old number is wrong, and there is no new one
        if number is None and not (status == "withdrawn" and _expects_number(result)):
            if _expects_number(result) and not values.is_blank(result.value):
                _quantity(result)
            message.skipped.append("no_value")
            return
        if concept.kind == "unknown":
            message.unmapped.append(Unmapped("lab", checked_name(concept.name), concept.text))

        value = unit = flag = None
        if number is not None:
            value, unit = number[1], result.units[0][:MAX_NAME] if result.units else None
            flag = next(
                (LAB_FLAGS[f.lower()] for f in result.flags if f.lower() in LAB_FLAGS), None
            )
            flag = flag or values.flag_in(result.bounds, *number)
            if concept.name in LAB_TESTS:
                unit = LAB_TESTS[concept.name].unit
                if status == "withdrawn":
                    value = self.units.convert(concept.name, value, result.units)
                else:
                    value = self._converted(concept.name, value, result, message)

        patient_id, place = panel.subject()
        drawn = ((result.time, panel.time_field), *panel.observed)
        time = panel.clock.first_of(*panel.issued, *panel.sent, *drawn)
        known = any(gives_minute(text) for text, _ in drawn)
        collected = panel.clock.first_of(*drawn) if known else None
        lab = Lab(patient_id, time, concept.name, value, unit, flag, collected, status)
        message.readings.append(Reading(lab, place))

    def _read_sign_of_life(self, panel: Panel, reading: Observation, message: Message) -> None:
        try:
            patient_id, place = panel.subject()
            alarm = Alarm(patient_id, panel.time_of(reading), SIGN_OF_LIFE, technical=True)
            message.signs_of_life.append(Reading(alarm, place))
        except RefusedError as error:
            if not message.refusals:
                panel.refuse(reading, error, message)

    def _converted(self, name: str, value: float, sent: Observation, message: Message) -> float:
        converted = self.units.convert(name, value, sent.units)
        if converted is not None:
            return converted
        message.unmapped.append(Unmapped("unit", name, sent.units[0] if sent.units else ""))
        if sent.units:
            raise RefusedError("unknown_unit", "its unit is not known: see `unit_spellings`")
        raise RefusedError("unknown_unit", "it has no unit: see `missing_units`")


def checked_name(name: str) -> str:
    if not 0 < len(name) <= MAX_NAME:
        raise RefusedError("bad_code", "its code is too long" if name else "it has no code")
    return name


def _quantity(observation: Observation) -> tuple[str, float]:
    number = values.quantity(observation.value)
    if number is None:
        raise RefusedError("bad_value", "its value is not one plain number")
    return number


def _expects_number(result: Observation) -> bool:
    return result.numeric or result.concept.kind == "lab"


def _is_measured(observation: Observation) -> bool:
    standing = LAB_STATUSES.get(observation.status) != "withdrawn"
    attribute = observation.concept.kind == "device" and not observation.numeric
    return standing and not attribute and values.quantity(observation.value) is not None


def _is_arterial(reading: Reading) -> bool:
    return isinstance(reading.event, Pressure) and reading.event.source == "arterial"
