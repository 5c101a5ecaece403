"""The one place where settings become Kafka clients."""

import logging
import ssl
import time
from typing import TYPE_CHECKING, Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient, ClusterMetadata

from streams.errors import InputError
from streams.kafka.settings import KafkaSettings

if TYPE_CHECKING:
    from faust.auth import Credentials

TIMEOUT = 10.0
# How long a command waits for a write, which is enough for a broker to restart.
DELIVERY_TIMEOUT = 60.0

# librdkafka would write a line to stderr at each retry. Failures are reported by their callers.
_SILENT = logging.Logger("librdkafka", logging.CRITICAL + 1)


def client_config(settings: KafkaSettings) -> dict[str, Any]:
    """What every confluent-kafka client needs. It holds secrets: never log it."""
    config: dict[str, Any] = {
        "bootstrap.servers": ",".join(settings.addresses),
        "client.id": "icu-streams",
        "allow.auto.create.topics": False,
        "enable.metrics.push": False,
        "socket.keepalive.enable": True,
        "socket.nagle.disable": True,
        "reconnect.backoff.max.ms": 2000,
        "log_level": 0,
        "logger": _SILENT,
        "security.protocol": "SSL" if settings.encrypted else "PLAINTEXT",
    }
    if settings.encrypted:
        ssl_context(settings)  # Its errors name the setting; librdkafka's do not.
        config |= {
            "ssl.ca.location": settings.tls_ca_file or "probe",
            "ssl.certificate.location": settings.tls_cert_file,
            "ssl.key.location": settings.tls_key_file,
            "ssl.key.password": settings.secret("tls_key_password"),
        }
    if settings.sasl_mechanism:
        config |= {
            "security.protocol": f"SASL_{config['security.protocol']}",
            "sasl.mechanism": settings.sasl_mechanism,
            "sasl.username": settings.sasl_username,
            "sasl.password": settings.secret("sasl_password"),
        }
    return {name: value for name, value in config.items() if value is not None}


def producer(settings: KafkaSettings, overrides: dict[str, Any] | None = None) -> Producer:
    """A producer that keeps order, writes once, and places keys as Java's and aiokafka's do."""
    config = {
        "enable.idempotence": True,
        "compression.type": "zstd",
        "compression.level": 1,
        "partitioner": "murmur2_random",
    }
    return Producer(client_config(settings) | config | (overrides or {}))


def consumer(settings: KafkaSettings, overrides: dict[str, Any] | None = None) -> Consumer:
    """A consumer for `assign`: it joins no group, commits nothing and reads committed records."""
    config = {
        # librdkafka demands a name, though no group is joined without `subscribe`.
        "group.id": f"{settings.topic_prefix}.reader",
        "enable.auto.commit": False,
        "enable.auto.offset.store": False,
        "auto.offset.reset": "earliest",
        "isolation.level": "read_committed",
        "fetch.wait.max.ms": 100,
        "fetch.queue.backoff.ms": 10,
    }
    return Consumer(client_config(settings) | config | (overrides or {}))


def admin(settings: KafkaSettings) -> AdminClient:
    """Keep a reference to it until its futures are done."""
    return AdminClient(client_config(settings))


def reach(settings: KafkaSettings, timeout: float = TIMEOUT) -> ClusterMetadata:
    """The cluster's brokers and topics, or an `InputError` that says why it cannot be reached."""
    errors: list[KafkaError] = []
    config = client_config(settings)
    config["error_cb"] = errors.append
    client = AdminClient(config)
    deadline = time.monotonic() + timeout
    while True:
        try:
            return client.list_topics(timeout=1)
        except KafkaException:
            client.poll(0)
        refused = [e for e in errors if e.code() in (KafkaError._AUTHENTICATION, KafkaError._SSL)]
        if refused or time.monotonic() > deadline:
            raise InputError(_unreachable(settings, refused or errors))


def _unreachable(settings: KafkaSettings, errors: list[KafkaError]) -> str:
    where = f"The broker at {', '.join(settings.addresses)}"
    error = next((e for e in errors if e.code() != KafkaError._ALL_BROKERS_DOWN), None)
    if error is None:
        return f"{where} is unreachable: it did not answer. Check the address and any firewall."
    detail = error.str().partition(": ")[2].partition(" (after ")[0]
    if error.code() == KafkaError._AUTHENTICATION:
        return f"{where} refused the sign-in. Check the `sasl_*` settings. ({detail})"
    if error.code() == KafkaError._SSL:
        return f"{where} could not agree on TLS. Check the `tls_*` settings. ({detail})"
    return (
        f"{where} is unreachable. Check that it is running, and whether it expects TLS or SASL. "
        f"({detail})"
    )


def ssl_context(settings: KafkaSettings) -> ssl.SSLContext:
    """A context that checks the broker's certificate and name."""
    try:
        context = ssl.create_default_context(cafile=settings.tls_ca_file)
    except OSError as error:
        raise InputError(f"`tls_ca_file` is not a readable PEM file: {error.strerror}") from None
    if settings.tls_cert_file:
        # Without a password, OpenSSL would stop and ask for one at the terminal.
        password = settings.secret("tls_key_password") or ""
        try:
            context.load_cert_chain(settings.tls_cert_file, settings.tls_key_file, password)
        except OSError as error:
            raise InputError(
                "`tls_cert_file` and `tls_key_file` must be a PEM certificate and its key, with "
                f"`tls_key_password` if the key has one: {error.strerror}"
            ) from None
    return context


def faust_options(settings: KafkaSettings) -> dict[str, Any]:
    """The keyword arguments of `faust.App` that say where Kafka is and how to sign in."""
    return {
        "broker": [f"kafka://{address}" for address in settings.addresses],
        "broker_credentials": _faust_credentials(settings),
    }


def _faust_credentials(settings: KafkaSettings) -> "Credentials | None":
    from faust.auth import SASLCredentials, SSLCredentials

    context = ssl_context(settings) if settings.encrypted else None
    if settings.sasl_mechanism:
        return SASLCredentials(
            username=settings.sasl_username,
            password=settings.secret("sasl_password"),
            mechanism=settings.sasl_mechanism,
            ssl_context=context,
        )
    return SSLCredentials(context) if context else None
