"""A whole search on a server store, beside an earlier release's search and the articles' own queries.

All of them search the same text with the same free embedder, and take turns within one run. The earlier release runs in
a child process, on a store that it filled itself. What is on the server already is not loaded again.

TWOFOLD_STORE_ENGINES=postgresql scripts/store_servers.sh \\
    uv run python benchmarks/server_search.py DATA --release PATH/.venv/bin/python
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

from short_pages import exported_chunks, free_embedder, prepared_export

import twofold
from twofold.evaluate.datasets import read_questions


def arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of the unpacked data sets")
    parser.add_argument("--chunks", type=int, default=20_000)
    parser.add_argument("--cache", type=Path, default=".twofold", help="the folder that keeps the prepared exports")
    parser.add_argument("--release", help="the Python of an environment that has an earlier release of twofold")
    parser.add_argument("--whole-articles", action="store_true", help="do not cut the articles into short pages")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--as-child", metavar="URL", help=argparse.SUPPRESS)
    return parser.parse_args()


def loaded(url, args, cache):
    """The knowledge base on the server, and the export that it was filled from."""
    export = prepared_export(args.data, args.chunks, cache, args.whole_articles)
    kb = twofold.open(url, export.name.partition(".")[0], embedder=free_embedder)
    if not kb.counts()["pages"]:
        kb.import_from(export)
    return kb, export


def timed(search, text):
    started = time.perf_counter()
    search(text)
    return 1000 * (time.perf_counter() - started)


def whole_search(kb, text):
    response = kb.search(text)
    assert response.results and not response.degraded, response.stages


def answer_parent(args):
    """Time each question that arrives on standard input, and print the milliseconds."""
    kb, _ = loaded(args.as_child, args, args.cache / "release")
    with kb:
        for line in sys.stdin:
            print(timed(partial(whole_search, kb), line.strip()), flush=True)


@contextmanager
def earlier_release(python, url):
    """A function that times a search by the release. A store has one format, so the release gets its own."""
    own_url = f"{url}?schema=released" if url.startswith("postgres") else f"{url.rpartition('/')[0]}/released"
    command = [python, __file__, *sys.argv[1:], "--as-child", own_url]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:

        def time_search(text):
            print(text, file=child.stdin, flush=True)
            return float(child.stdout.readline())

        yield time_search


def article_query(engine, url, export):
    """A label, and a context manager that loads the export's chunks and gives the article's search as a function."""
    if engine == "postgresql":
        from article_sql import first_article

        return "the first article's SQL", first_article(url, export)
    from article_msearch import second_article

    return "the second article's msearch", second_article(url, export)


def report(timers, texts, warm_up, rounds):
    """Each timer has its turn at every question, so all share any noise.

    Stores and servers remember some answers, so a question's first asking is reported apart from its repeats.
    """
    times = defaultdict(list)
    for text in warm_up + texts * (rounds + 1):
        for label, timer in timers.items():
            times[label].append(timer(text))
    repeats_from = len(warm_up) + len(texts)
    for name, part in (("First asking", slice(len(warm_up), repeats_from)), ("Repeats", slice(repeats_from, None))):
        print(name)
        own_median = None
        for label, some in times.items():
            median, p95 = statistics.median(some[part]), statistics.quantiles(some[part], n=20)[-1]
            ratio = f", {median / own_median:.2f} times as long" if own_median else ""
            print(f"  {label}: median {median:.1f} ms, p95 {p95:.1f}{ratio}", flush=True)
            own_median = own_median or median


def main():
    args = arguments()
    if args.as_child:
        answer_parent(args)
        return
    engine = os.environ["TWOFOLD_STORE_ENGINES"]
    url = os.environ[f"TWOFOLD_TEST_{engine.upper()}"]
    texts = [" ".join(question.text.split()) for question in read_questions(args.data / "aws-docs")]
    kb, export = loaded(url, args, args.cache)
    # A JVM is slow for its first few hundred requests.
    warm_up = [
        " ".join(chunk.text.split()[10:20]) or chunk.title for chunk in islice(exported_chunks(export), 0, 15_000, 100)
    ]
    with kb, ExitStack() as stack:
        print(f"{engine}, {kb.counts()['chunks']} chunks", flush=True)
        timers = {"a whole search": partial(timed, partial(whole_search, kb))}
        if args.release:
            timers["the earlier release"] = stack.enter_context(earlier_release(args.release, url))
        label, article = article_query(engine, url, export)
        if article:
            timers[label] = partial(timed, stack.enter_context(article))
        report(timers, texts, warm_up, args.rounds)


if __name__ == "__main__":
    main()
