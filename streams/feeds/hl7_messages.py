"""One HL7 v2 message or batch, sent to the reader for its kind."""

from contextlib import suppress

from msgspec.structs import replace

from streams.feeds import hl7
from streams.feeds.codes import Codebook, key_of
from streams.feeds.hl7_alarms import NO_EVENT, AlarmReader
from streams.feeds.hl7_fields import Fields, Vocabulary, codings
from streams.feeds.hl7_movements import TRIGGERS, read_movements
from streams.feeds.hl7_results import Group, groups, observations_of, panel_of
from streams.feeds.message import Message, Unmapped
from streams.feeds.observations import Interpreter
from streams.feeds.panels import Panel
from streams.feeds.refusals import Refusal, RefusedError
from streams.feeds.site import Site
from streams.feeds.times import Clock


class Hl7Reader:
    def __init__(self, site: Site, codebook: Codebook, interpreter: Interpreter) -> None:
        self._accept_tests = site.accept_test_messages
        self._own_alarms = frozenset(site.alarm_codes)
        self._vocabulary = Vocabulary(site, codebook)
        self._interpreter = interpreter
        self._alarms = AlarmReader(self._vocabulary, codebook, interpreter.units)

    def read(self, text: str, clock: Clock, message: Message) -> None:
        """Read one message, which begins with its MSH."""
        segments = hl7.segments(text)
        msh = hl7.fields(segments[0])
        clock.set_by_header(hl7.first(msh[7]))
        kind, _, rest = msh[9].upper().partition("^")
        kind, trigger = kind.partition("_")[0].strip(), hl7.first(rest)
        if "\n" in text and hl7.hides_a_segment(segments):
            message.refusals.append(Refusal("malformed", "some segments end in CR and some in LF"))
        if not kind:
            message.refusals.append(Refusal("malformed", "MSH-9 gives no message type"))
        elif hl7.first(msh[11]).upper() in ("T", "D") and not self._accept_tests:
            message.skipped.append("test_message")
        elif len(segments) == 1 and kind in ("ORU", "OUL"):
            message.refusals.append(Refusal("malformed", "no segment follows MSH: check line ends"))
        elif kind in ("ORU", "OUL"):
            found = groups(segments, self._vocabulary, specimen_first=kind == "OUL")
            # An alarm report may have further groups, of the readings around the alarm.
            all_alarms = trigger == "R40" and not any(group.is_alarm for group in found)
            if all_alarms and not found:
                message.refusals.append(NO_EVENT)
            for group in found:
                self._note_birth(group.pid, message)
                panel = panel_of(group, msh, self._vocabulary, clock)
                if all_alarms or group.is_alarm:
                    self._alarms.read(group, panel, message)
                else:
                    self._read_results(group, panel, message)
        elif kind == "ADT" and (trigger := trigger or _event_type(segments)) in TRIGGERS:
            read_movements(trigger, segments, self._vocabulary, clock, message)
        else:
            message.skipped.append("other_type")

    def _note_birth(self, pid: Fields, message: Message) -> None:
        if pid[7]:
            with suppress(RefusedError):  # each reading is refused for the same cause
                if patient_id := self._vocabulary.patient_id(pid):
                    message.births[patient_id] = hl7.first(pid[7])

    def _read_results(self, group: Group, panel: Panel, message: Message) -> None:
        """Some gateways send alarms among their readings; the site's table says which."""
        self._interpreter.read(panel, *observations_of(group), message)
        for row in group.rows:
            if row[1].kind != "alarm":
                continue
            if row[1].key in self._own_alarms:
                self._alarms.read(replace(group, obr=hl7.NO_SEGMENT, rows=[row]), panel, message)
            else:
                coding = codings(hl7.fields(row[2])[3])[0]
                message.unmapped.append(Unmapped("alarm", key_of(coding), coding.text))


def _event_type(segments: list[str]) -> str:
    """Version 2.1 gives the trigger only in EVN-1."""
    evn = next((segment for segment in segments if segment.startswith("EVN")), "")
    return hl7.first(hl7.fields(evn)[1])
