"""What a site says about its own HL7 and FHIR feeds."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from streams.events import Name, Source

PressureMeaning = Literal[
    "arterial_mean",
    "arterial_systolic",
    "arterial_diastolic",
    "cuff_mean",
    "cuff_systolic",
    "cuff_diastolic",
]


class Site(Struct, frozen=True):
    """HL7 and FHIR feeds."""

    timezone: Annotated[
        str | None,
        Meta(description="The zone of times without one, such as `Europe/Paris`. Unset: refused."),
    ] = None
    charset: Annotated[
        str, Meta(description="The character set of HL7 messages that name none in MSH-18.")
    ] = "utf-8"
    identifier_type: Annotated[
        str | None,
        Meta(description="Take only patient identifiers of this type. Unset: `MR` is preferred."),
    ] = None
    identifier_authority: Annotated[
        str | None,
        Meta(description="Take only patient identifiers from this authority or FHIR system."),
    ] = None
    accept_test_messages: Annotated[
        bool, Meta(description="Read messages marked as training or debugging, as in staging.")
    ] = False
    census: Annotated[
        str | None, Meta(description="A CSV file of who is already in bed at the first start.")
    ] = None
    bed_aliases: Annotated[
        dict[str, str],
        Meta(description="A monitor's `unit^room^bed`, and what admissions call that bed."),
    ] = {}
    unstated_source: Annotated[
        Source, Meta(description="The source of a mean pressure whose message does not say.")
    ] = "arterial"
    pressure_codes: Annotated[
        dict[str, PressureMeaning], Meta(description="The site's codes for pressures.")
    ] = {}
    vital_codes: Annotated[
        dict[str, Name],
        Meta(description="The site's codes for other device readings, and names such as `HR`."),
    ] = {}
    alarm_codes: Annotated[
        dict[str, Name], Meta(description="The site's alarm codes, and names such as `VTACH`.")
    ] = {}
    lab_codes: Annotated[
        dict[str, Name], Meta(description="The site's lab codes, and names such as `lactate`.")
    ] = {}
    ignored_codes: Annotated[
        tuple[str, ...], Meta(description="Codes of observations and alarms to pass over.")
    ] = ()
    unit_spellings: Annotated[
        dict[str, str], Meta(description="The site's spellings of units, and the usual ones.")
    ] = {}
    missing_units: Annotated[
        dict[str, str],
        Meta(description="A test's name, or `map`, and its unit where a message gives none."),
    ] = {}
