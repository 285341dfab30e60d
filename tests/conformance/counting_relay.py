"""A TCP relay on loopback that counts how many times in sequence a client waits for a server, whatever the protocol."""

import selectors
import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit

# The server's answers are held back until the client has been silent for this long. So a batch that the client writes
# in pieces, or on several connections at once, counts as one round trip.
_SILENCE_SECONDS = 0.01


class CountingRelay:
    """`location` is the store's address with the relay in the server's place."""

    def __init__(self, server_location):
        parts = urlsplit(server_location)
        credentials, at, hosts = parts.netloc.rpartition("@")
        host, _, port = hosts.split(",")[0].rpartition(":")
        self._server = host, int(port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.location = parts._replace(netloc=f"{credentials}{at}127.0.0.1:{self._listener.getsockname()[1]}").geturl()
        self.round_trips = 0
        self._has_answered, self._is_closing = True, False
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._thread = threading.Thread(target=self._relay, daemon=True)
        self._thread.start()

    def count(self, action):
        before = self.round_trips
        action()
        return self.round_trips - before

    def close(self):
        self._is_closing = True
        self._thread.join()
        for key in list(self._selector.get_map().values()):
            key.fileobj.close()
        self._selector.close()

    def _relay(self):
        held = []
        while not self._is_closing:
            ready = self._selector.select(_SILENCE_SECONDS)
            for key, _ in ready:
                if key.fileobj is self._listener:
                    self._connect()
                else:
                    self._receive(key.fileobj, *key.data, held)
            if held and not ready:
                self._has_answered = True
                for client, data in held:
                    _pass_on(client, data)
                held.clear()

    def _connect(self):
        client, server = self._listener.accept()[0], socket.create_connection(self._server)
        for end, peer in ((client, server), (server, client)):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._selector.register(end, selectors.EVENT_READ, (peer, end is client))

    def _receive(self, end, peer, is_client, held):
        try:
            data = end.recv(1 << 20)
        except OSError:
            data = b""
        if not data:
            self._selector.unregister(end)
            end.close()
        if not is_client:
            held.append((peer, data))
            return
        if data and self._has_answered:
            self.round_trips, self._has_answered = self.round_trips + 1, False
        _pass_on(peer, data)


def _pass_on(end, data):
    """No data means that the other end has hung up."""
    with suppress(OSError):
        if data:
            end.sendall(data)
        else:
            end.shutdown(socket.SHUT_RDWR)
