"""Make aiokafka give up sooner on a broker that has gone silent.

It allows a new connection as long as a request, which must outlast a rebalance. And it opens one
at a time, so retrying a lost broker can keep it for minutes from asking the others who leads now.
"""

from typing import Any

CONNECT_SECONDS = 5


def limit_connecting(client: Any) -> None:
    get_connection, request_seconds = client._get_conn, client._request_timeout_ms / 1000
    client._request_timeout_ms = CONNECT_SECONDS * 1000

    async def connected(*args: Any, **options: Any) -> Any:
        if (connection := await get_connection(*args, **options)) is not None:
            connection._request_timeout = request_seconds
        return connection

    client._get_conn = connected
