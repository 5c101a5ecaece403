"""Load a hypotension model of either method."""

import msgspec

from streams.engine.model import Card, Model
from streams.hypotension.default.model import Additive, AdditiveModel
from streams.hypotension.paper.model import Voting, VotingModel

_decode = msgspec.json.Decoder(Additive | Voting).decode


def load(card: Card, parameters: bytes | msgspec.Raw) -> Model:
    """Raises `ValueError` if the parameters are not those of a sound model."""
    decoded = _decode(parameters)
    if isinstance(decoded, Additive):
        return AdditiveModel(card, decoded)
    return VotingModel(card, decoded)
