import gc
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from weakref import WeakSet

import pytest

import twofold
from twofold import caches
from twofold.caches import Cache, cached


def traced_bytes():
    gc.collect()
    return tracemalloc.get_traced_memory()[0]


@pytest.fixture
def tracing():
    tracemalloc.start()
    yield
    tracemalloc.stop()


def test_the_oldest_entries_make_room_for_a_large_one():
    cache = Cache(10_000)
    for key in "abc":
        cache.put(key, "x" * 2500)
    cache.put("d", "x" * 5000)
    assert list(cache) == ["c", "d"]


def test_a_value_larger_than_the_cache_is_returned_and_not_kept():
    cache = Cache(1000, make=lambda length: "x" * length)
    assert (len(cache[10]), len(cache[5000])) == (10, 5000)
    assert list(cache) == [10]


def test_threads_get_their_values_while_entries_are_evicted():
    cache = Cache(3000, make=str)
    keys = [number % 37 for number in range(5000)]
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda _: [cache[key] for key in keys], range(4)))
    assert results == [list(map(str, keys))] * 4
    assert len(cache) < 12


@pytest.fixture
def no_other_is_open(monkeypatch):
    monkeypatch.setattr(caches, "_open_knowledge_bases", WeakSet())


def test_shared_caches_are_emptied_only_when_the_last_knowledge_base_closes(tmp_path, embedder, no_other_is_open):
    calls = []
    note = cached(10_000)(lambda *arguments: calls.append(arguments))
    with twofold.open(tmp_path, "stays", embedder=embedder):
        note("a", 1)
        twofold.open(tmp_path, "goes", embedder=embedder).close()
        note("a", 1)
        assert calls == [("a", 1)]
    note("a", 1)
    assert calls == [("a", 1)] * 2


def test_long_filters_are_not_kept(kb, request):
    kb.add([twofold.Page(f"p{number}", f"Page {number} of the guide.") for number in range(5)])
    kb.search("guide", filter={"$page": ["p1"]})
    request.getfixturevalue("tracing")
    before = traced_bytes()
    for user in range(8):
        allowed = {"$page": [f"user{user}/page{number}" for number in range(2000)] + ["p1"]}
        assert [hit.page for hit in kb.search("guide", filter=allowed).results] == ["p1"]
        kb.facets(filter=allowed)
    assert traced_bytes() - before < 400_000  # The lists take over a megabyte.


def test_closed_knowledge_bases_leave_nothing_in_memory(tmp_path, embedder, request, no_other_is_open):
    def use(number):
        """Every knowledge base has words, titles, rules and filters of its own."""
        pages = [
            twofold.Page(
                f"site{number}/page{page}",
                f"## Export {number} {page}\n\nExport the " + " ".join(f"w{number}x{page}x{at}" for at in range(100)),
                title=f"Export guide {number} {page}",
            )
            for page in range(6)
        ]
        with twofold.open(tmp_path / str(number), embedder=embedder) as kb:
            kb.configure(language="en", synonyms=f"export = dump{number}")
            kb.add(pages)
            for page in pages:
                kb.add_rule(f"question {number} {page.id} " * 20, pin=page.id)
            assert kb.search("export guide", filter={"$page": [page.id for page in pages]}).results
            assert kb.suggest("expo").results
            assert kb.context("export guide").text
        return kb

    use(0)  # Loads the modules and word lists that stay.
    request.getfixturevalue("tracing")
    use(1)
    before = traced_bytes()
    closed = [use(number) for number in range(2, 8)]
    # A knowledge base's words and passages take several hundred kilobytes, and its closed object about twenty.
    assert traced_bytes() - before < len(closed) * 50_000
    closed.clear()
    assert traced_bytes() - before < 100_000
