"""Each topic's JSON Schema, and the AsyncAPI document of them all."""

from importlib.metadata import version
from typing import Any, NamedTuple

import msgspec

from streams.events import Alarm, Alert, Lab, Pressure, Score, Stay
from streams.kafka.records import EPOCH_HEADER, STALE_HEADER, DeadLetter
from streams.kafka.settings import KafkaSettings
from streams.kafka.topics import Topics
from tools.markdown import Schema

PREFIX = KafkaSettings().topic_prefix


class Channel(NamedTuple):
    topic: str
    message: type
    action: str  # the worker's
    key: str = "`patient_id`"

    @property
    def name(self) -> str:
        return self.topic.removeprefix(f"{PREFIX}.")

    @property
    def schema_file(self) -> str:
        """A shadow topic carries what its live twin does."""
        return f"{self.name.removeprefix('shadow.')}.json"


_TOPICS = Topics(PREFIX)
CHANNELS = (
    Channel(_TOPICS.map, Pressure, "receive"),
    Channel(_TOPICS.alarms, Alarm, "receive"),
    Channel(_TOPICS.labs, Lab, "receive"),
    Channel(_TOPICS.stays, Stay, "receive"),
    Channel(_TOPICS.alerts, Alert, "send"),
    Channel(_TOPICS.scores, Score, "send"),
    Channel(_TOPICS.shadow_alerts, Alert, "send"),
    Channel(_TOPICS.shadow_scores, Score, "send"),
    Channel(_TOPICS.dead_letters, DeadLetter, "send", "The refused record's"),
)
MESSAGES = tuple(dict.fromkeys(channel.message for channel in CHANNELS))

ALERT_HEADERS = {
    EPOCH_HEADER: "A decimal number that grows each time the patient's partition changes owner. "
    "Drop an alert whose epoch is lower than one already seen for that patient.",
    STALE_HEADER: "`true` if the alert is old news, made from a backlog: show it, and page nobody. "
    "Otherwise `false`.",
}


def json_schema(message: type) -> Schema:
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, **msgspec.json.schema(message)}


def asyncapi() -> Schema:
    _, schemas = msgspec.json.schema_components(MESSAGES, ref_template=_ref("schemas", "{name}"))
    messages: dict[str, Schema] = {
        name: {"payload": {"$ref": _ref("schemas", name)}}
        for name in (message.__name__ for message in MESSAGES)
    }
    headers = {name: {"type": "string", "description": why} for name, why in ALERT_HEADERS.items()}
    messages[Alert.__name__]["headers"] = {"type": "object", "properties": headers}
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "icu-streams worker", "version": version("icu-streams")},
        "defaultContentType": "application/json",
        "channels": {channel.name: _channel(channel) for channel in CHANNELS},
        "operations": {
            f"{each.action}-{each.name}": {
                "action": each.action,
                "channel": {"$ref": f"#/channels/{each.name}"},
            }
            for each in CHANNELS
        },
        "components": {"messages": messages, "schemas": _as_draft_7(schemas)},
    }


def _channel(channel: Channel) -> Schema:
    name = channel.message.__name__
    return {
        "address": channel.topic,
        "description": f"Key: {channel.key}",
        "messages": {name: {"$ref": _ref("messages", name)}},
    }


def _ref(section: str, name: str) -> str:
    return f"#/components/{section}/{name}"


def _as_draft_7(node: Any) -> Any:
    """AsyncAPI's schemas extend draft 7, which lists a tuple's members under `items`."""
    if isinstance(node, list):
        return [_as_draft_7(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _as_draft_7(value) for key, value in node.items()}
    if "prefixItems" in node:
        node["items"] = node.pop("prefixItems")
    return node
