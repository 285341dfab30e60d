from dataclasses import replace

import pytest
from conformance.asking import Asking
from conformance.shelf import OPEN, Shelf, pages_of, recipe, vector_of

from twofold.records import PageState, Standing
from twofold.stores.errors import StaleGeneration
from twofold.stores.filters import Scope
from twofold.stores.values import PageWrite


def rechunked(shelf, generation):
    return [
        PageWrite(stored, [shelf.chunk(stored.page.text, model=generation.embedder)])
        for stored in shelf.store.unchunked(generation, 100)
    ]


def test_a_generation_is_not_active_until_it_is_activated(store):
    begun = store.begin_generation(recipe())
    assert store.generation() is None
    assert store.activate(begun, None)
    assert store.generation() == begun


def test_the_same_recipe_resumes_and_another_starts_afresh(shelf):
    shelf.put("a", "apple")
    begun = shelf.store.begin_generation(recipe("next"))
    shelf.store.put_chunks(begun, rechunked(shelf, begun))
    assert shelf.store.begin_generation(recipe("next")) == begun
    assert shelf.store.unchunked(begun, 10) == []
    assert len(shelf.store.unchunked(shelf.store.begin_generation(recipe("third")), 10)) == 1
    with pytest.raises(StaleGeneration):
        shelf.store.unchunked(begun, 10)


def test_the_next_generation_must_catch_up_with_writes_before_it_takes_over(shelf):
    store = shelf.store
    shelf.put_all([shelf.page(name, f"old {name}") for name in "abcd"])
    begun = store.begin_generation(recipe("next"))
    writes = rechunked(shelf, begun)
    shelf.put("a", "new a")
    store.delete_pages(["b"])
    store.put_chunks(begun, writes)
    store.put_chunks(begun, writes)
    shelf.put("c", "new c")
    assert not store.activate(begun, shelf.generation)
    assert {stored.page.text for stored in store.unchunked(begun, 10)} == {"new a", "new c"}
    assert len(store.unchunked(begun, 1)) == 1
    store.put_chunks(begun, rechunked(shelf, begun))
    assert len(shelf.bm25("old new")) == 3
    assert store.activate(begun, shelf.generation)
    assert (pages_of(Shelf(store).bm25("new")), pages_of(Shelf(store).bm25("old"))) == (["a", "c"], ["d"])


def test_unchunked_pages_come_in_order_from_where_the_last_batch_ended(shelf):
    shelf.put_all([shelf.page(name, name) for name in "dbeac"])
    begun = shelf.store.begin_generation(recipe("next"))
    shelf.store.put_chunks(begun, [write for write in rechunked(shelf, begun) if write.stored.page.id == "c"])
    batches = [[stored.page.id for stored in shelf.store.unchunked(begun, 2, after)] for after in ("", "b", "e")]
    assert batches == [["a", "b"], ["d", "e"], []]


def test_activation_fails_when_another_generation_got_there_first(shelf):
    assert not shelf.store.activate(shelf.store.begin_generation(recipe("next")), None)
    assert shelf.store.generation() == shelf.generation


def test_activating_the_active_generation_loses_nothing(shelf):
    shelf.put("a", "apple")
    shelf.store.activate(shelf.generation, shelf.generation)
    assert shelf.texts("a") == ["apple"]


@pytest.mark.parametrize(("model", "pending"), [("model", 0), ("next", 1)])
def test_vectors_carry_over_only_for_the_same_model(shelf, model, pending):
    shelf.put("a", "apple")
    shelf.embed()
    begun = shelf.store.begin_generation(recipe(model))
    shelf.store.put_chunks(begun, rechunked(shelf, begun))
    assert shelf.store.activate(begun, shelf.generation)
    assert shelf.store.counts(begun).pending == pending
    assert len(Shelf(shelf.store).knn("apple")) == 1 - pending


def test_a_withheld_page_stays_hidden_in_the_next_generation(shelf):
    shelf.put("a", "apple")
    shelf.store.withhold(["a"], "broken")
    begun = shelf.store.begin_generation(recipe("next"))
    shelf.store.put_chunks(begun, rechunked(shelf, begun))
    assert shelf.store.activate(begun, shelf.generation)
    assert Shelf(shelf.store).bm25("apple") == []


def test_a_rebuild_can_change_a_standing_but_not_of_a_page_that_was_withheld_meanwhile(shelf):
    pages = [shelf.page(page, "apple", junk="a draft") for page in "ab"]
    shelf.put_all([write._replace(stored=replace(write.stored, digest="")) for write in pages])
    begun = shelf.store.begin_generation(recipe("next"))
    writes, draft = rechunked(shelf, begun), Standing(PageState.UNPUBLISHED, "a draft")
    shelf.store.withhold(["b"], "broken")
    changed = [write._replace(stored=replace(write.stored, standing=draft)) for write in writes]
    shelf.store.put_chunks(begun, changed, [write.stored for write in writes])
    shelf.store.put_chunks(begun, rechunked(shelf, begun))
    assert shelf.store.activate(begun, shelf.generation)
    assert shelf.store.hidden_pages(OPEN) == {"a": draft, "b": (PageState.WITHHELD, "broken")}
    assert Shelf(shelf.store).bm25("apple", Scope(hide_junk=False)) == []
    assert [found.page for found in Shelf(shelf.store).bm25("apple", Scope(kept_pages=("a", "b")))] == ["a"]


def test_a_replaced_generation_is_stale_and_never_looks_empty(shelf, connect):
    shelf.put("a", "apple")
    [found] = shelf.bm25("apple")
    other = connect()
    begun = other.begin_generation(recipe("next"))
    other.put_chunks(begun, rechunked(shelf, begun))
    assert other.activate(begun, shelf.generation)
    for use in (
        lambda: shelf.put("b", "pear"),
        lambda: shelf.bm25("apple"),
        lambda: shelf.knn("apple"),
        lambda: shelf.matches("apple"),
        lambda: shelf.similar("apply"),
        lambda: shelf.texts("a"),
        lambda: Asking(shelf.store.reader(shelf.generation, OPEN)).passages([found.key]),
        lambda: shelf.store.put_vectors(shelf.generation, {shelf.digest("apple"): vector_of("apple")}),
    ):
        with pytest.raises(StaleGeneration):
            use()
