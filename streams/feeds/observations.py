"""From a panel of observations, in HL7 or FHIR, to pressures, labs and signs of life."""

from collections.abc import Iterable
from itertools import chain

from streams.events import LAB_FLAGS, LAB_STATUSES, Alarm, Lab, Pressure
from streams.feeds import values
from streams.feeds.codes import names_a_cuff, names_another_vessel
from streams.feeds.lab_tests import LAB_TESTS
from streams.feeds.message import Message, Reading, Unmapped
from streams.feeds.nomenclature import SIGN_OF_LIFE
from streams.feeds.panels import Observation, Panel
from streams.feeds.refusals import MAX_NAME, RefusedError
from streams.feeds.site import Site
from streams.feeds.times import gives_minute
from streams.feeds.units import Units, plain

NOT_PATIENT_DATA = frozenset({"DEMO", "TEST", "INV", "QUES", "CAL", "NAV"})
UNSCORED = frozenset({"vital", "device"})
UNUSED = frozenset({"charted", "alarm"})

_WITHDRAWN = frozenset(code for code, status in LAB_STATUSES.items() if status == "withdrawn")
_CANCELLED = ("x", "cancelled")
_MOST_LINES = 16

_Parts = dict[tuple[str, str], list[Observation]]  # pressures, by family and kind


class Interpreter:
    """Reads each observation by itself, so that a bad one costs no other."""

    def __init__(self, site: Site) -> None:
        self.units = Units(site)
        self._unstated_source = site.unstated_source

    def read(
        self,
        panel: Panel,
        observations: list[Observation],
        others: Iterable[Observation],
        message: Message,
    ) -> None:
        """`others` are those of `UNSCORED` kinds. A monitor sends scores of them, and they are
        gone through only as far as the first sign of life, and only if one is needed."""
        on_a_line = False
        parts: _Parts = {}
        for observation in observations:
            concept = observation.concept
            if concept.family:
                parts.setdefault((concept.family, concept.kind), []).append(observation)

        for observation in observations:
            concept = observation.concept
            kind = concept.kind
            if kind in ("systolic", "diastolic"):
                continue
            try:
                if kind == "ignored":
                    message.skipped.append("ignored_code")
                elif observation.flags and not NOT_PATIENT_DATA.isdisjoint(observation.flags):
                    message.skipped.append("not_patient_data")
                elif kind == "mean":
                    on_a_line |= self._read_pressure(panel, observation, parts, message)
                elif kind == "lab" or not panel.from_device:
                    self._read_lab(panel, observation, message)
                elif _is_measured(observation):
                    message.unmapped.append(Unmapped("reading", concept.key, concept.text))
            except RefusedError as error:
                panel.refuse(observation, error, message)

        if panel.shows_life and not on_a_line:
            rest = (one for one in observations if one.concept.kind not in ("lab", "ignored"))
            self._read_sign_of_life(panel, chain(others, rest), message)

    def _read_pressure(
        self, panel: Panel, mean: Observation, parts: _Parts, message: Message
    ) -> bool:
        """True if it gave a reading from an arterial line."""
        if mean.concept.source is None and not _is_systemic(panel, mean):
            return False
        if values.is_blank(mean.value) or mean.status in _WITHDRAWN:
            message.skipped.append("no_value")
            return False
        value = self._converted("map", _quantity(mean)[1], mean, message)
        source = mean.concept.source or panel.source
        if source is None:
            source = "cuff" if names_a_cuff(mean.method) else self._unstated_source
        patient_id, place = panel.subject()
        systolic = self._beside(mean, "systolic", parts)
        diastolic = self._beside(mean, "diastolic", parts)
        event = Pressure(patient_id, panel.time_of(mean), value, systolic, diastolic, source)
        message.readings.append(Reading(event, place, own_time=bool(mean.time)))
        return source == "arterial"

    def _beside(self, mean: Observation, kind: str, parts: _Parts) -> float | None:
        """The systolic or diastolic of the same line and time."""
        family = mean.concept.family
        found = parts.get((family, kind)) or parts.get(("unstated", kind))
        if not found:
            return None
        if len(found) > 1 or len(parts[family, "mean"]) > 1:
            found = [
                other
                for other in found[:_MOST_LINES]
                if (_line(other), other.time) == (_line(mean), mean.time)
            ]
        elif "." in mean.channel and _line(found[0]) != _line(mean):
            return None
        if len(found) != 1 or not _is_measured(other := found[0]):
            return None
        return self.units.convert("map", _quantity(other)[1], other.units)

    def _read_lab(self, panel: Panel, result: Observation, message: Message) -> None:
        concept, status = result.concept, LAB_STATUSES.get(result.status)
        # A pH has three decimals and no thousands, so its comma is not ambiguous.
        text = result.value.replace(",", ".") if concept.name == "ph" else result.value
        number = None if _is_identifier(result) else values.quantity(text)
        drawn = ((result.time, panel.time_field), *panel.observed)
        if number is None and result.status in _CANCELLED and not any(text for text, _ in drawn):
            status = None  # no sample was taken, and withdrawing would remove another's result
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
        time = panel.clock.first_of(*panel.issued, *panel.sent, *drawn)
        known = any(gives_minute(text) for text, _ in drawn)
        collected = panel.clock.first_of(*drawn) if known else None
        lab = Lab(patient_id, time, concept.name, value, unit, flag, collected, status)
        message.readings.append(Reading(lab, place))

    def _read_sign_of_life(
        self, panel: Panel, readings: Iterable[Observation], message: Message
    ) -> None:
        """The newest reading gives the time: a cuff's pulse may be as old as its pressure."""
        newest, present = None, panel.observed[0][0] or panel.sent[0][0]
        for reading in readings:
            if not _is_measured(reading):
                if not NOT_PATIENT_DATA.isdisjoint(reading.flags):
                    message.skipped.append("not_patient_data")
            elif not reading.time or reading.time >= present:
                newest = reading
                break
            elif newest is None or reading.time > newest.time:
                newest = reading
        if newest is None:
            return
        try:
            patient_id, place = panel.subject()
            alarm = Alarm(patient_id, panel.time_of(newest), SIGN_OF_LIFE, technical=True)
            message.signs_of_life.append(Reading(alarm, place))
        except RefusedError as error:
            if not message.refusals:
                panel.refuse(newest, error, message)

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


def _is_identifier(result: Observation) -> bool:
    """A long run of digits in text, with no unit or range: a telephone number, postcode or date."""
    bare = not (_expects_number(result) or result.units) and result.bounds == values.NO_RANGE
    return bare and len(result.value) >= 5 and result.value.lstrip("+").isdecimal()


def _is_measured(observation: Observation) -> bool:
    if observation.status in _WITHDRAWN or not NOT_PATIENT_DATA.isdisjoint(observation.flags):
        return False
    attribute = observation.concept.kind == "device" and not observation.numeric
    return not attribute and values.quantity(observation.value) is not None


def _is_systemic(panel: Panel, mean: Observation) -> bool:
    airway = any(plain(unit) == "cmh2o" for unit in mean.units)  # ventilators say MAP too
    return not (panel.elsewhere or airway or names_another_vessel(mean.method))


def _line(observation: Observation) -> str:
    """OBX-4 is a path down the device, whose last step is the measure; or just a line's number."""
    return observation.channel.rpartition(".")[0] or observation.channel
