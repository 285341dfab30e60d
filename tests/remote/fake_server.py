"""A model server on loopback, for the faults that a real one will not make on demand."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from fakes import WordEmbedder


def embeddings(body):
    rows = WordEmbedder(dimension=64).embed(body["input"]).tolist()
    return 200, {"data": [{"index": index, "embedding": row} for index, row in enumerate(rows)][::-1]}


class FakeServer(ThreadingHTTPServer):
    """It gives the `queued` replies first, and then those of `answer`. A reply is a status, a body and any headers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answer, self.queued, self.bodies, self.keys = embeddings, [], [], []
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def hang(self, body):
        self.released.wait(30)
        return 503, {}

    def __exit__(self, *error):
        self.released.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["content-length"])))
        server.bodies.append(body)
        server.keys.append(self.headers["authorization"])
        status, reply, *headers = server.queued.pop(0) if server.queued else server.answer(body)
        with suppress(ConnectionError):
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write((reply if isinstance(reply, str) else json.dumps(reply)).encode())

    def log_message(self, *arguments):
        pass
