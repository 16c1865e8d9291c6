"""Starting the service."""

import asyncio
import ipaddress
import logging
import os
import socket
from contextlib import suppress
from dataclasses import replace

import uvicorn
from filelock import FileLock, Timeout
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from shollkit.errors import InputError
from shollkit.service.app import create_app
from shollkit.service.logs import log, start_logging
from shollkit.service.storage.accounts import Accounts
from shollkit.service.storage.database import Database
from shollkit.settings.service import Service

FIRST_USER = "admin"
_SECONDS_FOR_OPEN_REQUESTS = 5
_BYTES_PER_READ = 2 << 20


def serve(settings: Service) -> None:
    """Serve until told to stop. The address, and on the first start a token, go to standard output."""
    os.umask(0o077)  # other accounts on this machine may be other labs'
    database = Database(settings.data, create=True)
    try:
        lock = FileLock(database.folder / "server.lock").acquire(timeout=1)
    except Timeout:
        raise InputError(f"{database.folder}: another server is using this folder; stop it, or choose --data") from None
    with lock, _listen(settings) as listener:
        start_logging()
        host, port = listener.getsockname()[:2]
        accounts = Accounts(database)
        if not accounts.names():
            print(f"The token of the first user, {FIRST_USER}. It is shown only now:\n{accounts.add(FIRST_USER)}")
        print(f"Serving on http://{f'[{host}]' if ':' in host else host}:{port}", flush=True)
        log("server started", host=host, port=port, data=database.folder)
        if not ipaddress.ip_address(host).is_loopback:
            log("tokens and studies cross the network unencrypted; serve through a proxy with TLS", logging.WARNING)

        # Once it has freed a block this large, glibc reuses the buffers of those reads, and does not map each afresh.
        bytearray(8 * _BYTES_PER_READ)
        app = create_app(database, replace(settings, data=database.folder))
        config = uvicorn.Config(
            app,
            http=_LargeReads,
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=_SECONDS_FOR_OPEN_REQUESTS,
        )
        with suppress(KeyboardInterrupt):  # uvicorn raises it again once it has stopped
            uvicorn.Server(config).run([listener])


class _LargeReads(HttpToolsProtocol):
    """With asyncio's own 256 kB at a time, an upload takes nearly twice as much of the processor."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        if hasattr(transport, "max_size"):
            transport.max_size = _BYTES_PER_READ
        super().connection_made(transport)


def _listen(settings: Service) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise InputError(
            f"cannot listen on {settings.host}:{settings.port} ({error}); choose --port or --host"
        ) from None
    # asyncio sets this only on sockets of its own making. Without it, each reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
