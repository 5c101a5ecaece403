"""A site's HL7 and FHIR feeds."""

from msgspec import Struct


class Site(Struct, frozen=True):
    """A site's HL7 and FHIR feeds."""
