"""Run a worker from its start-up checks to its clean stop."""

import asyncio
import gc
import logging
import signal
from collections.abc import Callable
from contextlib import suppress
from threading import Event

from aiokafka.errors import GroupAuthorizationFailedError, KafkaError, TopicAuthorizationFailedError

from streams.engine.policy import Policy
from streams.errors import InputError
from streams.feeds.refusals import CAUSES as INTAKE_CAUSES
from streams.kafka import clients
from streams.kafka.embedded import is_embedded
from streams.kafka.publisher import Publisher
from streams.kafka.records import CAUSES
from streams.kafka.settings import KafkaSettings
from streams.kafka.topics import Topics, create_topics
from streams.kafka.worker.agents import build_app
from streams.kafka.worker.checks import check_topics, outputs
from streams.kafka.worker.intake import IntakeMaker
from streams.kafka.worker.internals.app import BatchApp
from streams.kafka.worker.lanes import Lane
from streams.kafka.worker.models import Models
from streams.kafka.worker.owner import Context
from streams.kafka.worker.service import Service
from streams.kafka.worker.settings import WorkerSettings
from streams.kafka.worker.watchdog import watchdog
from streams.monitoring.logs import facts
from streams.monitoring.monitor import Monitor
from streams.monitoring.server import serving
from streams.monitoring.settings import MonitoringSettings

log = logging.getLogger(__name__)

HOUSEKEEPING_SECONDS = 0.25
LEAVE_SECONDS = 3.0
CHATTY_LOGGERS = ("aiokafka", "faust", "mode", "streams.kafka.worker.internals")


def run_worker(
    kafka: KafkaSettings,
    settings: WorkerSettings,
    policy: Policy,
    monitoring: MonitoringSettings,
    make_intake: IntakeMaker | None,
    on_ready: Callable[[], None],
) -> None:
    """Return after SIGTERM or SIGINT, with everything stored. `on_ready` is called once."""
    stop = Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    monitor = Monitor(
        monitoring,
        lambda: service.patients() if service else (),
        stall_seconds=settings.watchdog_seconds,
        units=policy.units,
        causes=(*CAUSES, *INTAKE_CAUSES),
    )
    service: Service | None = None
    logging.getLogger("mode.timers").setLevel(logging.ERROR)  # a long batch makes them late
    if monitoring.log_level == "info":
        for name in CHATTY_LOGGERS:
            logging.getLogger(name).setLevel(logging.WARNING)
    models = Models(settings, monitor)
    with serving(monitor, monitoring) as port:
        if port is not None:
            log.info("Serving metrics and health", extra=facts(port=port))
        service = Service(_connect(kafka, settings, policy, monitor), models, make_intake)
        gc.freeze()  # the collector need never walk the libraries again
        with watchdog(monitor, stop):
            # Not `asyncio.run`, which would wait on each of Faust's tasks, and some ignore it.
            asyncio.new_event_loop().run_until_complete(_serve(kafka, service, stop, on_ready))


def _connect(
    kafka: KafkaSettings, settings: WorkerSettings, policy: Policy, monitor: Monitor
) -> Context:
    if is_embedded(clients.reach(kafka)):
        create_topics(kafka, raw=settings.raw_topics)  # there, topics appear on first use
    partitions, topics = check_topics(kafka, settings), Topics(kafka.topic_prefix)
    # A write gives up before the watchdog does, as it can say more about why.
    publisher = Publisher(kafka, timeout=settings.watchdog_seconds * 0.9)
    publisher.prepare(outputs(topics, settings), [topics.state])
    return Context(settings, policy, topics, partitions, publisher, monitor)


async def _serve(
    kafka: KafkaSettings, service: Service, stop: Event, on_ready: Callable[[], None]
) -> None:
    loop, app = asyncio.get_running_loop(), build_app(kafka, service)
    tasks = [loop.create_task(app.start()), loop.create_task(_housekeep(app, on_ready))]
    for task in tasks:
        task.add_done_callback(lambda done: done.cancelled() or app.call(done.result))
    while not (stop.is_set() or app.halted):
        await asyncio.sleep(HOUSEKEEPING_SECONDS)

    log.info("Stopping")
    service.context.monitor.enter("stopping")
    app.call(service.save_all)
    offsets = app.call(service.delivered)
    app.halted = True
    with suppress(Exception):  # the group will notice by itself
        await asyncio.wait_for(_leave(app, offsets), LEAVE_SECONDS)
    if app.failure is not None:
        raise _explained(app.failure)


async def _housekeep(app: BatchApp, on_ready: Callable[[], None]) -> None:
    service, consumer = app.work, app.batch_consumer
    committed: dict[Lane, int] | None = None
    announced = False
    while not app.halted:
        await asyncio.sleep(HOUSEKEEPING_SECONDS if announced else 0.02)
        app.call(service.housekeep)
        await consumer.check()
        if service.phase == "running" and not announced:
            announced = True
            on_ready()
        if any(stage.needs_rebalance for stage in service.stages) and not app.rebalancing:
            await consumer.rejoin()
        offsets = app.call(service.delivered) if consumer.resumed else None
        if offsets and offsets != committed and await consumer.commit_delivered(offsets):
            committed = offsets


async def _leave(app: BatchApp, offsets: dict[Lane, int] | None) -> None:
    if offsets:
        await app.batch_consumer.commit_delivered(offsets)
    await app.batch_consumer.leave()


def _explained(error: BaseException) -> BaseException:
    if isinstance(error, GroupAuthorizationFailedError | TopicAuthorizationFailedError):
        return InputError(f"This user may not read {error.args[0]}. Grant the right to read it.")
    if isinstance(error, KafkaError):
        return InputError(f"The worker could not go on reading from Kafka: {error}")
    return error
