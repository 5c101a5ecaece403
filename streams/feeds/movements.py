"""What each movement does to the register, and what the engine is told of it."""

from datetime import UTC, datetime
from math import inf

from streams.events import Action, Stay
from streams.feeds.message import NOWHERE, Movement, Place
from streams.feeds.records import Move, Record
from streams.feeds.register import MAX_MOVES, Register

Outcome = list[Stay] | str  # the events, or why there are none


def apply_movement(register: Register, movement: Movement) -> Outcome:
    if movement.trigger not in ("admit", "merge"):
        movement.patient_id = register.current_id(movement.patient_id)
    record = register.edit(movement.patient_id)
    if movement.token in record.tokens:
        return "repeat"
    record.tokens = [*record.tokens[1 - MAX_MOVES :], movement.token]
    outcome = _HANDLERS[movement.trigger](register, record, movement)
    record.sex = movement.sex or record.sex
    for event in () if isinstance(outcome, str) else outcome:
        event.sex = record.sex
        if event.action in ("admit", "transfer", "discharge"):
            keep_in_order(register.edit(event.patient_id), event)
    if movement.age is not None:
        record.age = movement.age
    return outcome


def keep_in_order(record: Record, event: Stay) -> None:
    """The engine goes by the newest word, so the move now in force must not be dated before it.

    A wrong movement is cancelled at the time of typing, and the right one is then backdated.
    """
    time, told_at = event.time.timestamp(), record.place_told_at
    if told_at is None or time >= told_at:
        record.place_told_at = time
    elif record.moves and record.moves[-1].time == time:
        record.place_told_at = told_at + 0.001
        event.time = datetime.fromtimestamp(record.place_told_at, UTC)


def stay_event(
    patient_id: str, time: datetime, action: Action, move: Move, age: float | None
) -> Stay:
    place = move.place
    return Stay(
        patient_id, time, action, place.unit or None, place.label or None, move.encounter, age
    )


def _told(movement: Movement, action: Action, place: Place | None = None) -> list[Stay]:
    move = Move(0, "transfer", place or movement.place, movement.encounter)
    return [stay_event(movement.patient_id, movement.time, action, move, movement.age)]


def _is_another_visit(stay: Move | None, movement: Movement) -> bool:
    """A clinic visit can be closed, or updated, while its patient lies in intensive care."""
    return stay is not None and len({stay.encounter, movement.encounter} - {None}) == 2


def _redate(stay: Move | None, movement: Movement) -> bool:
    """A visit's start or end may be dated before its last move, yet typed after it.

    It is then the newer word, and takes effect from when it was typed.
    """
    if stay is None or not movement.entered or not stay.encounter:
        return False
    overtaken = movement.time.timestamp() < stay.time <= movement.entered.timestamp()
    if not overtaken or stay.encounter != movement.encounter:
        return False
    movement.time = movement.entered
    return True


def _admit(register: Register, record: Record, movement: Movement) -> Outcome:
    move = Move(movement.time.timestamp(), "admit", movement.place, movement.encounter)
    if move in register.edit(register.current_id(movement.patient_id)).moves:
        return "repeat"
    if movement.place != NOWHERE and _redate(record.stay_at(), movement):
        move.time = movement.time.timestamp()
    record.merged_into, record.unannounced = None, False
    register.add_move(movement.patient_id, move)
    return _told(movement, "admit")


def _register(register: Register, record: Record, movement: Movement) -> Outcome:
    return "other_visit" if record.stay_at() else _admit(register, record, movement)


def _transfer(register: Register, record: Record, movement: Movement) -> Outcome:
    time = movement.time.timestamp()
    stay = record.stay_at(time)
    if movement.outpatient and _is_another_visit(stay, movement):
        return "other_visit"
    encounter = movement.encounter or (stay.encounter if stay else None)
    move = Move(time, "transfer", movement.place, encounter)
    if move == stay:
        return "repeat"
    register.add_move(movement.patient_id, move)
    return _told(movement, "transfer")


def _update(register: Register, record: Record, movement: Movement) -> Outcome:
    """An update can correct a bed or a birth date, and can show a stay that began unseen."""
    stay, place = record.stay_at(), movement.place
    occupant = register.occupant(place, inf)
    if stay is None:
        if record.moves or not place.label or occupant is not None:
            return "other_visit"
    elif _is_another_visit(stay, movement):
        return "other_visit"
    elif movement.time.timestamp() < stay.time:
        return "repeat"
    elif not place.label or occupant == movement.patient_id:
        news = movement.age not in (None, record.age)
        return _told(movement, "transfer", stay.place) if news else "repeat"
    return _transfer(register, record, movement)


