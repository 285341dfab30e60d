"""Time and memory until a folder of markdown is searchable by keyword, and of a second run with nothing changed.

uv run python benchmarks/ingest.py DATA/aws-docs-small
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path


def write_files(dataset, folder):
    with (dataset / "corpus.jsonl").open(encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            path = folder / row["_id"]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(row["text"], encoding="utf-8")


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


def measure(label, *arguments):
    started, most = time.perf_counter(), 0
    with subprocess.Popen(
        [sys.executable, "-m", "twofold", *map(str, arguments)], stderr=subprocess.DEVNULL
    ) as process:
        while process.returncode is None:
            most = max(most, megabytes(process))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
    assert process.returncode == 0
    print(f"{label}: {time.perf_counter() - started:.1f} s, {most} MB at most", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="a BEIR folder whose ids are paths of markdown files")
    parser.add_argument("--store", help="keep the store here")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, store = Path(scratch, "pages"), args.store or Path(scratch, "store")
        write_files(args.dataset, folder)
        for label in ("first run", "nothing changed"):
            measure(label, "index", folder, "--no-embed", "--store", store)
        for megabytes_of_text in (4, 16):
            page = Path(scratch, f"huge-{megabytes_of_text}.md")
            page.write_text(joined(folder, megabytes_of_text * 1_000_000), encoding="utf-8")
            measure(f"one page of {megabytes_of_text} MB", "index", page, "--no-embed", "--store", page.with_suffix(""))


if __name__ == "__main__":
    main()
