"""Time and memory until a folder of markdown is searchable by keyword, and of a second run with nothing changed.

uv run python benchmarks/ingest.py DATA/aws-docs-small
uv run python benchmarks/ingest.py DATA/aws-docs-small --release PYTHON    # in turns with another release
uv run python benchmarks/ingest.py DATA/aws-docs --short-pages 13000 --release PYTHON
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

from short_pages import short_pages


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float


def articles(dataset):
    with (dataset / "corpus.jsonl").open(encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            yield row["_id"], row["text"]


def short_articles(dataset, count):
    for page in islice(short_pages(dataset.parent), count):
        yield page.id, f"---\ntitle: {json.dumps(page.title)}\n---\n{page.text}"


def write_files(files, folder):
    for name, text in files:
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


def joined(folder, size):
    texts = (path.read_text(encoding="utf-8") + "\n\n" for path in sorted(folder.rglob("*.md")))
    # Without groups of its own, a page is refused if any of its paragraphs could have been meant as some.
    return "---\ngroups: [staff]\n---\n" + "".join(texts)[:size]


def megabytes(process):
    """Its own memory and that of its workers."""
    listing = subprocess.run(
        ["ps", "-o", "rss=", "-p", str(process.pid), "--ppid", str(process.pid)], capture_output=True
    )
    return sum(map(int, listing.stdout.split())) // 1024


def cpu_seconds_of_children():
    times = os.times()
    return times.children_user + times.children_system


def measure(label, pages, store, python=sys.executable):
    command = [python, "-m", "twofold", "index", pages, "--no-embed", "--store", store]
    started, cpu_before, most = time.perf_counter(), cpu_seconds_of_children(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.returncode is None:
            most = max(most, megabytes(process))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
    assert process.returncode == 0, f"{command} failed"
    run = Run(time.perf_counter() - started, cpu_seconds_of_children() - cpu_before)
    print(f"{label}: {run.seconds:.1f} s, {run.cpu_seconds:.1f} s of CPU, {most} MB at most", flush=True)
    return run


def compare(folder, release, rounds):
    """Each run writes a new store. The two take turns, so that both meet the same load on the machine."""
    pythons = {"release": release, "this": sys.executable}
    runs = {label: [] for label in pythons}
    for _ in range(rounds):
        for label, python in pythons.items():
            with tempfile.TemporaryDirectory() as store:
                runs[label].append(measure(label, folder, store, python))
    pairs = list(zip(runs["release"], runs["this"], strict=True))
    by_clock = median(old.seconds / new.seconds for old, new in pairs)
    by_cpu = median(old.cpu_seconds / new.cpu_seconds for old, new in pairs)
    print(f"This is {by_clock:.2f} times as fast as the release, and {by_cpu:.2f} times by CPU time.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset", type=Path, help="a BEIR folder whose ids are paths of markdown files")
    parser.add_argument("--short-pages", type=int, metavar="COUNT", help="index so many 120-word pages of aws-docs")
    parser.add_argument("--release", metavar="PYTHON", help="compare with the twofold that this interpreter has")
    parser.add_argument("--rounds", type=int, default=3, help="how many turns each has, with --release")
    parser.add_argument("--store", help="keep the store here")
    args = parser.parse_args()
    files = short_articles(args.dataset, args.short_pages) if args.short_pages else articles(args.dataset)
    with tempfile.TemporaryDirectory() as scratch:
        folder, store = Path(scratch, "pages"), args.store or Path(scratch, "store")
        write_files(files, folder)
        if args.release:
            compare(folder, args.release, args.rounds)
            return
        for label in ("first run", "nothing changed"):
            measure(label, folder, store)
        for megabytes_of_text in (4, 16):
            page = Path(scratch, f"huge-{megabytes_of_text}.md")
            page.write_text(joined(folder, megabytes_of_text * 1_000_000), encoding="utf-8")
            measure(f"one page of {megabytes_of_text} MB", page, page.with_suffix(""))


if __name__ == "__main__":
    main()
