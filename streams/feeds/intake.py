"""The intake: raw messages in, events for known patients out. No Kafka, and no wall clock."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from hashlib import sha256
from math import inf

import msgspec
from msgspec import Struct

from streams.engine.policy import HOUR, MINUTE, Policy
from streams.events import Alarm, Event, Lab, Pressure, Stay
from streams.feeds import ages, repeats
from streams.feeds.message import Message, Place, Reading
from streams.feeds.movements import apply_movement, keep_in_order, stay_event
from streams.feeds.parser import Parser
from streams.feeds.records import Move, Record
from streams.feeds.refusals import Refusal
from streams.feeds.register import DAY, Register
from streams.feeds.site import Site

_AHEAD = Refusal("ahead", "a time is ahead of the record's timestamp: check clocks and `timezone`")
_UNKNOWN_BED = Refusal(
    "unknown_bed", "no admission, transfer or census puts one patient in the bed"
)


class Occupant(Struct, frozen=True):
    """One row of the census."""

    patient_id: str
    place: Place
    admitted: datetime | None = None
    encounter: str | None = None
    age: float | None = None
    sex: str | None = None


class Result(Struct):
    """`irrelevant` is set only where there is neither an event nor a refusal."""

    events: list[Event]
    refusals: list[Refusal]
    irrelevant: str | None = None


class Intake:
    """The same messages in the same order give the same events. A restart adds only repeats."""

    def __init__(
        self, site: Site, policy: Policy | None = None, stored: Mapping[str, bytes] | None = None
    ) -> None:
        """`stored` is all that `changes` has returned, less what it has deleted."""
        policy = policy or Policy()
        self.parse = Parser(site).parse
        self._register = Register(stored or {})
        self._ahead = policy.ahead_minutes * MINUTE
        self._minimum_age = policy.minimum_age
        self._keep = max(DAY, policy.late_hours * HOUR)
        self._aliases = {_bed(own).key: _bed(usual) for own, usual in site.bed_aliases.items()}
        self._recent = repeats.RecentMessages()

    def read(self, raw: bytes | None, received: float | None = None) -> Result:
        return self.apply(self.parse(raw, received))

    def apply(self, message: Message) -> Result:
        """Set a parsed message against the register. Its events are its own, so apply it once."""
        self._register.keep_time(message.received or message.time, self._keep)
        if message.digest in self._recent:
            return Result([], [], "repeat")
        result = Result([], message.refusals)
        latest = inf if message.received is None else message.received + self._ahead
        for movement in message.movements:
            # Refusing it would leave the bed's readings going to the wrong patient.
            if message.received is not None:
                now = datetime.fromtimestamp(message.received, UTC)
                if movement.time.timestamp() > latest:
                    movement.time = now
                if movement.entered and movement.entered.timestamp() > latest:
                    movement.entered = now
            outcome = apply_movement(self._register, movement)
            if isinstance(outcome, str):
                message.skipped.append(outcome)
            else:
                result.events += outcome
        self._take_all(message.readings, latest, message, result)
        if message.signs_of_life:
            # A new pressure shows life by itself, so beside one the sign is only noted.
            shown = any(isinstance(event, Pressure) for event in result.events)
            self._take_all(
                message.signs_of_life, latest, message, Result([], []) if shown else result
            )
        if result.events and not result.refusals:
            self._recent.add(message.digest)
        if not result.events and not result.refusals:
            result.irrelevant = message.skipped[0] if message.skipped else "not_used"
        return result

    def changes(self) -> dict[str, bytes | None]:
        """The entries that differ since the last call. None deletes one."""
        return self._register.changes()

    def seat(self, census: Sequence[Occupant]) -> None:
        """Put patients in their beds. A census acts once, and never against a movement."""
        register = self._register
        digest = sha256(msgspec.json.encode(census)).hexdigest()
        if not census or digest == register.ledger.census:
            return
        register.ledger.census = digest
        for patient_id, record in register.records.items():
            if [move.kind for move in record.moves] == ["census"]:
                register.edit(patient_id).moves = []
        for occupant in census:
            record = register.edit(occupant.patient_id)
            if not record.moves and record.merged_into is None:
                since = occupant.admitted.timestamp() if occupant.admitted else 0.0
                move = Move(since, "census", occupant.place, occupant.encounter)
                register.add_move(occupant.patient_id, move)
                record.age, record.sex, record.unannounced = occupant.age, occupant.sex, True

    def _take_all(
        self, readings: list[Reading], latest: float, message: Message, result: Result
    ) -> None:
        for reading in readings:
            fate = self._take(reading, latest, message.births, result.events)
            if isinstance(fate, str):
                message.skipped.append(fate)
            elif fate is not None and fate not in result.refusals[-2:]:
                result.refusals.append(fate)

    def _take(
        self, reading: Reading, latest: float, births: dict[str, str], events: list[Event]
    ) -> Refusal | str | None:
        register, event = self._register, reading.event
        time = event.time.timestamp()
        if time > latest:
            return _AHEAD
        born = births.get(event.patient_id)
        patient_id = event.patient_id or self._occupant(reading.place, time)
        if patient_id is None:
            return _UNKNOWN_BED
        record = register.records.get(patient_id)
        if record is not None and record.merged_into is not None:
            patient_id = register.current_id(patient_id)
            record = register.records.get(patient_id)
        event.patient_id = patient_id
        register.note_activity(patient_id)

        repeat = None
        if isinstance(event, Pressure) and event.source == "cuff":
            repeat = repeats.follow_cuff(register.edit(patient_id), reading, event, time)
        elif isinstance(event, Alarm) and reading.phase is not None:
            repeat = repeats.follow_alarm(register.edit(patient_id), reading, event, time)
        elif isinstance(event, Alarm):
            if repeats.is_recent_sign_of_life(record, time):
                return "repeat"
            register.edit(patient_id).alive_at = time
        if repeat is not None:
            return repeat

        age = ages.age_on(event.time.date(), born) if born else None
        if age is not None and ages.raises_stated_age(record, age, isinstance(event, Lab)):
            record = register.edit(patient_id)
            record.stated_age = age
        if record is not None and (news := self._introduction(record, event, time)):
            events.append(news)
        events.append(event)
        return None

    def _introduction(self, record: Record, event: Event, time: float) -> Stay | None:
        """What the engine must know before this event, and no movement has told it."""
        age = ages.age_to_tell(record, time, self._minimum_age)
        stay = record.stay_at(time) if record.unannounced else None
        if age is None and stay is None:
            return None
        self._register.edit(event.patient_id)
        if age is not None:
            record.child_told_at = time if age < self._minimum_age else None
        if stay is None:
            return Stay(event.patient_id, event.time, "transfer", age=age)
        record.unannounced = False
        age = record.age if age is None else age
        news = stay_event(event.patient_id, event.time, "transfer", stay, age)
        news.sex = record.sex
        keep_in_order(record, news)
        return news

    def _occupant(self, place: Place, time: float) -> str | None:
        if self._aliases:
            place = self._aliases.get(place.key, place)
        return self._register.occupant(place, time)


def _bed(name: str) -> Place:
    return Place(*(part.strip() for part in name.split("^")[:4]))
