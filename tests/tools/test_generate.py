import json
from types import SimpleNamespace

import msgspec
import pytest
from jsonschema import Draft7Validator, Draft202012Validator

from streams.cohorts.simulation import simulate
from streams.engine.engine import Engine
from streams.engine.replay import replay
from streams.kafka.records import dead_letter
from tests.engine.fakes import CountModel, LevelModel
from tools.dashboards import DASHBOARDS
from tools.generate import ROOT, generated
from tools.grafana import GRID_WIDTH
from tools.schemas import CHANNELS

GENERATED = generated()


@pytest.mark.parametrize("path", GENERATED)
def test_the_file_is_current(path):
    current = (ROOT / path).read_text(encoding="utf-8") == GENERATED[path]
    assert current, "run `python -m tools.generate`"


@pytest.fixture(scope="module")
def messages():
    batches = list(simulate(beds=4, hours=12).events(1000))
    made = [event for batch in batches for event in batch]
    for out in replay(Engine([LevelModel(), CountModel()]), batches):
        made += out.scores + out.alerts
    record = SimpleNamespace(offset=7, timestamp=1, key=None, value=b"\xff", headers=[("a", b"b")])
    return [*made, dead_letter("icu.map", 0, record, "not_json", "not UTF-8")]


def validators(channel):
    """Those of the topic's own schema and of the AsyncAPI document."""
    schema = json.loads(GENERATED[f"schemas/{channel.schema_file}"])
    Draft202012Validator.check_schema(schema)
    components = json.loads(GENERATED["schemas/asyncapi.json"])["components"]
    payload = components["messages"][channel.message.__name__]["payload"]
    return Draft202012Validator(schema), Draft7Validator(payload | {"components": components})


@pytest.mark.parametrize("channel", CHANNELS, ids=lambda channel: channel.topic)
def test_real_messages_match_their_schemas_and_broken_ones_do_not(channel, messages):
    own = [message for message in messages if isinstance(message, channel.message)][:200]
    values = json.loads(msgspec.json.encode(own))
    for validator in validators(channel):
        for value in values:
            validator.validate(value)
        assert not validator.is_valid(dict(list(values[0].items())[1:]))


@pytest.mark.parametrize("name", DASHBOARDS)
def test_panels_fill_the_grid_without_overlapping(name):
    boxes = [panel["gridPos"] for panel in DASHBOARDS[name]["panels"]]
    cells = [
        (box["y"] + y, box["x"] + x)
        for box in boxes
        for y in range(box["h"])
        for x in range(box["w"])
    ]
    assert sorted(cells) == [divmod(cell, GRID_WIDTH) for cell in range(len(cells))]
