from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from streams.cli.configuration import ConfigOption, configured
from streams.cli.options import BrokerOption
from streams.cli.source import TimezoneOption, note, parse_moment
from streams.engine.policy import Policy
from streams.errors import InputError
from streams.feeds.site import Site
from streams.kafka.settings import KafkaSettings
from streams.terminal import printable

if TYPE_CHECKING:
    from streams.kafka.dead_letters import Group, Resent

_MOST_LISTED = 20


def command(
    broker: BrokerOption = None,
    causes: Annotated[
        list[str] | None, typer.Option("--cause", help="Only this cause. May be repeated.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="TIME", help="Only those refused from this time on."),
    ] = None,
    resend: Annotated[
        bool, typer.Option("--resend", help="Publish them again to the topics they came from.")
    ] = False,
    topic: Annotated[
        str | None,
        typer.Option(help="Resend raw messages here, if other systems read their own topic."),
    ] = None,
    timezone: TimezoneOption = None,
    config: ConfigOption = None,
) -> None:
    """Sum up the refused messages by cause or, after a fix, send them through again."""
    from streams.kafka.dead_letters import Resender, by_cause, read_letters

    if topic and not resend:
        raise InputError("--topic is for --resend.")
    settings = configured(KafkaSettings, config, broker=broker)
    since = parse_moment(start, "--from", timezone) if start else None
    causes = [cause.strip().lower() for cause in causes or ()]
    letters = read_letters(settings, since, causes, note)
    if resend:
        site, policy = configured(Site, config, timezone=timezone), configured(Policy, config)
        _print_resent(Resender(settings, site, policy, topic).resend(letters, causes), policy)
    else:
        _print_groups(by_cause(letters))


def _print_groups(groups: list["Group"]) -> None:
    from streams.kafka.dead_letters import origin

    print(f"{sum(group.count for group in groups):,} different messages were refused.")
    for group in groups:
        letter = group.newest
        published = datetime.fromtimestamp(letter.timestamp / 1000, UTC)
        print(f"\n{group.count:>9,}  {printable(letter.cause)}, on {printable(letter.topic)}")
        print(f"{'':11}{printable(letter.detail)}")
        print(f"{'':11}newest: {published:%Y-%m-%d %H:%M} UTC, {printable(origin(letter))}")


def _print_resent(result: "Resent", policy: Policy) -> None:
    print(f"Sent {result.sent:,} again. Any that fail again come back as dead letters.")
    if late := result.too_late:
        print(
            f"{len(late):,} of them are over {policy.late_hours:g} h old, too late to score for a "
            "patient who has been heard from since:"
        )
        for where in late[:_MOST_LISTED]:
            print(f"  {printable(where)}")
        if len(late) > _MOST_LISTED:
            print(f"  and {len(late) - _MOST_LISTED:,} more")
    for why, count in result.held_back.most_common():
        print(f"Not sent: {count:,} {printable(why)}.")
