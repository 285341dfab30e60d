"""Pages whose every chunk says which page and version it is from, and a full reading of a store."""

import random
from contextlib import closing

from conformance.asking import Asking
from durability.processes import embedder_named

import twofold
from twofold.records import ALL
from twofold.stores import open_store
from twofold.stores.filters import Scope
from twofold.stores.values import KeywordQuery

EVERYTHING = Scope(groups=ALL, hide_junk=False)
SECTIONS = 5
PAGES = 90
WORDS = ["kiln", "clay", "glaze", "wheel", "slip", "bisque", "cone", "trim", "wedge", "shelf", "oxide", "crack"]


def text_of(number, version="old"):
    chance = random.Random(f"{number}{version}")
    sections = (
        f"## Part {part}\n\nEvery {version} PG-{1000 + number} {' '.join(chance.choices(WORDS, k=22))}.\n\n"
        for part in range(SECTIONS)
    )
    return f"# Page {number}\n\n{''.join(sections)}"


def page_of(number, version="old"):
    return twofold.Page(f"p{number:05}", text_of(number, version))


def open_kb(folder, create=True):
    return twofold.open(folder, create=create, embedder=embedder_named("words"))


def fill(folder, pages=PAGES):
    with open_kb(folder) as kb:
        kb.configure(language="en", chunk_tokens=64, leg_timeout_ms=0)
        kb.add(map(page_of, range(pages)))


def answers(kb):
    responses = [kb.search(query, 10) for query in ("PG-1007", "trim the glaze on a wheel", "bisqeu", "new")]
    assert not any(response.degraded for response in responses)
    return [[hit.id for hit in response.results] for response in responses]


def contents(folder):
    """Each page with its chunks, and each chunk's vector. The snapshot must agree with them."""
    with closing(open_store(folder, "default", False)) as store:
        if (generation := store.generation()) is None:
            return {}, {}
        writes = store.dump(generation, "", 10**6)
        chunks = {(stored.page.id, at): new for stored, some, _ in writes for at, new in enumerate(some)}
        vectors = {place: new.vector.tobytes() for place, new in chunks.items() if new.vector is not None}
        counts = store.counts(generation)
        assert (counts.pages, counts.chunks, counts.embeddings["ok"]) == (len(writes), len(chunks), len(vectors))
        for word in ("old", "new"):
            asked = KeywordQuery([{word: 1.0}], {"text": 1.0}), embedder_named("words").embed_query(word)
            bm25, knn = Asking(store.reader(generation, EVERYTHING)).retrieve(*asked, len(chunks) + 1, None)
            assert (bm25.error, knn.error) == (None, None)
            assert {one[1:3] for one in bm25.found} == {at for at, new in chunks.items() if word in new.chunk.text}
            assert {one[1:3] for one in knn.found} == set(vectors)
        pages = {
            stored.page.id: (stored, [(new.chunk, new.to_embed.digest) for new in some], lineage)
            for stored, some, lineage in writes
        }
        return pages, vectors
