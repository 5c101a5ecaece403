"""FHIR R4 Observations, alone or in Bundles and DiagnosticReports, as panels."""

from functools import partial
from typing import Any
from urllib.parse import unquote

from streams.events import LAB_STATUSES
from streams.feeds import fhir_types as fhir
from streams.feeds import values
from streams.feeds.codes import Codebook, Coding, key_of, names_a_cuff, names_another_vessel
from streams.feeds.fhir_bundles import Document, Node, shaped, type_and_id
from streams.feeds.identifiers import Identifier, choose_identifier
from streams.feeds.message import NOWHERE, Message, Place
from streams.feeds.nomenclature import OTHER_PRESSURES, SYSTEMIC_PANELS
from streams.feeds.observations import UNSCORED, UNUSED, Interpreter
from streams.feeds.panels import Observation, Panel
from streams.feeds.refusals import MAX_SEGMENTS, Refusal, RefusedError
from streams.feeds.site import Site
from streams.feeds.times import Clock
from streams.feeds.units import plain

_NO_PARENT = fhir.Resource()
_NOT_LABS = frozenset({"social-history", "survey", "exam", "imaging", "procedure", "activity"})
_STANDARD = ("LN:", "MDC:", "SCT:")
_LONGEST = 512


class FhirReader:
    def __init__(self, site: Site, codebook: Codebook, interpreter: Interpreter) -> None:
        self._site, self._codebook, self._interpreter = site, codebook, interpreter

    def read(self, root: dict[str, Any], clock: Clock, message: Message) -> None:
        document = Document(root, message.refusals)
        resources: dict[Node, fhir.Resource] = {}
        for node in document.of_type("Observation", "DiagnosticReport"):
            try:
                resources[node] = shaped(node.json, fhir.Resource)
            except RefusedError as error:
                cause, detail = error.refusal
                message.refusals.append(Refusal(cause, f"resource {node.position}: {detail}"))
        if sum(len(resource.component) for resource in resources.values()) > MAX_SEGMENTS:
            raise RefusedError("too_large", f"more than {MAX_SEGMENTS:,} components")
        if not resources:
            message.skipped.append("other_type")

        parents = {
            member: node
            for node, resource in resources.items()
            for reference in resource.result + resource.has_member
            if (member := document.resolve(reference.reference, node))
        }
        patients: dict[Node, str | None] = {}
        for node, resource in resources.items():
            if node.test and not self._site.accept_test_messages:
                message.skipped.append("test_message")
            elif node.type == "Observation":
                above = parents.get(node, node)
                parent = _NO_PARENT if above is node else resources[above]
                owner = node if resource.subject else above
                subject = partial(
                    self._subject, resources[owner], owner, document, patients, message.births
                )
                panel = Panel(
                    subject,
                    clock,
                    "resource",
                    "effective",
                    observed=((parent.effective, "the report's effective"),),
                    sent=((resource.issued, "issued"), (node.sent, "the Bundle's timestamp")),
                    issued=((resource.issued or parent.issued, "issued"),),
                )
                self._read_observation(resource, parent, node.position, panel, message)

    def _read_observation(
        self, own: fhir.Resource, parent: fhir.Resource, at: int, panel: Panel, message: Message
    ) -> None:
        status = own.status
        if LAB_STATUSES.get(parent.status) == "withdrawn":
            status = parent.status
        method = f"{own.method.words} {own.body_site.words}"[:_LONGEST]
        rows = [self._row(part, own, at, status, method) for part in (own, *own.component)]
        categories = {coding.code for concept in own.category for coding in concept.coding}
        if categories & _NOT_LABS:
            rows = [row for row in rows if row.concept.kind != "unknown"]
        panel.from_device = "laboratory" not in categories and (
            "vital-signs" in categories
            or any(row.concept.kind not in ("lab", "unknown") for row in rows)
        )
        panel.shows_life = panel.from_device and own.device is not None

        whole = own if own.component else parent
        keys = [key_of(coding) for coding in _codings(whole.code)]
        sites = [key_of(coding) for coding in _codings(own.body_site)]
        standard = [key for key in keys if key.startswith(_STANDARD)] if whole is own else []
        panel.source = next(filter(None, map(SYSTEMIC_PANELS.get, keys)), None)
        device = own.device.display[:_LONGEST] if own.device else ""
        if panel.source is None and names_a_cuff(f"{whole.code.words} {device}"):
            panel.source = "cuff"
        panel.elsewhere = (
            not OTHER_PRESSURES.isdisjoint(keys + sites)
            or names_another_vessel(whole.code.words)
            or (bool(standard) and SYSTEMIC_PANELS.keys().isdisjoint(standard))
        )
        if own.component or own.has_member:  # a panel's own code needs no value
            rows = [row for row in rows if row.value or row.concept.kind != "unknown"]
        scored = [row for row in rows if row.concept.kind not in UNSCORED | UNUSED]
        others = [row for row in rows if row.concept.kind in UNSCORED]
        self._interpreter.read(panel, scored, others, message)

    def _row(
        self, part: fhir.Component, own: fhir.Resource, at: int, status: str, method: str
    ) -> Observation:
        quantity, units = part.value_quantity or fhir.Quantity(), []
        if quantity.value is not None:
            value = f"{quantity.comparator}{quantity.value}"
            ucum = quantity.system in ("", "http://unitsofmeasure.org")
            units = [quantity.code, quantity.unit] if ucum else [quantity.unit, quantity.code]
        else:
            value = part.value_string if part.value_integer is None else str(part.value_integer)
        marks = [coding for concept in part.interpretation for coding in concept.coding]
        return Observation(
            self._codebook.meaning(_codings(part.code)),
            at,
            value.strip()[:_LONGEST],
            tuple(filter(None, units)),
            tuple(coding.code.upper() for coding in (*marks, *own.meta.security)),
            status,
            own.effective,
            part.value_quantity is not None,
            _bounds(part),
            method=f"{method} {part.code.text[:_LONGEST]}",
        )

    def _subject(
        self,
        resource: fhir.Resource,
        origin: Node,
        document: Document,
        patients: dict[Node, str | None],
        births: dict[str, str],
    ) -> tuple[str, Place]:
        """An identifier on the reference or on the Patient it leads to; else the Patient's id."""
        subject = resource.subject or fhir.Reference()
        target = document.resolve(subject.reference, origin)
        kind, _, logical_id = type_and_id(subject.reference).partition("/")
        conditional = subject.reference.partition("Patient?identifier=")[2]
        chosen = None
        if target is not None and target.type == "Patient":
            if target not in patients:
                patients[target] = None  # stays so if the Patient is refused
                patient = shaped(target.json, fhir.Patient)
                fallback = () if subject.reference[0] == "#" else (fhir.Identifier(patient.id),)
                patients[target] = chosen = self._choose(patient.identifier or fallback)
                if chosen and patient.birth_date:
                    births[chosen] = patient.birth_date
            chosen = patients[target]
        elif conditional:
            system, _, value = unquote(conditional.partition("&")[0]).rpartition("|")
            chosen = self._choose((fhir.Identifier(value, system),))
        elif (subject.type or kind or "Patient") == "Patient" or kind.startswith("urn:"):
            chosen = self._choose((subject.identifier or fhir.Identifier(logical_id),))
        if chosen is None:
            raise RefusedError("no_patient", "its subject is not a patient with an identifier")
        return chosen, NOWHERE

    def _choose(self, identifiers: tuple[fhir.Identifier, ...]) -> str | None:
        current = [
            Identifier(
                one.value.strip(),
                _type_of(one),
                tuple(
                    filter(
                        None,
                        (one.system, one.system.removeprefix("urn:oid:"), one.assigner.display),
                    )
                ),
            )
            for one in identifiers
            if one.use != "old"
        ]
        return choose_identifier(current, self._site)


