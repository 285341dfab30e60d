"""Kills a node of a three-node OpenSearch cluster during searches and indexing, and counts what was lost.

    TWOFOLD_STORE_ENGINES=opensearch TWOFOLD_OPENSEARCH_NODES=3 scripts/store_servers.sh uv run benchmarks/failover.py

It kills only a node that the script started for it. Vectors are hashed words, so no model competes for the cores.
"""

import argparse
import itertools
import os
import random
import signal
import sys
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np

import twofold
from twofold.stores.elastic.address import parse_address

PAGES, PAGES_A_BATCH, WRITERS, SEARCHERS = 200, 10, 2, 2
# Writers keep replacing the pages below this number.
REWRITTEN = 100
WORDS = ["invoice", "seat", "refund", "export", "webhook", "password", "domain", "report", "billing", "upload"]


class HashedWords:
    name, revision, dimension, window = "hashed-words", "1", 64, 512

    def load(self):
        pass

    def count_tokens(self, texts):
        return [len(text.split()) for text in texts]

    def embed(self, texts):
        return np.array([self.embed_query(text) for text in texts])

    def embed_query(self, text):
        return np.bincount([zlib.crc32(word.encode()) % 64 for word in text.split()], minlength=64).astype("f4")


def page(number, version):
    words = " ".join(random.Random(number).choices(WORDS, k=30))
    return twofold.Page(f"p{number}", f"# Error ERR-{10_000 + number}\n\nVersion {version} is about {words}.")


def write(kb, writer, stop, acknowledged, faults):
    """Each batch replaces some of this writer's pages, and adds as many."""
    chance, fresh = random.Random(writer), itertools.count(PAGES + writer, WRITERS)
    for version in itertools.takewhile(lambda _: not stop.is_set(), itertools.count(1)):
        old = chance.sample(range(writer, REWRITTEN, WRITERS), PAGES_A_BATCH // 2)
        pages = [page(number, version) for number in (*old, *itertools.islice(fresh, len(old)))]
        try:
            kb.add(pages)
        except twofold.TwofoldError as error:
            faults.append(f"failed write: {error}")
        else:
            acknowledged.extend(pages)


def search(kb, searcher, stop, answered, faults):
    chance = random.Random(searcher)
    while not stop.is_set():
        number = chance.randrange(PAGES)
        try:
            response = kb.search(f"ERR-{10_000 + number} {chance.choice(WORDS)}", 20)
        except twofold.TwofoldError as error:
            faults.append(f"failed search: {error}")
            continue
        found = [hit.page for hit in response.results]
        answered.append(response.ms)
        if response.degraded:
            faults.append(f"degraded search: {[stage.detail for stage in response.stages if stage.detail]}")
        elif found.count(f"p{number}") != 1 or found[0] != f"p{number}":
            faults.append(f"wrong search: p{number} in {found}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=30, help="how long the load runs before the kill, and after")
    parser.add_argument("--kill", choices=["manager", "follower"], default="manager")
    options = parser.parse_args()
    pids = os.environ.get("TWOFOLD_TEST_OPENSEARCH_PIDS", "").split()
    if len(pids) != 3:
        parser.error("Run this through scripts/store_servers.sh with three nodes, as --help shows.")
    url = f"{os.environ['TWOFOLD_TEST_OPENSEARCH']}?shards=3&replicas=1"
    hosts = parse_address(url).hosts

    def ask(path, node=0):
        return httpx.get(f"http://{hosts[node]}/{path}", timeout=120, trust_env=False).raise_for_status().json()

    acknowledged, answered, faults, stop = [page(number, 0) for number in range(PAGES)], [], [], threading.Event()
    handles = [twofold.open(url, "failover", embedder=HashedWords()) for _ in range(1 + WRITERS + SEARCHERS)]
    kb = handles.pop()
    kb.configure(language="en", leg_timeout_ms=0)
    kb.add(acknowledged)
    ask("_cluster/health?wait_for_status=green&timeout=100s")
    manager = int(ask("_cat/cluster_manager?format=json")[0]["node"][-1])
    victim = manager if options.kill == "manager" else (manager + 1) % 3
    with ThreadPoolExecutor(len(handles)) as pool:
        running = [pool.submit(write, handles.pop(), n, stop, acknowledged, faults) for n in range(WRITERS)]
        running += [pool.submit(search, handles.pop(), n, stop, answered, faults) for n in range(SEARCHERS)]
        try:
            time.sleep(options.seconds)
            held = [one["prirep"] for one in ask("_cat/shards?format=json") if one["node"] == f"opensearch{victim}"]
            os.kill(int(pids[victim]), signal.SIGKILL)
            writes, searches = len(acknowledged), len(answered)
            time.sleep(options.seconds)
        finally:
            stop.set()
    for one in running:
        one.result()
    for last in {one.id: one for one in acknowledged}.values():
        if (kept := kb.page(last.id)) is None or kept.text != last.text:
            faults.append(f"lost page: {last.id}")
    status, health = kb.status(), ask("_cluster/health", (victim + 1) % 3)
    print(f"Killed the {options.kill}, with {held.count('p')} primary shards and {held.count('r')} replicas.")
    print(f"Pages acknowledged: {writes - PAGES} before the kill, {len(acknowledged) - writes} after.")
    print(f"Searches answered: {searches} before the kill, {len(answered) - searches} after.")
    print(f"Now: {health['number_of_nodes']} nodes, {health['status']}, {status.pages} pages, {status.embeddings}.")
    for kind in ("lost page", "failed write", "failed search", "degraded search", "wrong search"):
        some = [fault for fault in faults if fault.startswith(kind)]
        print(f"{kind}: {len(some)}", *some[:3], sep="\n  ")
    return bool(faults) or len(acknowledged) == writes or len(answered) == searches


if __name__ == "__main__":
    sys.exit(main())
