"""The few parts of FHIR R4's resources that are read. All else in them is passed over."""

from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Struct

# Many observations can share one of these, so a huge one would be slow many times over.
_Item = TypeVar("_Item")
Few = Annotated[tuple[_Item, ...], msgspec.Meta(max_length=32)]
Text = Annotated[str, msgspec.Meta(max_length=2048)]


class Element(Struct, rename="camel", frozen=True):
    pass


class Coding(Element, frozen=True):
    system: Text = ""
    code: Text = ""
    display: Text = ""


class CodeableConcept(Element, frozen=True):
    coding: Few[Coding] = ()
    text: str = ""

    @property
    def words(self) -> str:
        return " ".join(text[:128] for text in (self.text, *(c.display for c in self.coding)))


class Assigner(Element, frozen=True):
    display: Text = ""


class Identifier(Element, frozen=True):
    value: Text = ""
    system: Text = ""
    use: Text = ""
    type: CodeableConcept = CodeableConcept()
    assigner: Assigner = Assigner()


class Reference(Element, frozen=True):
    reference: Text = ""
    type: Text = ""
    display: str = ""
    identifier: Identifier | None = None


class Quantity(Element, frozen=True):
    value: float | Text | None = None
    comparator: Text = ""
    unit: Text = ""
    system: Text = ""
    code: Text = ""


class Range(Element, frozen=True):
    low: Quantity = Quantity()
    high: Quantity = Quantity()
    text: str = ""
    type: CodeableConcept = CodeableConcept()


class Period(Element, frozen=True):
    start: Text = ""
    end: Text = ""


class Meta(Element, frozen=True):
    last_updated: Text = ""
    security: Few[Coding] = ()


class Component(Element, frozen=True):
    code: CodeableConcept = CodeableConcept()
    value_quantity: Quantity | None = None
    value_integer: int | None = None
    value_string: str = ""
    interpretation: Few[CodeableConcept] = ()
    reference_range: Few[Range] = ()


class Resource(Component, frozen=True):
    """An Observation or a DiagnosticReport."""

    meta: Meta = Meta()
    status: Text = ""
    category: Few[CodeableConcept] = ()
    subject: Reference | None = None
    device: Reference | None = None
    effective_date_time: Text = ""
    effective_instant: Text = ""
    effective_period: Period = Period()
    issued: Text = ""
    method: CodeableConcept = CodeableConcept()
    body_site: CodeableConcept = CodeableConcept()
    component: tuple[Component, ...] = ()
    result: tuple[Reference, ...] = ()
    has_member: tuple[Reference, ...] = ()

    @property
    def effective(self) -> str:
        period = self.effective_period
        return self.effective_date_time or self.effective_instant or period.start or period.end


class Patient(Element, frozen=True):
    id: Text = ""
    identifier: Few[Identifier] = ()
    birth_date: Text = ""


class Entry(Element, frozen=True):
    full_url: Text = ""
    resource: dict[str, Any] | None = None


class Container(Element, frozen=True):
    """Any resource, as a holder of others."""

    resource_type: Text = ""
    id: Text = ""
    meta: Meta = Meta()
    timestamp: Text = ""
    entry: tuple[Entry, ...] = ()
    contained: tuple[dict[str, Any], ...] = ()
