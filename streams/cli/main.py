"""The `icu-streams` command."""

import sys

import typer

from streams.errors import InputError

# Tracebacks must never show local variables: they hold patients' data and secrets.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def icu_streams() -> None:
    """Early, explained warnings from ICU streams. Research software, not a medical device."""


for command in ():
    app.command()(command)


def main() -> None:
    try:
        app()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
