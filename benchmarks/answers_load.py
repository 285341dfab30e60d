"""How much answers that stream from a slow chat model slow down the searches of the same worker.

Rounds with and without the answers take turns, so that both share any noise. The model is a mock on loopback that
sends words until its caller hangs up. This sets `chat` in the knowledge base, and restores it at the end.

uv run python benchmarks/answers_load.py STORE KB "a question that its pages answer" [--answers 50]
"""

import argparse
import asyncio
import json
import multiprocessing
import socket
import statistics
import time
from contextlib import ExitStack, suppress
from itertools import count

from load import keys
from measuring import COMMAND, cpu_seconds, serving

import twofold


def run_model(listener, words_a_second):
    def event(text):
        return f"data: {json.dumps({'choices': [{'delta': {'content': text}}]})}\n\n".encode()

    async def reply(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n" + event("It says so [1]."))
        with suppress(ConnectionError):
            while True:
                await asyncio.sleep(1 / words_a_second)
                writer.write(event(" word"))
                await writer.drain()

    async def serve():
        await (await asyncio.start_server(reply, sock=listener)).serve_forever()

    asyncio.run(serve())


def search_times(remote, question, numbers, seconds):
    """In milliseconds. No question is asked twice, so no cache decides the figure."""
    times, until = [], time.perf_counter() + seconds
    while (started := time.perf_counter()) < until:
        assert not remote.search(f"{question} {next(numbers)}").degraded
        times.append(1000 * (time.perf_counter() - started))
    return times


def share_of_a_core(server, seconds):
    before = cpu_seconds(server.pid)
    time.sleep(seconds)
    return (cpu_seconds(server.pid) - before) / seconds


def measure(server, remote, args):
    numbers, alone, beside, shares = count(), [], [], []
    search_times(remote, args.question, numbers, args.seconds)
    for _ in range(args.rounds):
        alone += search_times(remote, args.question, numbers, args.seconds)
        with ExitStack() as stack:
            streams = [stack.enter_context(remote.ask_stream(args.question)) for _ in range(args.answers)]
            assert all("[1]" in next(stream) or "[1]" in next(stream) for stream in streams), "No model was called."
            beside += search_times(remote, args.question, numbers, args.seconds)
            shares.append(share_of_a_core(server, args.seconds))
            assert all("word" in next(stream) + next(stream) for stream in streams), "An answer has stopped."
        time.sleep(0.3)  # The server closes the model's connections.
    print(f"The answers alone take {statistics.mean(shares):.1%} of a core.")
    for name, summary in {"median": statistics.median, "mean": statistics.mean}.items():
        before, after = summary(alone), summary(beside)
        print(f"{name}: {before:.1f} ms alone, {after:.1f} beside {args.answers} answers, {after / before:.2f} times")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("store", "kb", "question"):
        parser.add_argument(name)
    parser.add_argument("--answers", type=int, default=50)
    parser.add_argument("--words", type=float, default=10, help="a second, in each answer")
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=1.5, help="of each half of a round")
    args = parser.parse_args()
    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        model = multiprocessing.Process(target=run_model, args=(listener, args.words), daemon=True)
        model.start()
        stack.callback(model.terminate)
        base = stack.enter_context(twofold.open(args.store, args.kb, create=False))
        stack.callback(base.configure, chat=base.settings.chat or None)
        base.configure(chat=f"openai:mock@http://127.0.0.1:{listener.getsockname()[1]}/v1")
        [key] = stack.enter_context(keys(COMMAND, args.store, args.kb, 1))
        server, started = stack.enter_context(serving(COMMAND, args.store, "--workers=1", "--rate=100000"))
        measure(server, stack.enter_context(twofold.connect(started["url"], key, args.kb)), args)


if __name__ == "__main__":
    main()
