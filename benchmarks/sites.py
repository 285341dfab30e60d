"""The right page first on real sites, with default settings, beside LanceDB on the same chunks and vectors.

LANCEDB_LOG=error uv run --group peers python benchmarks/sites.py DATA/sites
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import lancedb
from lancedb.index import FTS
from no_answer import ANSWERED, KINDS, labelled
from quality import row
from scale import batches

import twofold


def peer_of(kb, folder):
    """LanceDB's hybrid search: its full-text index, an exact vector scan, and its default fusion."""
    rows = [
        {"page": stored.page.id, "text": f"{stored.page.title}\n{new.chunk.text}", "vector": new.vector}
        for writes in batches(kb._store)
        for stored, chunks, _ in writes
        for new in chunks
        if stored.standing.state == "listed"
    ]
    table = lancedb.connect(folder).create_table("chunks", rows)
    embedder = kb._models.embedder_of(kb._store.generation())
    table.create_index("text", config=FTS())

    def pages(text):
        query = table.search(query_type="hybrid").vector(embedder.embed_query(text)).text(text.replace('"', " "))
        return query.limit(50).to_arrow()["page"].to_pylist()

    return pages


def outcomes(site, store, misses):
    """Pairs of a column and whether one question counts towards it."""
    with twofold.open(store, site.name) as kb, tempfile.TemporaryDirectory() as folder:
        kb.index(site / "docs")
        peer = peer_of(kb, folder)
        for one in labelled(site / "questions.jsonl"):
            response = kb.search(one.text, 10, log=False)
            own = [hit.page for hit in response.results]
            yield f"flagged: {one.kind}", response.low_confidence
            for name, pages in {"twofold": own, "LanceDB": peer(one.text)}.items() if one.pages else ():
                for label, rank in (("first", 1), ("top three", 3)):
                    yield f"{name} {label}", not one.pages.isdisjoint(list(dict.fromkeys(pages))[:rank])
            is_wrong = one.pages and one.pages.isdisjoint(own[:1])
            if misses and (is_wrong or response.low_confidence == (one.kind == ANSWERED)):
                print(f"{one.text!r}: wanted {sorted(one.pages)}, found {own[:3]}, flagged {response.low_confidence}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", type=Path, help="a folder of sites, each with docs/ and questions.jsonl")
    parser.add_argument("--store", default=".twofold")
    parser.add_argument("--misses", action="store_true", help="list each wrong first page and wrong flag")
    args = parser.parse_args()
    results = defaultdict(lambda: defaultdict(list))
    for site in sorted(args.sites.iterdir()):
        for column, counts in outcomes(site, args.store, args.misses):
            results[site.name][column].append(counts)
            results["all"][column].append(counts)
    columns = [f"{name} {label}" for name in ("twofold", "LanceDB") for label in ("first", "top three")]
    columns += [f"flagged: {kind}" for kind in KINDS]
    row("Site", columns)
    for name, some in results.items():
        row(name, (f"{fmean(some[column]):.1%} of {len(some[column])}" for column in columns))


if __name__ == "__main__":
    main()
