"""What the real OpenTelemetry SDK and the logs get from a server. Providers are global, hence the subprocess."""

import os
import subprocess
import sys
from pathlib import Path

SERVER = """
import logging, socket, sys, threading
import httpx, uvicorn
from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import ConsoleMetricExporter, PeriodicExportingMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
from remote.fake_server import FakeServer
import twofold
from twofold.serve.app import create_app

trace.set_tracer_provider(provider := TracerProvider())
provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter()))
metrics.set_meter_provider(MeterProvider([PeriodicExportingMetricReader(ConsoleMetricExporter())]))
logging.basicConfig()
store, question = sys.argv[1:]
model = FakeServer()
with twofold.open(store, embedder=f"openai:m@{model.url}") as base:
    base.configure(language="en")
    base.add(twofold.Page("leave", "Ask for leave a week ahead."))
app, listener = create_app(store), socket.create_server(("127.0.0.1", 0))
key = app.state.authenticator.pool.keys.create("test", None, (), False)[0]
server = uvicorn.Server(uvicorn.Config(app, access_log=True))
(thread := threading.Thread(target=server.run, args=[[listener]], daemon=True)).start()
url = f"http://127.0.0.1:{listener.getsockname()[1]}"
client = httpx.Client(base_url=url, headers={"x-api-key": key}, timeout=120, trust_env=False)

def ask():
    call = {"name": "search", "arguments": {"query": question}}
    replies = [
        client.get("/", params={"q": question}),
        client.get("/api/kb/default/search", params={"q": question}),
        client.get("/api/kb/default/context", params={"q": question, "max_tokens": 1}),
        client.post("/api/kb/default/search", json={"q": question}),
        client.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}),
    ]
    return [reply.status_code for reply in replies]

def crash(self, query, **options):
    raise KeyError(query)

assert ask() == [200, 200, 422, 200, 200]
model.answer = lambda body: (400, {"error": f"cannot embed {body['input']}"})
assert ask() == [200, 200, 422, 200, 200]
twofold.KnowledgeBase.search = crash
assert ask() == [200, 500, 422, 500, 200]
server.should_exit = True
thread.join()
"""


def test_no_span_metric_or_log_line_holds_the_query(tmp_path):
    command = [sys.executable, "-c", SERVER, tmp_path, "leave for chemotherapy"]
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    run = subprocess.run(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert run.returncode == 0, run.stdout[-2000:]
    spans = ["GET /api/kb/{kb}/search", "tools/call search", "twofold.search"]
    for seen in [*spans, "http.server.request.duration", 'search HTTP/1.1" 200', "cannot embed", "Unexpected KeyError"]:
        assert seen in run.stdout
    assert "chemotherapy" not in run.stdout
