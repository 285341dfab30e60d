"""Time and memory until a folder of markdown is searchable by keyword, and of a second run with nothing changed.

uv run python benchmarks/ingest.py DATA/aws-docs
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def write_files(dataset, folder):
    with (dataset / "corpus.jsonl").open(encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            path = folder / row["_id"]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(row["text"], encoding="utf-8")


def measure(label, *arguments):
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "twofold", *map(str, arguments)], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    seconds, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    print(f"{label}: {seconds:.1f} s ({cpu:.1f} s of CPU), {usage.ru_maxrss // 1024} MB at most", flush=True)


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
        measure("a cold keyword search", "search", "rotate access keys", "--mode=keyword", "-n1", "--store", store)


if __name__ == "__main__":
    main()
