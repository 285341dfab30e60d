"""A whole search on a knowledge base from scale.py: warm, cold, and after one page changed.

uv run python benchmarks/latency.py DATA --chunks 100000
"""

import resource
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

from scale import ONE_PERCENT, arguments, kb_name, questions

import twofold


def milliseconds(action, *given, **options):
    started = time.perf_counter()
    action(*given, **options)
    return 1000 * (time.perf_counter() - started)


def warm(kb, label, texts, **options):
    for text in texts:
        kb.search(text, **options)
    times, stages = [], defaultdict(list)
    for text in texts * 3:
        started = time.perf_counter()
        response = kb.search(text, **options)
        times.append(1000 * (time.perf_counter() - started))
        assert response.results and not response.degraded, response.stages
        for stage in response.stages:
            stages[stage.name].append(stage.ms)
    parts = ", ".join(f"{name} {ms:.1f}" for name, some in stages.items() if (ms := statistics.median(some)) >= 0.3)
    print(
        f"{label}: median {statistics.median(times):.1f} ms, p95 {statistics.quantiles(times, n=20)[-1]:.1f} ({parts})"
    )


def command(*words):
    subprocess.run([Path(sys.executable).with_name("twofold"), *words], check=True, capture_output=True)


def one_page_changed(kb):
    pages = (twofold.Page("notice", f"The service window is on day {day}.", "Notice") for day in range(11))
    ms = statistics.median(milliseconds(kb.add, page) for page in pages)
    kb.delete("notice")
    return ms


def main():
    args = arguments(__doc__).parse_args()
    texts, name = questions(args.data), kb_name(args.chunks)
    with twofold.open(args.store, name) as kb:
        warm(kb, "light", texts)
        warm(kb, "light, 1% filter", texts, filter=ONE_PERCENT)
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")
    cold = (milliseconds(command, "search", text, "--store", args.store, "--kb", name) for text in texts[:9])
    print(f"a cold `twofold search`: {statistics.median(cold):.0f} ms")
    print(f"`twofold --help`: {statistics.median(milliseconds(command, '--help') for _ in range(9)):.0f} ms")
    with twofold.open(args.store, name) as large, twofold.open(args.store, "scale-small") as small:
        print(f"changing one page: {one_page_changed(large):.0f} ms here, {one_page_changed(small):.0f} ms on its own")
        small.drop()


if __name__ == "__main__":
    main()
