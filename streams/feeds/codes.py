"""What a code means: by the site's tables first, then by the built-in ones."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from streams.events import Source
from streams.feeds import nomenclature as terms
from streams.feeds.lab_tests import LAB_TESTS
from streams.feeds.site import Site

Kind = Literal[
    "systolic",
    "diastolic",
    "mean",
    "vital",
    "device",
    "charted",
    "lab",
    "alarm",
    "ignored",
    "unknown",
]
PRESSURE_PARTS: tuple[Kind, ...] = ("systolic", "diastolic", "mean")

_SYSTEMS = {
    **dict.fromkeys(("mdc", "mdil", "urn:iso:std:iso:11073:10101"), "MDC"),
    "2.16.840.1.113883.6.24": "MDC",
    **dict.fromkeys(("ln", "loinc", "http://loinc.org", "2.16.840.1.113883.6.1"), "LN"),
    **dict.fromkeys(("sct", "snm", "snomed-ct", "http://snomed.info/sct"), "SCT"),
}
_MDIL = re.compile(r"([0-9a-fA-F]{4})-([0-9a-fA-F]{4})")
_LOINC = re.compile(r"\d{1,6}-\d", re.ASCII)
_LAB_CODES = frozenset(code for test in LAB_TESTS.values() for code in test.loinc.split())
_ELSEWHERE = re.compile(
    r"pulm|atri[au]|venous|wedge|crani|ventric|airway|\b(pap?|cvp|icp)\b", re.IGNORECASE
)
_CUFF = re.compile(r"ni?bp|cuff|non-?inv|oscillom|auscult", re.IGNORECASE)


class Coding(NamedTuple):
    code: str
    text: str
    system: str


class Concept(Struct, frozen=True):
    """`name` is the product's, or else `key`: the code as a site's tables would give it."""

    kind: Kind
    name: str
    key: str
    text: str = ""
    source: Source | None = None
    family: str = ""


def mdc_number(code: str) -> int | None:
    """The MDC code for Philips's `partition-term` in hexadecimal."""
    match = _MDIL.fullmatch(code)
    return int(match[1] + match[2], 16) if match else None


def names_another_vessel(text: str) -> bool:
    return bool(text) and _ELSEWHERE.search(text) is not None


def names_a_cuff(text: str) -> bool:
    return _CUFF.search(text) is not None


def key_of(coding: Coding) -> str:
    """`SYSTEM:code` for a standard code, and the bare code for a local one."""
    code, text, named = coding
    system = _SYSTEMS.get(named.lower().removeprefix("urn:oid:"))
    if not named:
        if text.startswith("MDC") or mdc_number(code):
            system = "MDC"
        elif _LOINC.fullmatch(code):
            system = "LN"
    elif system is None and not named.startswith("99") and named != "L":
        # An unescaped `^` in a LOINC name pushes the system out of its place.
        system = "LN" if code in _LAB_CODES else None
    if system == "MDC" and code in ("", "0"):  # a term that has no number yet
        return text and f"MDC:{text}"
    if system is None or not code:
        return code
    return f"MDC:{mdc_number(code) or code}" if system == "MDC" else f"{system}:{code}"


def pressure_name(kind: str, source: str | None) -> str:
    part = {"systolic": "SYS", "diastolic": "DIA", "mean": "MEAN"}[kind]
    return f"{'NIBP' if source == 'cuff' else 'BP'}_{part}"


def _built_in() -> Iterable[Concept]:
    for family, (source, *parts) in terms.PRESSURES.items():
        for kind, keys in zip(PRESSURE_PARTS, parts, strict=True):
            for key in keys.split():
                yield Concept(kind, pressure_name(kind, source), key, source=source, family=family)
    for name, keys in terms.VITALS.items():
        yield from (Concept("vital", name, key) for key in keys.split())
    yield from (Concept("charted", key, key) for key in terms.CHARTED)
    for name, events in terms.EVENTS.items():
        for number, reference in events:
            yield Concept("alarm", name, f"MDC:{number}")
            yield Concept("alarm", name, f"MDC_EVT_{reference}")
    for name, test in LAB_TESTS.items():
        yield Concept("lab", name, name)
        yield from (Concept("lab", name, f"LN:{code}") for code in test.loinc.split())


def _own(site: Site) -> Iterable[Concept]:
    for key, meaning in site.pressure_codes.items():
        source: Source = "cuff" if meaning.startswith("cuff") else "arterial"
        kind = next(kind for kind in PRESSURE_PARTS if meaning.endswith(kind))
        yield Concept(kind, pressure_name(kind, source), key, source=source, family=source)
    yield from (Concept("vital", name, key) for key, name in site.vital_codes.items())
    yield from (Concept("alarm", name, key) for key, name in site.alarm_codes.items())
    yield from (Concept("lab", _test_named(name), key) for key, name in site.lab_codes.items())
    yield from (Concept("ignored", key, key) for key in site.ignored_codes)


def _test_named(name: str) -> str:
    return name.lower() if name.lower() in LAB_TESTS else name


BUILT_IN = {concept.key: concept for concept in _built_in()}


class Codebook:
    """Gives the meaning of an observation's codes."""

    def __init__(self, site: Site) -> None:
        self.own = {concept.key: concept for concept in _own(site)}
        self.meaning = lru_cache(maxsize=4096)(self._meaning)

    def _meaning(self, codings: tuple[Coding, ...]) -> Concept:
        keyed = [(key, coding) for coding in codings if (key := key_of(coding))]
        if not keyed:
            text = next((coding.text for coding in codings if coding.text), "")
            keyed = [(text, Coding(text, "", ""))]
        for key, (code, _, system) in keyed:
            own = self.own.get(f"{system}:{code}") or self.own.get(key) or self.own.get(code)
            if own is not None:
                return own

        known = [concept for key, coding in keyed if (concept := _look_up(key, coding))]
        elsewhere = any(
            key in terms.OTHER_PRESSURES or names_another_vessel(coding.text)
            for key, coding in keyed
        )
        # A code that gives no method yields to one that does, or that names another vessel.
        for concept in sorted(known, key=lambda concept: concept.family == "unstated"):
            if concept.family != "unstated":
                return concept
            if not elsewhere:
                cuff = any(names_a_cuff(coding.text) for _, coding in keyed)
                return _by_cuff(concept) if cuff else concept
        key, coding = min(keyed, key=lambda pair: not pair[0].startswith(("LN:", "MDC:")))
        device = known or any(k.startswith("MDC:") or k in terms.OTHER_PRESSURES for k, _ in keyed)
        return Concept("device" if device else "unknown", key, key, coding.text)


def _by_cuff(pressure: Concept) -> Concept:
    return replace(pressure, name=pressure_name(pressure.kind, "cuff"), source="cuff")


def _look_up(key: str, coding: Coding) -> Concept | None:
    by_reference = BUILT_IN.get(coding.text) if coding.text.startswith("MDC_EVT_") else None
    return by_reference or BUILT_IN.get(key) or BUILT_IN.get(key.upper())
