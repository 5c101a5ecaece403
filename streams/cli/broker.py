import sys
import time
from contextlib import suppress

from streams.cli.configuration import ConfigOption, configured
from streams.cli.options import raw_topics
from streams.cli.signals import stop_on_sigterm
from streams.kafka.settings import KafkaSettings


def command(config: ConfigOption = None) -> None:
    """Run the embedded broker, with the topics made, until Ctrl-C. Prints its HOST:PORT.

    For trying things out: it listens on loopback, on a port that cannot be chosen, and keeps
    only the last 5 MB of each partition, in memory.
    """
    from streams.kafka.embedded import embedded_broker
    from streams.kafka.topics import Topics, create_topics

    prefix = configured(KafkaSettings, config).topic_prefix
    stop_on_sigterm()
    with suppress(KeyboardInterrupt), embedded_broker() as address:
        raw = [Topics(prefix).hl7, *raw_topics(config)]
        create_topics(KafkaSettings(broker=address, topic_prefix=prefix), raw=raw)
        print(address, flush=True)
        print(
            f"In other terminals: export ICU_STREAMS_BROKER={address}\n"
            "The port differs on each start. Only the last 5 MB of each partition is kept, and "
            "nothing after Ctrl-C.",
            file=sys.stderr,
        )
        while True:
            time.sleep(1)
