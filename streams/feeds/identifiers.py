"""Which of a patient's identifiers is theirs in the topics."""

import re
from typing import NamedTuple

from streams.feeds.refusals import MAX_NAME, RefusedError
from streams.feeds.site import Site

_PREFERRED = ({"MR", "MRN"}, {"PI", "PT"}, {""})
# Social security, driving licence and passport numbers do not belong in a topic's keys.
_NEVER_BY_DEFAULT = {"SS", "SSN", "SB", "DL", "PPN"}
_SOCIAL_SECURITY = {"SS", "SSN", "SSA", "2.16.840.1.113883.4.1", "HTTP://HL7.ORG/FHIR/SID/US-SSN"}
# What a monitor sends until it is told its patient. Taken as an id, it would pool all such beds.
_PLACEHOLDER = re.compile(
    r"[\s.?*_-]*|0{7,}|9{7,}|unk(nown)?|none|null|undefined|n/a|no.?id|not.?admitted", re.IGNORECASE
)


class Identifier(NamedTuple):
    """`authority` holds each name given for the issuer: a namespace, an OID or a FHIR system."""

    value: str
    type: str = ""
    authority: tuple[str, ...] = ()


def choose_identifier(identifiers: list[Identifier], site: Site) -> str | None:
    """The site's kind of identifier, or by default the medical record number."""
    given = [one for one in identifiers if not _PLACEHOLDER.fullmatch(one.value)]
    if len(given) == 1 and not given[0].type and not given[0].authority:
        return checked(given[0].value, "the patient identifier")
    if site.identifier_authority:
        wanted = site.identifier_authority.casefold()
        given = [one for one in given if wanted in map(str.casefold, one.authority)]
    if site.identifier_type:
        given = [one for one in given if _has_type(one, {site.identifier_type.upper()})]
    elif not site.identifier_authority:
        given = [one for one in given if not _is_private(one)]
    for types in _PREFERRED if len(given) > 1 else ():
        if preferred := [one for one in given if _has_type(one, types)]:
            given = preferred[:1]
            break
    if len(given) == 1 or (given and site.identifier_type):
        return checked(given[0].value, "the patient identifier")
    return None


def checked(name: str, what: str) -> str:
    """Two names that were mangled alike would be one patient, or one bed."""
    if "\ufffd" in name:
        raise RefusedError("bad_encoding", f"{what} is not in the character set: set `charset`")
    if len(name) > MAX_NAME:
        raise RefusedError("too_large", f"{what} is longer than {MAX_NAME} characters")
    return name


def _is_private(identifier: Identifier) -> bool:
    if identifier.type:
        return identifier.type.upper() in _NEVER_BY_DEFAULT
    return not _SOCIAL_SECURITY.isdisjoint(map(str.upper, identifier.authority))


def _has_type(identifier: Identifier, types: set[str]) -> bool:
    """Many senders put the type one component early, where the authority belongs."""
    if identifier.type:
        return identifier.type.upper() in types
    return "" in types or any(name.upper() in types for name in identifier.authority)
