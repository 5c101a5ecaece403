"""The parts of an HL7 message that all kinds share: its codes, its patient and its place."""

from functools import lru_cache

from streams.feeds import hl7
from streams.feeds.codes import Codebook, Coding, Concept
from streams.feeds.identifiers import Identifier, checked, choose_identifier
from streams.feeds.message import NOWHERE, Place
from streams.feeds.refusals import MAX_NAME, Refusal, RefusedError
from streams.feeds.site import Site

Fields = list[str]

_MOST_IDENTIFIERS = 32


class Vocabulary:
    """Reads the fields that a feed repeats in every message, once each."""

    def __init__(self, site: Site, codebook: Codebook) -> None:
        self._site, self._codebook = site, codebook
        self._concept = lru_cache(maxsize=4096)(self._read_concept)
        self._identifier = lru_cache(maxsize=16_384)(self._read_identifier)

    def concept(self, field: str) -> Concept:
        return self._concept(field[: hl7.LONGEST_FIELD])

    def identifier(self, field: str) -> str | None:
        if len(field) > hl7.LONGEST_FIELD or field.count("~") >= _MOST_IDENTIFIERS:
            raise RefusedError("too_large", "the list of patient identifiers is too long")
        chosen = self._identifier(field)
        if isinstance(chosen, Refusal):
            raise RefusedError(*chosen)
        return chosen

    def patient_id(self, pid: Fields) -> str | None:
        """From PID-3, or from PID-2, where versions before 2.3 may have it."""
        return self.identifier(pid[3] or pid[2])

    def subject(self, pid: Fields, pv1: Fields) -> tuple[str, Place]:
        """The patient's id, or an empty one and the bed."""
        patient_id = self.patient_id(pid)
        if patient_id is not None:
            return patient_id, NOWHERE
        bed = place(pv1[3])
        if not bed.label:
            raise RefusedError("no_patient", "no identifier to take in PID-3, and no bed in PV1-3")
        return "", bed

    def _read_concept(self, field: str) -> Concept:
        return self._codebook.meaning(codings(field))

    def _read_identifier(self, field: str) -> str | Refusal | None:
        """A refusal is returned, so that it is cached too."""
        identifiers = []
        for repeat in field.split("~"):
            parts = hl7.components(repeat)
            issuer = [*repeat.split("^"), "", "", ""][3].split("&")[:2]
            authority = tuple(name for part in issuer if (name := hl7.text(part)))
            identifiers.append(Identifier(parts[0], parts[4], authority))
        try:
            return choose_identifier(identifiers, self._site)
        except RefusedError as error:
            return error.refusal


def codings(field: str) -> tuple[Coding, ...]:
    """A coded field's code and its alternate."""
    parts = hl7.components(field)
    return Coding(*parts[:3]), Coding(*parts[3:6])


def place(field: str) -> Place:
    return _place(field[: hl7.LONGEST_FIELD])


@lru_cache(maxsize=16_384)
def _place(field: str) -> Place:
    unit, room, bed, facility = (part.strip() for part in hl7.components(field)[:4])
    inner = field.split("^")[2].split("&") if field.startswith("^^") else []
    if len(inner) > 3 or (len(inner) == 2 and inner[1]):
        # HL7 allows one part or three. These are a monitor's unit and bed: beds share the first.
        unit, bed = hl7.first(inner[0]), hl7.first(inner[1])
    found = Place(checked(unit, "the unit"), room, bed, facility[:MAX_NAME])
    checked(found.label, "the bed")
    return found
