"""The Faust app: two agents, each with a table.

raw topics -> intake -> the four patient-keyed topics -> score -> alerts and scores
"""

from typing import Any

from faust.types import StreamT

from streams.kafka.clients import faust_options
from streams.kafka.settings import KafkaSettings
from streams.kafka.worker.internals.app import BatchApp
from streams.kafka.worker.service import Service

# How long the group waits for a member to finish its checkpoint and join a rebalance.
REBALANCE_SECONDS = 30


def build_app(kafka: KafkaSettings, service: Service) -> BatchApp:
    settings = service.context.settings
    app = BatchApp(
        settings.group_id(kafka),
        service,
        broker_client_id="icu-streams",
        broker_session_timeout=settings.session_seconds,
        broker_heartbeat_interval=min(settings.session_seconds / 5, 1),
        broker_rebalance_timeout=REBALANCE_SECONDS,
        broker_request_timeout=max(REBALANCE_SECONDS, settings.session_seconds) + 10,
        consumer_max_fetch_size=1 << 20,
        **faust_options(kafka),
    )

    app.stage_table("patients", service.scoring)

    @app.agent(app.batch_topic(*service.scoring.topics))
    async def score(stream: StreamT[Any]) -> None:
        async for fetch in app.fetches(stream):
            app.call(service.take, service.scoring, fetch)

    if (raw := service.intake) is not None:
        app.stage_table("beds", raw)

        @app.agent(app.batch_topic(*raw.topics))
        async def intake(stream: StreamT[Any]) -> None:
            async for fetch in app.fetches(stream):
                app.call(service.take, raw, fetch)

    return app
