"""What the engine needs from a predictor's model, and what every model says about itself."""

from abc import ABC, abstractmethod
from hashlib import sha256
from typing import Annotated, Any, ClassVar, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from streams.engine.history import History
from streams.events import Alarm, Lab, Reason

# A model's own memory of one patient. Its size must not grow with the length of the stay.
ModelState = list[np.ndarray]


class TrainingData(Struct, frozen=True):
    """What a model learned from. The deciles and names are the reference for drift."""

    name: str = ""
    simulated: bool = False
    people: int = 0
    events: int = 0
    prevalence: float = 0.0
    risk_deciles: tuple[float, ...] = ()
    map_deciles: tuple[float, ...] = ()
    alarms: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()


class Card(Struct, frozen=True):
    """The part of a model file that is the same for every predictor."""

    predictor: str
    method: str = "default"
    outcome: str = ""
    stand_in: bool = False
    horizon_minutes: int = 0
    threshold: Annotated[float, Meta(gt=0, le=1)] = 1.0
    # The budget that the threshold came from; None if it was chosen another way.
    alerts_per_day: float | None = None
    settings: dict[str, Any] = {}
    data: TrainingData = TrainingData()


class Term(Struct, frozen=True):
    """One thing that a model learned, with the most it adds to the log-odds (or its vote)."""

    kind: Literal["pattern", "measure"]
    text: str
    weight: float


class Model(ABC):
    """Turns a patient's history, and state of its own, into a risk. Times are Unix seconds.

    A model that follows `pressure` is scored at the first good reading of each minute. One that
    follows `events` is scored after each alarm or lab, and now and then at other signs of life.
    Only `step` may change the state, so that asking for a risk never alters a later one.
    """

    follows: ClassVar[Literal["pressure", "events"]]

    def __init__(self, card: Card, parameters: Struct, trained_on: str = "") -> None:
        self.card = card
        self.parameters = parameters
        self.trained_on = trained_on  # salted digests of the people in training
        content = msgspec.json.encode([card, parameters], order="sorted")
        self.id = f"{card.predictor}-{sha256(content).hexdigest()[:12]}"

    def start(self) -> ModelState:
        """The state of a patient about whom nothing is known."""
        return []

    def step(self, state: ModelState, event: Alarm | Lab, now: float) -> None:  # noqa: B027
        """Take in a physiological alarm or a lab result, at a time that never runs backward.

        After a correction or a model swap the engine starts again and steps through the history.
        """

    @abstractmethod
    def risk(self, state: ModelState, history: History, now: float) -> float:
        """The probability of the outcome within the horizon."""

    @abstractmethod
    def explain(self, state: ModelState, history: History, now: float) -> list[Reason]:
        """What raises that risk, largest share first."""

    def describe(self) -> list[Term]:
        """What the model learned, in clinical words, strongest first."""
        return []
