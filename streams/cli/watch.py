from contextlib import closing, suppress
from typing import Annotated

import typer

from streams.cli.configuration import ConfigOption, configured
from streams.cli.options import BrokerOption
from streams.cli.signals import stop_on_sigterm
from streams.kafka.settings import KafkaSettings


def command(
    broker: BrokerOption = None,
    once: Annotated[bool, typer.Option("--once", help="Print the whole board, and end.")] = False,
    shadow: Annotated[bool, typer.Option("--shadow", help="Show the shadow models.")] = False,
    config: ConfigOption = None,
) -> None:
    """Show a live board of patients by risk, until Ctrl-C. With no terminal, a line an alert."""
    from rich.console import Console

    from streams.kafka.board.follower import Follower
    from streams.kafka.board.screen import FRAME_SECONDS, board, screen

    settings = configured(KafkaSettings, config, broker=broker)
    heading = f"{'SHADOW models of ' if shadow else ''}{settings.topic_prefix} at {settings.broker}"
    stop_on_sigterm()
    with suppress(KeyboardInterrupt), closing(Follower(settings, shadow=shadow)) as follower:
        earlier = follower.catch_up()
        if once:
            console = Console()
            console.print(board(follower, console.width, None, heading))
            return
        with screen(follower) as show:
            show(earlier, heading)
            del earlier
            while True:
                show(follower.poll(FRAME_SECONDS), heading)
