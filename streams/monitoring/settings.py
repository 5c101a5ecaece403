"""What is served to monitoring, and when a feed counts as dead."""

from typing import Annotated, Literal

from msgspec import Meta, Struct


class MonitoringSettings(Struct, frozen=True):
    """Metrics, health and logs."""

    metrics_port: Annotated[
        Annotated[int, Meta(ge=0, le=65535)] | None,
        Meta(description="Serve metrics and health on this port. Unset: serve nothing."),
    ] = None
    metrics_host: Annotated[
        str, Meta(description="The address to serve them on. In a container, `0.0.0.0`.")
    ] = "127.0.0.1"
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"],
        Meta(description="The least severe level that is logged."),
    ] = "info"
    dead_map_minutes: Annotated[
        float, Meta(ge=0, description="The pressure feed is dead after this silence. 0: never.")
    ] = 5
    dead_alarms_minutes: Annotated[
        float, Meta(ge=0, description="The alarm feed is dead after this silence. 0: never.")
    ] = 60
    dead_labs_minutes: Annotated[
        float, Meta(ge=0, description="The lab feed is dead after this silence. 0: never.")
    ] = 360
    dead_stays_minutes: Annotated[
        float, Meta(ge=0, description="The movements feed is dead after this silence. 0: never.")
    ] = 1440

    def silence_limits(self) -> dict[str, float]:
        """In seconds, by kind of event, for the feeds that are expected to speak."""
        minutes = {
            "map": self.dead_map_minutes,
            "alarm": self.dead_alarms_minutes,
            "lab": self.dead_labs_minutes,
            "stay": self.dead_stays_minutes,
        }
        return {kind: limit * 60 for kind, limit in minutes.items() if limit}
