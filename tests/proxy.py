"""A loopback TCP proxy that can cut, refuse and silently stall the connections through it.

It runs on a thread of its own, so it serves async tests, plain ones and other processes alike.
"""

import asyncio
import contextlib
import socket
import struct
import threading
from urllib.parse import urlsplit

LOOPBACK = "127.0.0.1"


class Proxy:
    """Stands before the server that `url` names. Give clients `proxy.url` in its place."""

    def __init__(self, url):
        target = urlsplit(url)
        assert target.hostname == LOOPBACK, "the proxy only serves this machine"
        self._target_port = target.port
        self._listener = socket.create_server((LOOPBACK, 0))
        self.port = self._listener.getsockname()[1]
        self.url = url.replace(f"{LOOPBACK}:{target.port}", f"{LOOPBACK}:{self.port}", 1)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._pairs = set()
        self._refusing = self._stalling = False
        self._trap = None
        self.sprung = threading.Event()

    def __enter__(self):
        self._thread.start()
        listening = self._loop.create_server(lambda: _Pair(self).client, sock=self._listener)
        self._server = asyncio.run_coroutine_threadsafe(listening, self._loop).result()
        return self

    def __exit__(self, *_):
        self.refuse()
        self._do(self._server.close)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @property
    def connections(self):
        return len(self._pairs)

    def cut(self):
        """Reset every open connection. New ones are served."""
        self._each(_Pair.reset)

    def refuse(self):
        """Reset every open connection, and each new one until `mend`."""
        self._refusing = True
        self.cut()

    def stall(self, new_too=True):
        """Pass nothing on, not even a close, until `mend`. Neither end is told."""
        self._stalling = new_too
        self._each(_Pair.hold)

    def forget(self):
        """Stall the open connections for good, as a failover or a firewall can. New ones are served."""
        self._each(_Pair.forget)

    def lose_answer_to(self, marker):
        """Once: pass on the next request that holds these bytes, then reset when it is answered."""
        self.sprung.clear()
        self._trap = marker

    def mend(self):
        """Serve again. What a stall held back arrives late."""
        self._refusing = self._stalling = False
        self._each(_Pair.release)

    def _each(self, act):
        self._do(lambda: [act(pair) for pair in list(self._pairs)])

    def _do(self, act):
        async def on_the_loop():
            act()
            await asyncio.sleep(0)

        asyncio.run_coroutine_threadsafe(on_the_loop(), self._loop).result()


class _Pair:
    """A client's connection, and the one made to the server for it."""

    def __init__(self, proxy):
        self.proxy = proxy
        self.client, self.server = _End(self), _End(self)
        self.held = proxy._stalling
        self.doomed = self.forgotten = False

    def opened(self, end):
        if end is self.client:
            self.proxy._pairs.add(self)
            if self.proxy._refusing:
                self.reset()
                return
            self._dialling = asyncio.ensure_future(self._dial())
        self._flow()

    async def _dial(self):
        try:
            await self.proxy._loop.create_connection(lambda: self.server, LOOPBACK, self.proxy._target_port)
        except OSError:
            self.reset()
        if self not in self.proxy._pairs:
            self.reset()

    def received(self, end, data):
        if end is self.server and self.doomed:
            self.reset()
            self.proxy.sprung.set()
            return
        if end is self.client and self.proxy._trap and self.proxy._trap in data:
            self.proxy._trap, self.doomed = None, True
        (self.server if end is self.client else self.client).owed += data
        self._flow()

    def closed(self, end):
        end.ended = True
        self._flow()

    def hold(self):
        self.held = True

    def forget(self):
        self.held = self.forgotten = True

    def release(self):
        self.held = self.forgotten
        self._flow()

    def _flow(self):
        if self.held or self.server.transport is None:
            return
        for end in (self.client, self.server):
            if end.owed and not end.transport.is_closing():
                end.transport.write(bytes(end.owed))
            end.owed.clear()
        if self.client.ended or self.server.ended:
            self.client.transport.close()
            self.server.transport.close()
            self.proxy._pairs.discard(self)

    def reset(self):
        self.proxy._pairs.discard(self)
        for end in (self.client, self.server):
            if end.transport is not None:
                with contextlib.suppress(OSError):
                    # Not lingering makes the close a reset, as when a network drops a connection.
                    end.transport.get_extra_info("socket").setsockopt(
                        socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
                    )
                end.transport.abort()


class _End(asyncio.Protocol):
    def __init__(self, pair):
        self.pair = pair
        self.transport = None
        self.owed = bytearray()
        self.ended = False

    def connection_made(self, transport):
        self.transport = transport
        self.pair.opened(self)

    def data_received(self, data):
        self.pair.received(self, data)

    def connection_lost(self, _):
        self.pair.closed(self)
