"""Apache Kafka's jars, which Maven fetches once into the user's cache folder."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

POM = Path(__file__).with_name("pom.xml")
COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"


class UnavailableError(Exception):
    """This machine cannot run Apache Kafka. The message says why."""


def kafka_jars(pom=POM):
    """The folder that holds what the pom names, by default the broker, and all that it needs."""
    if not shutil.which("java"):
        raise UnavailableError("Apache Kafka needs Java 17 or later, and `java` is not on the PATH")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "icu-streams"
    jars = cache / f"kafka-{hashlib.sha256(pom.read_bytes()).hexdigest()[:12]}"
    if not jars.is_dir():
        _fetch(pom, jars)
    return jars


def _fetch(pom, jars):
    if not shutil.which("mvn"):
        raise UnavailableError("Apache Kafka is fetched by Maven, and `mvn` is not on the PATH")
    jars.parent.mkdir(parents=True, exist_ok=True)
    # The folder gets its name only when whole, so a broken download is never taken for the broker.
    with tempfile.TemporaryDirectory(dir=jars.parent) as scratch:
        partial = Path(scratch) / "jars"
        command = ["mvn", "-q", "-B", "-f", pom, COPY, f"-DoutputDirectory={partial}"]
        try:
            maven = subprocess.run(command, capture_output=True, text=True, timeout=240)
        except subprocess.TimeoutExpired:
            raise UnavailableError("Maven took over 4 minutes to fetch Apache Kafka") from None
        if maven.returncode:
            said = (maven.stdout + maven.stderr).strip()[:300]
            raise UnavailableError(f"Maven could not fetch Apache Kafka: {said}")
        if not jars.is_dir():
            partial.rename(jars)
