"""One HTTP server for metrics and health. It has its own thread, so a stuck worker says so."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Thread
from wsgiref.simple_server import WSGIRequestHandler, make_server
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import msgspec
from prometheus_client import disable_created_metrics, make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

from streams.errors import InputError
from streams.monitoring.monitor import Monitor
from streams.monitoring.settings import MonitoringSettings


class _QuietHandler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, *_: object) -> None:
        """A request line is somebody else's text, and a scrape is not news."""


@contextmanager
def serving(monitor: Monitor, settings: MonitoringSettings) -> Iterator[int | None]:
    """Serve while the block runs, and give the port. With no port set, serve nothing."""
    host, port = settings.metrics_host, settings.metrics_port
    if port is None:
        yield None
        return
    try:
        server = make_server(host, port, _routes(monitor), ThreadingWSGIServer, _QuietHandler)
    except OSError as error:
        raise InputError(
            f"Cannot serve metrics on {host}:{port}: {error.strerror}. "
            "Choose another `metrics_port` or `metrics_host`."
        ) from None
    with server:
        Thread(target=server.serve_forever, args=(0.1,), name="monitoring", daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def _routes(monitor: Monitor) -> WSGIApplication:
    disable_created_metrics()  # type: ignore[no-untyped-call]
    metrics: WSGIApplication = make_wsgi_app(monitor.metrics.registry)
    checks = {
        "/livez": monitor.health.reasons_to_restart,
        "/readyz": monitor.health.reasons_not_ready,
        "/health": monitor.health.problems,
    }

    def route(request: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        path = request["PATH_INFO"]
        if path == "/metrics":
            return metrics(request, respond)
        if path not in checks:
            respond("404 Not Found", [("Content-Type", "text/plain")])
            return [f"Try /metrics, {', '.join(checks)}.\n".encode()]
        problems = checks[path]()
        status = "503 Service Unavailable" if problems else "200 OK"
        respond(status, [("Content-Type", "application/json")])
        return [msgspec.json.encode({"ok": not problems, "problems": problems}), b"\n"]

    return route
