"""The few parts of FHIR R4's resources that are read. All else in them is passed over."""

from typing import Any

from msgspec import Struct


class Element(Struct, rename="camel", frozen=True):
    pass


class Coding(Element, frozen=True):
    system: str = ""
    code: str = ""
    display: str = ""


class CodeableConcept(Element, frozen=True):
    coding: tuple[Coding, ...] = ()
    text: str = ""

    @property
    def words(self) -> str:
        return " ".join([self.text, *(coding.display for coding in self.coding)])


class Assigner(Element, frozen=True):
    display: str = ""


class Identifier(Element, frozen=True):
    value: str = ""
    system: str = ""
    use: str = ""
    type: CodeableConcept = CodeableConcept()
    assigner: Assigner = Assigner()


class Reference(Element, frozen=True):
    reference: str = ""
    type: str = ""
    identifier: Identifier | None = None


class Quantity(Element, frozen=True):
    value: float | str | None = None
    comparator: str = ""
    unit: str = ""
    system: str = ""
    code: str = ""


class Range(Element, frozen=True):
    low: Quantity = Quantity()
    high: Quantity = Quantity()
    text: str = ""
    type: CodeableConcept = CodeableConcept()


class Period(Element, frozen=True):
    start: str = ""
    end: str = ""


class Meta(Element, frozen=True):
    last_updated: str = ""
    security: tuple[Coding, ...] = ()


class Component(Element, frozen=True):
    code: CodeableConcept = CodeableConcept()
    value_quantity: Quantity | None = None
    value_integer: int | None = None
    value_string: str = ""
    interpretation: tuple[CodeableConcept, ...] = ()
    reference_range: tuple[Range, ...] = ()


class Resource(Component, frozen=True):
    """An Observation or a DiagnosticReport."""

    meta: Meta = Meta()
    status: str = ""
    category: tuple[CodeableConcept, ...] = ()
    subject: Reference | None = None
    device: Reference | None = None
    effective_date_time: str = ""
    effective_instant: str = ""
    effective_period: Period = Period()
    issued: str = ""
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
    id: str = ""
    identifier: tuple[Identifier, ...] = ()


class Entry(Element, frozen=True):
    full_url: str = ""
    resource: dict[str, Any] | None = None


class Container(Element, frozen=True):
    """Any resource, as a holder of others."""

    resource_type: str = ""
    id: str = ""
    meta: Meta = Meta()
    timestamp: str = ""
    entry: tuple[Entry, ...] = ()
    contained: tuple[dict[str, Any], ...] = ()
