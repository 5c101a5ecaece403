"""MessagePack for anything that holds a `Patient`, arrays included."""

from array import array
from typing import Any, TypeVar

import msgspec
import numpy as np

# Raise this, and add a migration and a stored sample, whenever `Patient` or a part of it changes.
STATE_FORMAT = 1

Stored = TypeVar("Stored")


def _encode_array(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, array):
        return value.tobytes()
    raise NotImplementedError(type(value))


def _decode_array(kind: type, stored: Any) -> object:
    if kind is np.ndarray:
        dtype, shape, content = stored
        return np.frombuffer(content, dtype).reshape(shape).copy()
    if kind is array:
        return array("d", stored)
    raise NotImplementedError(kind)


encode_state = msgspec.msgpack.Encoder(enc_hook=_encode_array).encode


def state_decoder(kind: type[Stored]) -> msgspec.msgpack.Decoder[Stored]:
    return msgspec.msgpack.Decoder(kind, dec_hook=_decode_array)
