"""What every store keeps of a page's family and version."""

from conformance.shelf import OPEN, pages_of, recipe, where

from twofold.stores.filters import Scope
from twofold.stores.lineage import NO_LINEAGE, Lineage, PageLineage, title_hash
from twofold.stores.questions import Members

OLD, NEW, OTHER = (
    Lineage(7, "1.9", 11, 21, "abc"),
    Lineage(7, "1.10", 11, 22, "abd"),
    Lineage(2**53 - 1, "2", 12, 21, "x"),
)


def fill(shelf):
    shelf.put_all(
        [
            shelf.page("old", "apple", "pear", title="Fruit", url="/old")._replace(lineage=OLD),
            shelf.page("new", "apple", title="FRUIT", url="/new", groups=["staff"])._replace(lineage=NEW),
            shelf.page("other", "apple")._replace(lineage=OTHER),
            shelf.page("plain", "apple", title="Nuts"),
        ]
    )
    shelf.embed()


def members(shelf, *families, scope=OPEN):
    [found] = shelf.store.reader(shelf.generation, scope).read([Members(families)])
    return sorted((member.chunk.page, member.chunk.position, member.chunk.version, member.url) for member in found)


def test_each_found_chunk_has_its_family_version_and_title(shelf):
    fill(shelf)
    staff = Scope(groups=("staff",))
    for found in (shelf.bm25("apple", staff), shelf.knn("apple", staff), shelf.matches("apple", staff)):
        assert {chunk.page: (chunk.family, chunk.version, chunk.title_hash) for chunk in found} == {
            "old": (7, "1.9", title_hash("fruit")),
            "new": (7, "1.10", title_hash("fruit")),
            "other": (OTHER.family, "2", 0),
            "plain": (0, "", title_hash("Nuts")),
        }


def test_members_are_the_visible_pages_of_a_family(shelf):
    fill(shelf)
    assert members(shelf, 7) == [("old", 0, "1.9", "/old")]
    assert members(shelf, 7, scope=Scope(groups=("staff",))) == [("new", 0, "1.10", "/new"), ("old", 0, "1.9", "/old")]
    shelf.store.withhold(["old"], "in doubt")
    assert members(shelf, 7, OTHER.family) == [("other", 0, "2", "")]


def test_lineages_are_found_by_id_or_key_and_go_with_their_page(shelf):
    def found(ids, keys):
        return {page: lineage for page, _, lineage in shelf.store.lineages(shelf.generation, ids, keys)}

    fill(shelf)
    shelf.store.withhold(["old"], "in doubt")
    assert found(["new", "plain"], []) == {"new": NEW}
    assert found([], [11]) == {"old": OLD, "new": NEW}
    assert found([], [21]) == {"old": OLD, "other": OTHER}
    assert [write.lineage for write in shelf.store.dump(shelf.generation, "", 9)] == [NEW, OLD, OTHER, NO_LINEAGE]
    shelf.store.delete_pages(["old"])
    shelf.put("new", "apple")
    assert found([], None) == {"other": OTHER}


def test_a_lineage_is_replaced_only_while_its_page_is_unchanged(shelf):
    fill(shelf)
    assert shelf.bm25("apple")
    digests = {page: version.digest for page, version in shelf.store.page_versions([""]).items()}
    changes = [("plain", digests["plain"], NEW), ("old", digests["old"], NO_LINEAGE), ("other", "earlier", OLD)]
    shelf.store.put_lineages(shelf.generation, [PageLineage(*change) for change in [*changes, ("gone", "", OLD)]])
    assert {chunk.page: chunk.family for chunk in shelf.knn("apple")} == {"plain": 7, "old": 0, "other": OTHER.family}
    assert members(shelf, 7) == [("plain", 0, "1.10", "")]


def test_each_generation_has_lineages_of_its_own(shelf):
    fill(shelf)
    store, begun = shelf.store, shelf.store.begin_generation(recipe("next"))
    store.put_chunks(begun, [write._replace(lineage=OLD) for write in store.dump(shelf.generation, "", 9)])
    [plain] = store.lineages(begun, ["plain"], [])
    store.put_lineages(begun, [plain._replace(lineage=OTHER)])
    assert store.lineages(shelf.generation, ["plain"], []) == []
    assert store.activate(begun, shelf.generation)
    assert [write.lineage for write in store.dump(begun, "", 9)] == [OLD, OLD, OLD, OTHER]


def test_a_range_holds_for_a_version_that_is_written_after_it_was_parsed(shelf):
    below_two, from_two = where({"version": {"not": {"gte": "2.0"}}}), where({"version": {"gte": 2, "lte": "3.10"}})
    for version in ("1.10", "2.0-rc.1", "2", "3.9", "3.10", "3.10.1", "latest"):
        shelf.put(version, "apple", metadata={"version": version})
    assert pages_of(shelf.bm25("apple", below_two)) == ["1.10", "2.0-rc.1", "latest"]
    assert pages_of(shelf.bm25("apple", from_two)) == ["2", "3.10", "3.9"]
    assert shelf.store.page("3.9", from_two)
    assert not shelf.store.page("3.9", below_two)
