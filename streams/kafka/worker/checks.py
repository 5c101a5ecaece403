"""What the worker needs of the broker, checked before it joins the group."""

from streams.errors import InputError
from streams.kafka import clients
from streams.kafka.settings import KafkaSettings
from streams.kafka.topics import Topics, inspect_topics, partition_counts
from streams.kafka.worker.settings import WorkerSettings


def check_topics(kafka: KafkaSettings, worker: WorkerSettings) -> int:
    """Return the number of partitions that patients are spread over, or say what is wrong."""
    topics = Topics(kafka.topic_prefix)
    if own := [name for name in worker.raw_topics if name in topics.all]:
        raise InputError(f"`raw_topics` must not name the worker's own topic {own[0]}.")
    changelogs = [topics.state, *([topics.intake_state] if worker.raw_topics else [])]
    needed = [*topics.inputs.values(), *changelogs, *worker.raw_topics, *outputs(topics, worker)]
    counts = partition_counts(clients.reach(kafka), needed)

    keyed = {name: counts[name] for name in (*topics.inputs.values(), topics.state)}
    if len(set(keyed.values())) > 1:
        found = ", ".join(f"{name} has {count}" for name, count in keyed.items())
        raise InputError(
            f"The input topics and the changelog must have the same number of partitions, but "
            f"{found}. Create them afresh with `icu-streams topics`, under another `topic_prefix`."
        )
    for name, state in inspect_topics(kafka, changelogs).items():
        if (policy := state.config.get("cleanup.policy", "compact")) != "compact":
            raise InputError(
                f"The changelog {name} must be compacted, or the broker will delete patients' "
                f"state. Its `cleanup.policy` is `{policy}`: set it to `compact`."
            )
    for name, state in inspect_topics(kafka, [*topics.inputs.values()]).items():
        if worker.raw_topics and state.config.get("message.timestamp.type") == "LogAppendTime":
            raise InputError(
                f"{name} overwrites the intake's timestamps, so a backlog would page as if new. "
                "Set its `message.timestamp.type` to `CreateTime`."
            )
    return counts[topics.state]


def outputs(topics: Topics, worker: WorkerSettings) -> list[str]:
    """The topics that this worker publishes its results to."""
    live = [topics.alerts, topics.scores] if worker.models else []
    shadow = [topics.shadow_alerts, topics.shadow_scores] if worker.shadow_models else []
    return [*live, *shadow, topics.dead_letters]
