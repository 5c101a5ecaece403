"""`internals` overrides or reaches into these. If one changes, read it again before re-pinning."""

import hashlib
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import streams

REVIEWED = {
    "aiokafka.consumer.fetcher": "d7ee9eeb185c",
    "aiokafka.consumer.group_coordinator": "de3548a072bb",
    "aiokafka.consumer.subscription_state": "1fe3b1b52e7b",
    "aiokafka.record.default_records": "26e0d095e7d6",
    "faust.app.base": "badc50a8856d",
    "faust.assignor.partition_assignor": "abe1af451499",
    "faust.tables.manager": "528448a72514",
    "faust.tables.recovery": "e6cada29f7af",
    "faust.transport.conductor": "5d67a8115d0d",
    "faust.transport.consumer": "ea232dca6b71",
    "faust.transport.drivers.aiokafka": "aed1bce0b0d9",
}


@pytest.mark.parametrize("module", REVIEWED)
def test_a_module_whose_private_parts_are_used_is_the_one_that_was_reviewed(module):
    source = inspect.getsource(import_module(module))
    assert hashlib.sha256(source.encode()).hexdigest()[:12] == REVIEWED[module]


def test_nothing_else_imports_more_than_the_public_names_of_faust_and_aiokafka():
    public = {"faust", "faust.auth", "faust.types", "aiokafka.errors", "aiokafka.partitioner"}
    imports = re.compile(r"^\s*(?:from|import) ((?:faust|aiokafka|mode)\b\S*)", re.MULTILINE)
    files = [f for f in Path(streams.__file__).parent.rglob("*.py") if "internals" not in f.parts]
    found = {name for file in files for name in imports.findall(file.read_text(encoding="utf-8"))}
    assert found
    assert found <= public
