"""What every Python peer shares: its settings, the engine, and the form of its input."""

import gc
import os

import msgspec

from streams.engine.codec import state_decoder
from streams.engine.engine import Engine
from streams.engine.outputs import Outputs
from streams.engine.patient import Patient
from streams.events import Alarm, Event, Lab, Pressure, Stay
from streams.models import load_models

BROKER = os.environ.get("ICU_STREAMS_BROKER", "")
PREFIX = os.environ.get("ICU_STREAMS_TOPIC_PREFIX", "")
INPUT, SCORES, ALERTS = (f"{PREFIX}.{name}" for name in ("map", "scores", "alerts"))
CHECKPOINT_SECONDS = 5
PRODUCER = {"linger.ms": "50", "compression.type": "zstd", "partitioner": "murmur2_random"}
CONSUMER = {"fetch.queue.backoff.ms": "10"}

_KINDS = (Pressure, Alarm, Lab, Stay)
_DECODERS = [msgspec.json.Decoder(kind).decode for kind in _KINDS]
decode_patient = state_decoder(Patient).decode


def tagged(event: Event, scores: int) -> bytes:
    """The JSON behind two bytes: its kind, and how many outputs the Java peer must publish."""
    return bytes([_KINDS.index(type(event)), scores]) + msgspec.json.encode(event)


def decode(value: bytes) -> Event:
    return _DECODERS[value[0]](value[2:])


def new_engine() -> Engine:
    """With the garbage collector set as the product sets it."""
    engine = Engine(load_models("example"))
    gc.freeze()
    gc.set_threshold(1_000_000)
    return engine


def published(out: Outputs) -> list[tuple[str, str, bytes]]:
    """The topic, key and value of each output."""
    pairs = ((ALERTS, out.alerts), (SCORES, out.scores))
    return [(topic, o.patient_id, msgspec.json.encode(o)) for topic, all_ in pairs for o in all_]
