"""The HTTP server's sockets. One thread serves all clients, and idle ones are dropped to make room for new ones."""

import asyncio
import logging
import socket
import threading
from contextlib import suppress

from aiohttp import web
from aiohttp.http import HttpProcessingError

from monitor.config import Address
from monitor.daemon.routes import Routes
from monitor.errors import InputError

CONNECTIONS = 256
_BURST = 16

_errors = logging.getLogger("monitor.http")
# A malformed request gets its 400. Logging it would let any client fill the log, and could quote its credentials.
_errors.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))


def listen_on(address: Address) -> socket.socket:
    """`[::]` listens on both IPv4 and IPv6, as in Go, so that one setting suits any cluster."""
    if address.host == "::" and not socket.has_dualstack_ipv6():
        address = Address("0.0.0.0", address.port)
    try:
        family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        both = address.host == "::"
        return socket.create_server(address, family=family, backlog=socket.SOMAXCONN, dualstack_ipv6=both)
    except (OSError, ValueError) as error:
        cause = (getattr(error, "strerror", None) or str(error)).partition(" (")[0]
        raise InputError(f"Cannot listen on {address}: {cause}. Choose another with `listen` or --listen.") from None


class Server:
    def __init__(self, listener: socket.socket, routes: Routes) -> None:
        self._listener, self._routes = listener, routes
        self._clients: dict[int, socket.socket] = {}  # by descriptor, least recently active first
        self._greetings: set[asyncio.Task[None]] = set()
        self._loop = asyncio.new_event_loop()
        self._accepting = self._loop.create_task(self._accept())
        self._thread = threading.Thread(target=self._run, name="http", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._accepting.cancel)
        self._thread.join(1)
        self._routes.close()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(asyncio.wait([self._accepting]))

    async def _accept(self) -> None:
        """Accepts by hand, to limit stalled clients. asyncio's server reports a client only after its TLS handshake."""
        protocols = web.Server(self._answer, handler_cancellation=True, access_log=None, logger=_errors)
        self._listener.setblocking(False)
        while True:
            try:
                client, _ = await self._loop.sock_accept(self._listener)
            except OSError:  # out of descriptors, most likely
                self._make_room(len(self._clients) // 2)
                await asyncio.sleep(0.05)
                continue
            self._make_room(CONNECTIONS - 1)
            self._clients[client.fileno()] = client
            greeting = self._loop.create_task(self._greet(client, protocols))
            self._greetings.add(greeting)
            greeting.add_done_callback(self._greetings.discard)
            if len(self._greetings) % _BURST == 0:  # else sock_accept would never yield while clients queue
                await asyncio.sleep(0)

    async def _greet(self, client: socket.socket, protocols: web.Server) -> None:
        with suppress(OSError):  # a handshake that failed
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await self._loop.connect_accepted_socket(protocols, client, ssl=self._routes.access.tls)

    def _make_room(self, keep: int) -> None:
        self._clients = {number: client for number, client in self._clients.items() if client.fileno() >= 0}
        for number in list(self._clients)[: max(0, len(self._clients) - keep)]:
            with suppress(OSError):
                self._clients.pop(number).shutdown(socket.SHUT_RDWR)  # its transport sees the end, and closes it

    async def _answer(self, request: web.BaseRequest) -> web.StreamResponse:
        if (connection := request.get_extra_info("socket")) and (
            client := self._clients.pop(connection.fileno(), None)
        ):
            self._clients[connection.fileno()] = client
        return await self._routes.answer(request)
