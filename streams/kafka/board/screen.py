"""Show a follower's ward: as a live board on a terminal, and as plain lines anywhere else."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, RenderableType
from rich.live import Live

from streams.kafka.board.drawing import QUIET_SECONDS, draw
from streams.kafka.board.follower import Follower
from streams.kafka.board.words import alert_line, quiet_line
from streams.kafka.reader import Accepted

FRAME_SECONDS = 0.25

# Takes the alerts that are new, and the board's heading.
Show = Callable[[list[Accepted], str], None]


def board(follower: Follower, width: int, height: int | None, heading: str) -> RenderableType:
    return draw(follower.ward, width, height, heading, follower.quiet_seconds)


@contextmanager
def screen(follower: Follower, most_lines: int | None = None) -> Iterator[Show]:
    console = Console()
    if not console.is_terminal or console.is_dumb_terminal:
        yield _lines(follower, most_lines)
        return
    drawn = 0.0

    def show(_: list[Accepted], heading: str) -> None:
        nonlocal drawn
        if time.monotonic() - drawn >= FRAME_SECONDS:
            live.update(board(follower, console.width, console.height, heading), refresh=True)
            drawn = time.monotonic()

    with Live(console=console, screen=True, auto_refresh=False) as live:
        yield show


def _lines(follower: Follower, most: int | None) -> Show:
    count, was_quiet = 0, False

    def show(accepted: list[Accepted], _: str) -> None:
        nonlocal count, was_quiet
        for alert, stale in accepted:
            count += 1
            if most is None or count <= most:
                print(alert_line(alert, stale=stale), flush=True)
            elif count == most + 1:
                print("Further alerts are only counted.", flush=True)
        quiet = follower.quiet_seconds or 0
        if quiet >= QUIET_SECONDS and not was_quiet:
            print(quiet_line(quiet), flush=True)
        was_quiet = quiet >= QUIET_SECONDS

    return show
