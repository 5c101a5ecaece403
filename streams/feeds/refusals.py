"""Why a message, or a part of one, gives no event. These names are safe as metric labels."""

from typing import NamedTuple

MAX_BYTES = 4 * 1024 * 1024
MAX_SEGMENTS = 10_000
MAX_NESTING = 64
MAX_NAME = 256

# Something that should have been an event was not.
CAUSES = {
    "too_large": "The message is past a limit of size, segments or nesting.",
    "unknown_format": "It is neither HL7 v2 nor JSON that holds HL7 v2 or FHIR.",
    "malformed": "Its header, JSON or FHIR structure is broken.",
    "bad_encoding": "An identifier or bed is not text in the message's character set.",
    "no_timezone": "A time has no zone, and `timezone` is not set.",
    "bad_time": "A time is missing, unreadable, or gives no minute.",
    "ahead": "A time is more than `ahead_minutes` past the record's Kafka timestamp.",
    "no_patient": "There is no usable patient identifier, and no bed.",
    "unknown_bed": "Only a bed is named, and its occupant at that time is not known.",
    "bad_value": "A value that should be one number is not.",
    "unknown_unit": "A pressure or a mapped lab has no unit, or one that is not known for it.",
    "bad_code": "An observation or alarm has no code, or one too long for a name.",
}

# Nothing is wrong, and there is nothing to score.
SKIPS = {
    "test_message": "It is marked as training, debugging or test data.",
    "other_type": "It is a kind of message or resource that carries nothing scored.",
    "heartbeat": "It is an alarm system's watchdog.",
    "not_patient_data": "The device marks the value as demo, test, calibration or invalid.",
    "no_value": "A result is pending, absent or only text.",
    "not_used": "It has no mean arterial pressure, alarm or lab result.",
    "ignored_code": "The code is in `ignored_codes`.",
    "repeat": "It repeats a message, movement, alarm or cuff reading, or a recent sign of life.",
    "alarm_phase": "It continues or ends an alarm.",
    "other_visit": "It is about a visit that is not the patient's present stay.",
}


class Refusal(NamedTuple):
    """A cause from `CAUSES`, and a detail that holds nothing about the patient."""

    cause: str
    detail: str


class RefusedError(Exception):
    """Raised where a fault is found; caught around the smallest part that it spoils."""

    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(detail)
        self.refusal = Refusal(cause, detail)