def _discharge(register: Register, record: Record, movement: Movement) -> Outcome:
    _redate(record.stay_at(), movement)
    time = movement.time.timestamp()
    stay = record.stay_at(time)
    # A readmission at this very time may have come first.
    readmitted = False
    if stay is not None and (stay.kind, stay.time) == ("admit", time):
        earlier = record.moves[: record.moves.index(stay)]
        if earlier and earlier[-1].kind != "discharge":
            stay, readmitted = earlier[-1], True
    if _is_another_visit(stay, movement):
        return "other_visit"
    move = Move(time, "discharge")
    if move in record.moves and stay is None:
        return "repeat"
    register.add_move(movement.patient_id, move, before_equals=readmitted)
    return _told(movement, "discharge")


def _cancel_admit(register: Register, record: Record, movement: Movement) -> Outcome:
    """The patient was never in the bed, so whoever was there before is again."""
    if _is_another_visit(record.stay_at(), movement):
        return "other_visit"
    while record.stay_at() is not None and record.moves.pop().kind != "admit":
        pass
    if (before := record.stay_at()) and _is_another_visit(before, movement):
        return [stay_event(movement.patient_id, movement.time, "admit", before, movement.age)]
    register.add_move(movement.patient_id, Move(_undone_at(record), "discharge"))
    return _told(movement, "discharge")


def _cancel_transfer(register: Register, record: Record, movement: Movement) -> Outcome:
    """PV1-3 should be where the patient was before, but some senders repeat the cancelled bed."""
    stay = record.stay_at()
    if (stay is None and record.moves) or _is_another_visit(stay, movement):
        return "other_visit"
    if stay is not None and stay.kind == "transfer":
        record.moves.pop()
        before = record.stay_at()
        if movement.place.key in (NOWHERE.key, stay.place.key, before and before.place.key):
            return _told(movement, "transfer", before.place if before else NOWHERE)
    return _transfer(register, record, movement)


def _cancel_discharge(register: Register, record: Record, movement: Movement) -> Outcome:
    if record.stay_at() is not None:
        return "other_visit" if _is_another_visit(record.stay_at(), movement) else "repeat"
    if record.moves:
        record.moves.pop()
    before, occupant = record.stay_at(), register.occupant(movement.place, inf)
    if before is not None:
        movement.encounter = movement.encounter or before.encounter
        movement.age = record.age if movement.age is None else movement.age
        if movement.place == NOWHERE or occupant == movement.patient_id:
            return _told(movement, "admit", before.place)
    # A visit that is reopened for its paperwork names its last bed, which may be another's now.
    if occupant is not None:
        movement.place = Place(movement.place.unit)
    return _admit(register, record, movement)


def _suspend_or_resume(register: Register, record: Record, movement: Movement) -> Outcome:
    if _is_another_visit(record.stay_at(), movement):
        return "other_visit"
    return _told(movement, "suspend" if movement.trigger == "suspend" else "resume")


def _merge(register: Register, record: Record, movement: Movement) -> Outcome:
    """The id that goes on takes over the bed, unless it came to one of its own since."""
    old, into = movement.patient_id, register.current_id(movement.into)
    if into == old:  # an earlier merge is being reversed
        into = movement.into
    if record.merged_into == into:
        return "repeat"
    survivor = register.edit(into)
    survivor.merged_into, record.merged_into = None, into
    events = []
    stay, own = record.stay_at(), survivor.stay_at()
    if stay is not None and not (own and own.place.label and _outranks(own, stay)):
        action: Action = "transfer" if own else "admit"
        survivor.age = record.age if survivor.age is None else survivor.age
        events.append(stay_event(into, movement.time, action, stay, survivor.age))
        survivor.moves = [move for move in survivor.moves if move.time < record.moves[0].time]
        for move in record.moves:
            register.add_move(into, move)
        record.moves = []
    elif stay is not None:
        register.add_move(old, Move(max(movement.time.timestamp(), stay.time), "discharge"))
    survivor.alarms, record.alarms = survivor.alarms or record.alarms, []
    survivor.cuff, record.cuff = survivor.cuff or record.cuff, None
    return [*events, Stay(old, movement.time, "merge", into=into)]


def _outranks(own: Move, other: Move) -> bool:
    return own.time >= other.time or not other.place.label


def _undone_at(record: Record) -> float:
    return record.moves[-1].time if record.moves else 0.0


_HANDLERS = {
    "admit": _admit,
    "register": _register,
    "transfer": _transfer,
    "update": _update,
    "discharge": _discharge,
    "cancel_admit": _cancel_admit,
    "cancel_transfer": _cancel_transfer,
    "cancel_discharge": _cancel_discharge,
    "suspend": _suspend_or_resume,
    "resume": _suspend_or_resume,
    "merge": _merge,
}
