"""The peers, installed under build/ so that their pins never touch the product's."""

import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from benchmarks.measure import BUILD
from tests.brokers.jars import kafka_jars

HERE = Path(__file__).parent
# The peers run the product's engine and miners, on the very same libraries.
SHARED = ("msgspec", "numba", "numpy", "polars", "scikit-learn")


def peers_python() -> Path:
    folder = BUILD / "peers"
    wanted = [*(HERE / "requirements.txt").read_text().split()]
    wanted += [f"{name}=={version(name)}" for name in SHARED]
    stamp = folder / "installed"
    if not stamp.is_file() or stamp.read_text().split() != wanted:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *wanted], check=True)
        stamp.write_text("\n".join(wanted))
    return folder / "bin/python"


def java_peer() -> list[str]:
    """Compile the Kafka Streams app, and give the command that runs it."""
    classes, jars = BUILD / "java", f"{kafka_jars(HERE / 'peers/pom.xml')}/*"
    subprocess.run(["javac", "-cp", jars, "-d", classes, HERE / "peers/Window.java"], check=True)
    return ["java", "-XX:+UseParallelGC", "-cp", f"{classes}:{jars}", "Window"]
