"""The `icu-streams` command."""

import gc
import logging
import sys
from importlib import import_module

import typer

from streams.errors import InputError
from streams.terminal import printable

# A batch is tens of thousands of short-lived objects with no cycles. At Python's usual threshold
# the collector would walk each batch, and every patient, over and over.
YOUNG_OBJECTS = 1_000_000

# Each is the `command` of the module with that name.
COMMANDS = (
    "demo",
    "train",
    "replay",
    "evaluate",
    "tables",
    "model",
    "worker",
    "watch",
    "feed",
    "topics",
    "doctor",
    "dead-letters",
    "decode",
    "codes",
    "extract",
    "simulate",
    "broker",
)


def build_app(names: tuple[str, ...] = COMMANDS) -> typer.Typer:
    # Tracebacks must never show local variables: they hold patients' data and secrets.
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def icu_streams() -> None:
        """Early, explained warnings from ICU streams. Research software, not a medical device."""

    for name in names:
        app.command(name)(import_module(f"streams.cli.{name.replace('-', '_')}").command)
    return app


def main() -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    logging.basicConfig(format="warning: %(message)s")  # such as the rows that a table left out
    asked = tuple(name for name in sys.argv[1:2] if name in COMMANDS)
    try:
        build_app(asked or COMMANDS)()
    except (InputError, OSError) as error:
        print("error:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        sys.exit(2)
