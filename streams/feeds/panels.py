"""Observations as HL7 and FHIR both give them: still text, but with their codes looked up."""

from collections.abc import Callable
from datetime import datetime

from msgspec import Struct

from streams.events import Source
from streams.feeds import values
from streams.feeds.codes import Concept
from streams.feeds.message import Message, Place
from streams.feeds.refusals import Refusal, RefusedError
from streams.feeds.times import Clock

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
    source: Source | None = None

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
