"""Make aiokafka keep one zstd context. Its own codec builds one a batch, at 7 µs each."""

from aiokafka.record._crecords import default_records
from zstandard import ZstdDecompressor


def reuse_zstd_context() -> None:
    """A context is not thread-safe. Only the worker's main thread parses records."""
    context = ZstdDecompressor()

    def decompress(payload: bytes) -> bytes:
        # As a stream, because Java's producer does not state a frame's size.
        return context.decompressobj(read_across_frames=True).decompress(payload)

    default_records.zstd_decode = decompress
