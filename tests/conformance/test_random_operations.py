import random
from dataclasses import dataclass, field

import pytest
from conformance.shelf import Shelf, pages_of, recipe, vector_of

from twofold.stores.filter_parsing import parse_filter
from twofold.stores.filters import Scope
from twofold.stores.values import PageWrite

WORDS = ["ant", "bee", "cat", "dog", "eel"]
OPERATIONS = ["put"] * 4 + ["embed", "embed", "edit", "edit", "fail", "delete", "withhold"]
OPERATIONS += ["maintain", "check", "reopen", "begin", "finish"]


@dataclass
class Model:
    """A page. `embedded` and `failed` are among its texts."""

    texts: list
    groups: list
    team: int
    junk: str
    withheld: bool = False
    embedded: set = field(default_factory=set)
    failed: set = field(default_factory=set)


@pytest.mark.parametrize("seed", range(3))
def test_random_operations_on_two_handles_agree_with_a_dictionary(connect, seed):
    chance, stores, pages = random.Random(seed), [connect(), connect()], {}
    for step in range(50):
        shelf, name = Shelf(chance.choice(stores)), chance.choice("abcdef")
        match operation := chance.choice(OPERATIONS):
            case "put" | "edit":
                # The step makes each text new, so that only those which an edit keeps have a vector.
                texts = [f"{' '.join(chance.sample(WORDS, 2))} s{step}x{n}" for n in range(chance.randrange(4))]
                kept = sorted(pages[name].embedded)[:2] if operation == "edit" and name in pages else []
                groups, junk = chance.choice([[], [], ["hr"]]), chance.choice(["", "", "", "an error page"])
                page = pages[name] = Model(texts + kept, groups, chance.randrange(3), junk, embedded=set(kept))
                shelf.put(name, *page.texts, groups=groups, junk=junk, metadata={"team": page.team})
            case "embed":
                shelf.embed()
                for page in pages.values():
                    page.embedded, page.failed = set(page.texts), set()
            case "fail" if name in pages:
                shelf.store.fail_vectors(shelf.generation, list(map(shelf.digest, pages[name].texts)), "down")
                pages[name].failed = set(pages[name].texts) - pages[name].embedded
            case "delete":
                assert shelf.store.delete_pages([name]) == (pages.pop(name, None) is not None)
            case "withhold" if name in pages:
                shelf.store.withhold([name], "broken")
                pages[name].withheld = True
            case "maintain":
                shelf.store.maintain(shelf.generation)
            case "check":
                shelf.store.check()
            case "reopen":
                stores.pop(0).close()
                stores.append(connect())
            case "begin":  # Other operations come between a rebuild's start and its end.
                chunk_some(shelf, pages, 2)
            case "finish":
                begun = chunk_some(shelf, pages, 100)
                waiting = shelf.store.unembedded(begun, "", 100)
                shelf.store.put_vectors(begun, {digest: vector_of(text) for digest, text in waiting})
                assert shelf.store.activate(begun, shelf.generation)
                for page in pages.values():
                    page.embedded, page.failed = set(page.texts), set()
        compare(Shelf(chance.choice(stores)), pages, chance)


def chunk_some(shelf, pages, most):
    begun = shelf.store.begin_generation(recipe())
    left = shelf.store.unchunked(begun, most)
    shelf.store.put_chunks(begun, [PageWrite(s, list(map(shelf.chunk, pages[s.page.id].texts))) for s in left])
    return begun


def compare(reader, pages, chance):
    word, groups, team = chance.choice(WORDS), chance.choice([(), ("hr",)]), chance.choice([0, 0, 1, 2])
    scope = Scope(parse_filter({"team": {"gte": team}} if team else None), groups)
    allowed = {
        name: page
        for name, page in pages.items()
        if not page.withheld and not page.junk and page.team >= team and (groups or not page.groups)
    }
    visible = {(name, at): text for name, page in allowed.items() for at, text in enumerate(page.texts)}
    holding = sorted(place for place, text in visible.items() if word in text)
    cosines = {at: vector_of(text) @ vector_of(word) for at, text in visible.items() if text in pages[at[0]].embedded}
    assert sorted(one[1:3] for one in reader.bm25(word, scope)) == holding
    assert {one[1:3]: one.score for one in reader.knn(word, scope)} == pytest.approx(cosines, abs=1e-5)
    assert set(pages_of(reader.matches(word, scope))) == {name for name, _ in holding}
    name = chance.choice("abcdef")
    assert reader.texts(name, scope) == (allowed[name].texts if name in allowed else [])
    counts, sizes = reader.counts(), [(len(p.texts), len(p.embedded), len(p.failed)) for p in pages.values()]
    totals = [sum(size[column] for size in sizes) for column in range(3)]
    assert [counts.pages, counts.chunks, counts.embeddings["ok"], counts.failed] == [len(pages), *totals]
