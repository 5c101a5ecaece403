"""Which partition a patient belongs to."""

from functools import lru_cache

from aiokafka.partitioner import murmur2


@lru_cache(maxsize=200_000)
def partition_of(patient_id: str, partitions: int) -> int:
    """Where Java's default partitioner, and librdkafka's `murmur2_random`, put this key."""
    return int(murmur2(patient_id.encode()) & 0x7FFFFFFF) % partitions