def _type_of(identifier: fhir.Identifier) -> str:
    """HL7's code for it, which may come after the sender's own."""
    codings = sorted(identifier.type.coding, key=lambda one: not one.system.endswith("0203"))
    return codings[0].code if codings else identifier.type.text


def _codings(concept: fhir.CodeableConcept) -> tuple[Coding, ...]:
    found = [(one.code, one.display or concept.text, one.system) for one in concept.coding]
    return tuple(
        Coding(*(text[:_LONGEST].strip() for text in coding))
        for coding in found or [("", concept.text, "")]
    )


def _units(quantity: fhir.Quantity) -> set[str]:
    return {plain(unit) for unit in (quantity.code, quantity.unit) if unit}


def _bounds(part: fhir.Component) -> values.Range:
    """The normal range, where there is just one, and in the value's own unit."""
    normal = [
        one
        for one in part.reference_range
        if all(coding.code == "normal" for coding in one.type.coding)
    ]
    if len(normal) != 1:
        return values.NO_RANGE
    ends = normal[0].low, normal[0].high
    own = _units(part.value_quantity or fhir.Quantity())
    if own and any(units and units.isdisjoint(own) for units in map(_units, ends)):
        return values.NO_RANGE
    low, high = (values.quantity(str(end.value)) for end in ends)
    if low is None and high is None:
        return values.reference_range(normal[0].text[:_LONGEST])
    return low[1] if low else None, high[1] if high else None
