"""The resources in a FHIR document, and the references between them."""

import re
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from streams.feeds import fhir_types as fhir
from streams.feeds.refusals import MAX_SEGMENTS, Refusal, RefusedError

Shape = TypeVar("Shape")
_TYPE_NAME = re.compile(r"[A-Z][a-z][A-Za-z]+")


class Node(Struct, eq=False):
    """A resource, with what it takes from the Bundle or resource that holds it."""

    type: str
    json: dict[str, Any]
    position: int
    sent: str
    test: bool
    local: dict[str, "Node"]  # by `#id`


class Document:
    """Every resource in a Bundle, nested or contained, in the order written."""

    def __init__(self, root: dict[str, Any], refusals: list[Refusal]) -> None:
        self.nodes: list[Node] = []
        self._named: dict[str, Node] = {}
        self._refusals = refusals
        self._add(root, "", Node("", {}, 0, "", False, {}), contained=False)

    def of_type(self, *types: str) -> Iterator[Node]:
        return (node for node in self.nodes if node.type in types)

    def resolve(self, reference: str, origin: Node) -> Node | None:
        if reference.startswith("#"):
            return origin.local.get(reference)
        return self._named.get(reference) or self._named.get(type_and_id(reference))

    def _add(self, json: dict[str, Any], url: str, parent: Node, contained: bool) -> None:
        if len(self.nodes) >= MAX_SEGMENTS:
            raise RefusedError("too_large", f"more than {MAX_SEGMENTS:,} resources")
        try:
            holder = shaped(json, fhir.Container)
        except RefusedError as error:
            self._refusals.append(error.refusal)
            return
        if not _TYPE_NAME.fullmatch(holder.resource_type):
            self._refusals.append(Refusal("malformed", "a `resourceType` is missing or misspelled"))
            return
        test = parent.test or any(label.code == "HTEST" for label in holder.meta.security)
        sent = holder.timestamp or parent.sent or holder.meta.last_updated
        local = parent.local if contained else {}
        node = Node(holder.resource_type, json, len(self.nodes) + 1, sent, test, local)
        self.nodes.append(node)
        if contained:
            local[f"#{holder.id.removeprefix('#')}"] = node
        else:
            self._named |= dict.fromkeys((url, f"{node.type}/{holder.id}"), node)
            self._named.pop("", None)
        for inner in holder.contained:
            self._add(inner, "", node, contained=True)
        for entry in holder.entry if node.type == "Bundle" else ():
            if entry.resource is not None:
                self._add(entry.resource, entry.full_url, node, contained=False)


def type_and_id(reference: str) -> str:
    """`Patient/7` from any form of a reference to it."""
    return "/".join(reference.partition("/_history/")[0].split("/")[-2:])


def shaped(json: dict[str, Any], shape: type[Shape]) -> Shape:
    try:
        return msgspec.convert(json, shape)
    except msgspec.ValidationError as error:  # it names types and paths, never values
        raise RefusedError("malformed", f"not FHIR R4: {error}") from None
