"""The code blue model, as it is served."""

from math import exp, nan
from typing import Literal

import msgspec
import numpy as np

from streams.code_blue import kernels
from streams.code_blue.layout import OTHER_UNIT, Layout
from streams.code_blue.levels import Levels
from streams.code_blue.parameters import AnyTerm, Level, Parameters, Standing, Triggers
from streams.code_blue.tokens import FLAG_CODES, unit_key
from streams.engine.history import History
from streams.engine.model import Card, Model, ModelState, Term
from streams.events import Alarm, Lab, Reason

MOST_REASONS = 8


def load(card: Card, parameters_json: bytes | msgspec.Raw) -> "CodeBlueModel":
    """Raises ValueError if the parameters are not a model's."""
    return CodeBlueModel(card, msgspec.json.decode(parameters_json, type=Parameters))


class CodeBlueModel(Model):
    """Logistic regression on SuperAlarms' accumulated triggers, single tokens and pressures."""

    follows = "events"

    def __init__(self, card: Card, parameters: Parameters) -> None:
        super().__init__(card, parameters)
        self._layout = layout = Layout(parameters)
        self._tables, self._levels = layout.tables, Levels(layout.spans)
        self._terms, self._intercept = parameters.terms, parameters.intercept
        topics: dict[object, int] = {}
        self._topics = np.array(
            [topics.setdefault(_topic(t), len(topics)) for t in self._terms], int
        )
        self.accumulated_names = [term.text for term in layout.patterns]

    def start(self) -> ModelState:
        return [self._layout.start.copy()]

    def step(self, state: ModelState, event: Alarm | Lab, now: float) -> None:
        if isinstance(event, Alarm):
            signal = self._layout.signals.get((False, event.alarm))
            flag, unit, time = 0.0, OTHER_UNIT, now
        else:
            signal = self._layout.signals.get((True, event.test))
            flag, time = FLAG_CODES.get(event.flag, 0.0), event.time.timestamp()
            unit = self._layout.units.get(unit_key(event.unit), OTHER_UNIT)
        if signal is not None:
            value = nan if event.value is None else float(event.value)
            kernels.take_in(self._tables, state[0], signal, value, flag, unit, time, now)

    def risk(self, state: ModelState, history: History, now: float) -> float:
        levels = self._levels.read(history.pressure, now)
        log_odds = self._intercept + kernels.weighted_sum(self._tables, state[0], levels, now)
        return 1 / (1 + exp(min(-log_odds, 700)))

    def accumulated(self, state: ModelState, now: float) -> np.ndarray:
        """The paper's p(t): WAOR or TF of each pattern in `accumulated_names`."""
        return kernels.accumulated(self._tables, state[0], now)

    def explain(self, state: ModelState, history: History, now: float) -> list[Reason]:
        """Terms about the same thing make one reason, in the words of the largest."""
        levels = self._levels.read(history.pressure, now)
        values = kernels.read_terms(self._tables, state[0], levels, now)
        added = values * self._tables.terms[:, kernels.WEIGHT]
        by_topic = np.bincount(self._topics, added).clip(0)
        reasons = []
        for topic in np.argsort(-by_topic, kind="stable")[:MOST_REASONS]:
            if share := by_topic[topic] and round(float(by_topic[topic] / by_topic.sum()), 3):
                term = self._terms[np.where(self._topics == topic, added, 0).argmax()]
                reasons.append(Reason(_kind(term), term.text, share, _inputs(term)))
        return reasons

    def describe(self) -> list[Term]:
        weights: dict[tuple[Literal["pattern", "measure"], str], float] = {}
        for term in self._terms:
            weights[_kind(term), term.text] = weights.get((_kind(term), term.text), 0) + term.weight
        terms = [Term(kind, text, weight) for (kind, text), weight in weights.items()]
        return sorted(terms, key=lambda term: -abs(term.weight))


def _kind(term: AnyTerm) -> Literal["pattern", "measure"]:
    return "pattern" if isinstance(term, Triggers) and len(term.tokens) > 1 else "measure"


def _topic(term: AnyTerm) -> object:
    if isinstance(term, Level):
        return term.measure
    if isinstance(term, Standing):
        return term.token.signal, term.token.kind == "measured"
    return term.tokens if len(term.tokens) > 1 else (term.tokens[0].signal, False)


def _inputs(term: AnyTerm) -> tuple[str, ...]:
    if isinstance(term, Level):
        return ("map",)
    tokens = (term.token,) if isinstance(term, Standing) else term.tokens
    return tuple(dict.fromkeys(token.name for token in tokens))
