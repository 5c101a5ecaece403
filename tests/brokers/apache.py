"""One Apache Kafka broker in KRaft mode on loopback, for tests, chaos runs and benchmarks."""

import secrets
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

from streams.errors import InputError
from streams.kafka import clients
from streams.kafka.settings import KafkaSettings
from tests.brokers.certificates import Certificates
from tests.brokers.jars import UnavailableError, kafka_jars

# These trade the broker's peak speed for a quick, small start. Benchmarks pass their own.
QUICK_JVM = ("-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")
USERS = ("admin", "limited")
LOGIN = "org.apache.kafka.common.security.{} required {};"

PROPERTIES = {
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "OPEN",
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 500,
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
    "log.cleaner.backoff.ms": 1000,
    "log.index.size.max.bytes": 1 << 20,
    # After a kill, the controller refuses the broker until its old session has run out.
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 4000,
}


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


class ApacheKafka:
    """A broker that keeps its data in `folder`, and its ports, across restarts.

    `secure` adds two listeners, SASL over TLS and mutual TLS, and enforces rights: only the user
    `limited` needs to be granted any. With `joins`, it is one more broker of that one's cluster.
    """

    def __init__(self, folder, *, secure=False, properties=None, jvm=QUICK_JVM, joins=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.log = folder / "broker.log"
        self._java = ["java", *jvm, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
        self._java += ["-cp", f"{kafka_jars()}/*"]
        self._file = folder / "server.properties"
        self._process = None
        self.password = secrets.token_hex(8)
        self.certificates = Certificates(folder / "tls") if secure else None

        protocols = {"CONTROLLER": "PLAINTEXT", "OPEN": "PLAINTEXT"}
        protocols |= {"SASL": "SASL_SSL", "MUTUAL": "SSL"} if secure else {}
        ports = zip(protocols, free_ports(len(protocols)), strict=True)
        self._addresses = {name: f"127.0.0.1:{port}" for name, port in ports}
        self.address = self._addresses["OPEN"]
        controller = joins._addresses["CONTROLLER"] if joins else self._addresses["CONTROLLER"]
        if joins:
            del self._addresses["CONTROLLER"]
        listeners = ",".join(f"{name}://{address}" for name, address in self._addresses.items())
        values = PROPERTIES | {
            "log.dirs": folder / "data",
            "listeners": listeners,
            "advertised.listeners": listeners,
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "controller.quorum.voters": f"1@{controller}",
            "process.roles": "broker" if joins else "broker,controller",
        }
        values |= (self._security() if secure else {}) | (properties or {})
        self._file.write_text("".join(f"{name}={value}\n" for name, value in values.items()))
        self._format()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop(kill=True)

    def start(self):
        with self.log.open("ab") as log:
            command = [*self._java, "kafka.Kafka", self._file]
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        try:
            self._await_answer()
        except BaseException:
            self.stop(kill=True)
            raise

    def stop(self, *, kill=False):
        self._process.send_signal(signal.SIGKILL if kill else signal.SIGTERM)
        self._process.wait()

    def restart(self, *, kill=False):
        self.stop(kill=kill)
        self.start()

    @contextmanager
    def paused(self):
        """Freeze the broker: connections stay open, and nothing is answered."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def sasl(self, mechanism="SCRAM-SHA-512", user="admin"):
        """The settings that sign in over TLS."""
        return {
            "broker": self._addresses["SASL"],
            "tls_ca_file": str(self.certificates.ca),
            "sasl_mechanism": mechanism,
            "sasl_username": user,
            "sasl_password": self.password,
        }

    def mutual_tls(self):
        """The settings that sign in with a certificate."""
        return {
            "broker": self._addresses["MUTUAL"],
            "tls_ca_file": str(self.certificates.ca),
            "tls_cert_file": str(self.certificates.client),
            "tls_key_file": str(self.certificates.client_key),
            "tls_key_password": self.certificates.key_password,
        }

    def _security(self):
        passwords = " ".join(f'user_{user}="{self.password}"' for user in USERS)
        scram = LOGIN.format("scram.ScramLoginModule", "")
        return {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.certificates.broker_keystore,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.certificates.ca,
            "listener.name.mutual.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
            "listener.name.sasl.plain.sasl.jaas.config": LOGIN.format(
                "plain.PlainLoginModule", passwords
            ),
            "listener.name.sasl.scram-sha-256.sasl.jaas.config": scram,
            "listener.name.sasl.scram-sha-512.sasl.jaas.config": scram,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS;User:admin;User:CN=client",
        }

    def _format(self):
        command = [*self._java, "kafka.tools.StorageTool", "format", "-c", self._file]
        command += ["--cluster-id", "icu-streams-test-kafkA"]
        for user in USERS if self.certificates else ():
            for bits in (256, 512):
                command += [
                    "--add-scram",
                    f"SCRAM-SHA-{bits}=[name={user},password={self.password}]",
                ]
        tool = subprocess.run(command, capture_output=True, text=True)
        if "UnsupportedClassVersionError" in tool.stderr or "Java Runtime" in tool.stderr:
            raise UnavailableError("Apache Kafka needs Java 17 or later")
        if tool.returncode:
            raise RuntimeError(f"Kafka's storage was not formatted:\n{tool.stdout}{tool.stderr}")

    def _await_answer(self):
        deadline = time.monotonic() + 180
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                if clients.reach(KafkaSettings(broker=self.address), timeout=0).brokers:
                    return
            except InputError:
                continue
        raise RuntimeError(f"Apache Kafka did not start:\n{self.log.read_text()[-3000:]}")
