"""Answers a second from `twofold serve` with default options, to clients that each ask again as soon as they hear.

No question is asked twice, and each client has its own key, so neither a cache nor a rate limit decides the figure.
Another version of twofold needs its own store, with a knowledge base of the same name.

uv run python benchmarks/load.py DATA --chunks 100000 [--beside OTHER/bin/twofold OTHER_STORE]
uv run python benchmarks/load.py DATA --site fastapi    # on DATA/sites/fastapi/docs, indexed as `fastapi`
"""

import asyncio
import json
import random
import re
import statistics
import subprocess
import time
from contextlib import ExitStack, contextmanager
from urllib.parse import urlencode, urlsplit

from measuring import COMMAND, megabytes, serving
from scale import arguments, kb_name, questions

WARM_UP_SECONDS, ROUNDS = 5, 3


def varied(texts):
    """Each question with one word of another."""
    words = sorted({word for text in texts for word in re.findall(r"[a-z]{4,}", text)})
    asked = [f"{text} {word}" for text in texts for word in words]
    random.Random(0).shuffle(asked)
    return iter(asked)


@contextmanager
def keys(command, store, kb, number, *options):
    def run(*words):
        return json.loads(subprocess.check_output([command, "keys", *words, f"--store={store}", "--json"]))

    made = [run("create", f"--kb={kb}", *options) for _ in range(number)]
    try:
        yield [one["key"] for one in made]
    finally:
        for one in made:
            run("revoke", one["id"])


class Load:
    def __init__(self, stack, command, store, kb, texts, clients):
        self.keys = stack.enter_context(keys(command, store, kb, clients))
        self.server, started = stack.enter_context(serving(command, store))
        self.address, self.kb, self.questions = urlsplit(started["url"]), kb, varied(texts)
        self.rates, self.times, self.failed = [], [], 0

    async def client(self, key, until, answers):
        """Bare HTTP, as the clients share the server's cores. An answer is its time, or None if it is not whole."""
        reader, writer = await asyncio.open_connection(self.address.hostname, self.address.port)
        while (started := time.perf_counter()) < until:
            query = urlencode({"q": next(self.questions), "size": 8, "snippets": "true"})
            headers = f"host: {self.address.netloc}\r\nx-api-key: {key}"
            writer.write(f"GET /api/kb/{self.kb}/search?{query} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
            head = await reader.readuntil(b"\r\n\r\n")
            body = json.loads(await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1])))
            is_whole = head.startswith(b"HTTP/1.1 200") and not body["degraded"] and body["results"][0]["snippet"]
            answers.append(1000 * (time.perf_counter() - started) if is_whole else None)
        writer.close()

    async def run(self, seconds):
        started, answers = time.perf_counter(), []
        await asyncio.gather(*(self.client(key, started + seconds, answers) for key in self.keys))
        return answers, time.perf_counter() - started

    def measure(self, seconds):
        answers, took = asyncio.run(self.run(seconds))
        self.times += filter(None, answers)
        self.failed += answers.count(None)
        self.rates.append((len(answers) - answers.count(None)) / took)

    def report(self, label):
        rate, p95 = statistics.median(self.rates), statistics.quantiles(self.times, n=20)[-1]
        print(f"{label}: {rate:.0f} answers a second, median {statistics.median(self.times):.0f} ms, p95 {p95:.0f}")
        print(f"  {len(self.times)} answers, {self.failed} failed or degraded, {megabytes(self.server.pid)} MB (PSS)")
        return rate


def main():
    parser = arguments(__doc__)
    parser.add_argument("--site")
    parser.add_argument("--beside", nargs=2, metavar=("COMMAND", "STORE"))
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=10, help=f"of each of {ROUNDS} rounds")
    args = parser.parse_args()
    texts, kb = questions(args.data, args.site), args.site or kb_name(args.chunks)
    versions = {"this version": (COMMAND, args.store)} | ({"the other": args.beside} if args.beside else {})
    with ExitStack() as stack:
        loads = {label: Load(stack, *version, kb, texts, args.clients) for label, version in versions.items()}
        for load in loads.values():
            # The first answer may wait for an index to load.
            asyncio.run(load.run(0.1))
            asyncio.run(load.run(WARM_UP_SECONDS))
        for _ in range(ROUNDS):
            for load in loads.values():
                load.measure(args.seconds)
        own, *others = [load.report(label) for label, load in loads.items()]
    for other in others:
        print(f"{own / other:.1f} times as many answers a second")


if __name__ == "__main__":
    main()
