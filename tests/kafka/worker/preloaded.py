"""What the process that workers are forked from has already imported and compiled."""

from importlib import import_module

from streams.engine.engine import Engine
from streams.models import load_models
from tests.kafka.worker.wards import restless_ward

for name in ("streams.cli.worker", "streams.cli.census", "streams.kafka.worker.run"):
    import_module(name)
import_module("tests.kafka.worker.launcher")
Engine(load_models("example")).apply(restless_ward(beds=2))
