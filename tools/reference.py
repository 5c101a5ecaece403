"""The reference pages of metrics, settings and messages."""

from collections.abc import Iterator, Sequence

import msgspec

from streams.cli.configuration import GROUPS
from streams.feeds import refusals
from streams.kafka import records
from streams.monitoring.metrics import PREFIX, Metrics
from streams.settings import variable_name
from tools.markdown import codes, fields_table, page, table
from tools.schemas import ALERT_HEADERS, CHANNELS, MESSAGES


def metrics_page() -> str:
    declared = Metrics().declared
    labels = dict.fromkeys(label for metric in declared for label in metric.labels)
    return page(
        "Metrics",
        f"`worker --metrics-port N` serves these at `/metrics`, each with the prefix `{PREFIX}`, "
        "beside the usual `process_*` ones. Counters start again at 0 with the worker, and count "
        "again what it repeats after a crash. The gauges of patients and the drift counters are "
        "brought up to date each second, less often past 10,000 patients. "
        "The [runbook](runbook.md) explains the rules.",
        table(
            ("Name", "Type", "Labels", "Meaning"),
            (
                (
                    f"`{metric.name.removeprefix(PREFIX)}`",
                    metric.kind,
                    codes(label.name for label in metric.labels),
                    metric.meaning,
                )
                for metric in declared
            ),
        ),
        "## Labels",
        "Each has a bounded set of values, and none says anything of a patient.",
        table(
            ("Label", "Meaning", "Values"),
            ((f"`{label.name}`", label.meaning, codes(label.values)) for label in labels),
        ),
    )


def settings_page() -> str:
    return page(
        "Settings",
        "A setting has one name in three places. The first that gives it wins:",
        "1. A flag, where the command has one: `--metrics-port 9464`.\n"
        f"2. A variable: `{variable_name('metrics_port')}=9464`. Put commas between the members "
        "of a list.\n"
        f"3. The TOML file named by `--config` or `{variable_name('config')}`: "
        "`metrics_port = 9464`.",
        "The headings below are not part of the file: every name stands at its top level. "
        "A name there that is not a setting is an error. An unknown variable is ignored.",
        *_sections(GROUPS, "Setting", headed_by_summary=True),
    )


def messages_page() -> str:
    topics = (
        (
            f"`{channel.topic}`",
            "in" if channel.action == "receive" else "out",
            channel.key,
            f"[{channel.message.__name__}](#{channel.message.__name__.lower()})",
            f"[{channel.schema_file}](../schemas/{channel.schema_file})",
        )
        for channel in CHANNELS
    )
    return page(
        "Messages",
        "Each value is one JSON object in UTF-8. A field at its default may be left out, and "
        "unknown fields are ignored: your readers should ignore them too. "
        "[asyncapi.json](../schemas/asyncapi.json) describes all the topics. "
        "[Alerts](alerts.md) explains the states and causes of alerts.",
        table(("Topic", "Way", "Key", "Value", "JSON Schema"), topics),
        "The changelogs are the worker's own, and nothing else should read or write them.",
        *_sections(MESSAGES, "Field"),
        "## Headers of an alert",
        table(("Header", "Meaning"), ((f"`{name}`", why) for name, why in ALERT_HEADERS.items())),
        "## Causes of dead letters",
        f"From the input topics: {codes(records.CAUSES)}. The letter's `detail` says more. "
        "From raw topics:",
        table(("Cause", "Meaning"), ((f"`{name}`", why) for name, why in refusals.CAUSES.items())),
    )


def _sections(
    structs: Sequence[type], heading: str, *, headed_by_summary: bool = False
) -> Iterator[str]:
    """A section for each struct, followed by the structs that it is the first to contain."""
    seen = set()
    for struct in structs:
        for name, schema in msgspec.json.schema(struct)["$defs"].items():
            if name in seen:
                continue
            seen.add(name)
            about, outer = schema.get("description", ""), name == struct.__name__
            if outer and headed_by_summary:
                summary, _, about = about.partition("\n\n")
                yield f"## {summary.rstrip('.')}"
            else:
                yield f"{'##' if outer else '###'} {name}"
            yield about
            yield fields_table(schema, heading if outer else "Field")
