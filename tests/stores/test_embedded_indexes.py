import json
import queue
import shutil
import threading
import zlib

import numpy as np
import pytest
from conformance.shelf import OPEN, pages_of, query, recipe, vector_of, where
from fakes import WordEmbedder

import twofold
from twofold.stores.embedded import visibility
from twofold.stores.embedded.database import FILE_NAME
from twofold.stores.embedded.keyword_index import KeywordIndex
from twofold.stores.embedded.vector_index import EXACT, VectorIndex
from twofold.stores.protocol import PageWrite


def fill(shelf, pages):
    """Ten chunks a page, each with a vector of its own."""
    texts = {f"p{n}": [f"apple w{n} c{at}" for at in range(10)] for n in pages}
    shelf.put_all([shelf.page(page, *texts[page], metadata={"n": int(page[1:])}) for page in texts])
    shelf.embed()
    shelf.store.maintain(shelf.generation)
    return texts


def answers(shelf):
    return [[one[1:3] for one in found] for found in (shelf.bm25("w7 w44 c3"), shelf.knn("question", pool=20))]


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 0x55
    path.write_bytes(content)


DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "flipped": flip,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_to_any_file_of_a_derived_index_changes_no_answer(open_shelf, folder, damage):
    shelf = open_shelf()
    fill(shelf, range(45))
    expected = answers(shelf)
    shelf.store.close()
    for pattern in ("vectors", "meta.json", ".managed.json", "*.idx", "*.term", "*.fast", "*.fieldnorm", "*.store"):
        [path, *_] = (folder / "indexes").rglob(pattern)
        DAMAGE[damage](path)
        shelf = open_shelf()
        assert answers(shelf) == expected, pattern
        shelf.store.close()
        shutil.rmtree(folder / "indexes")
        shelf = open_shelf()
        shelf.store.maintain(shelf.generation)
        shelf.store.close()


def test_a_snapshot_that_turbovec_cannot_read_is_built_again(open_shelf, folder):
    shelf = open_shelf()
    fill(shelf, range(45))
    [path] = (folder / "indexes").rglob("vectors")
    content = path.read_bytes()[4:20] + b"the format of another release"
    path.write_bytes(zlib.crc32(content).to_bytes(4) + content)
    assert answers(open_shelf()) == answers(shelf)


def test_indexes_deleted_under_an_open_handle_come_back(open_shelf, folder):
    shelf = open_shelf()
    fill(shelf, range(45))
    shutil.rmtree(folder / "indexes")
    fill(shelf, [45])
    assert set(pages_of(shelf.bm25("w7 w45"))) == {"p7", "p45"}
    assert answers(open_shelf()) == answers(shelf)


def test_stale_indexes_from_a_backup_catch_up(open_shelf, folder, tmp_path):
    shelf = open_shelf()
    fill(shelf, range(42))
    shutil.copytree(folder / "indexes", tmp_path / "backup")
    shelf.store.delete_pages(["p7"])
    fill(shelf, range(42, 46))
    shelf.store.close()
    shutil.rmtree(folder / "indexes")
    shutil.copytree(tmp_path / "backup", folder / "indexes")
    shelf = open_shelf()
    assert set(pages_of(shelf.bm25("w7 w44"))) == {"p44"}
    assert shelf.knn("apple w44 c3", pool=1)[0][1:3] == ("p44", 3)


def test_indexes_do_not_outlive_a_database_restored_from_a_backup(open_shelf, folder, tmp_path):
    shelf = open_shelf()
    fill(shelf, range(42))
    shelf.store.close()
    shutil.copy(folder / FILE_NAME, tmp_path / "backup")
    shelf = open_shelf()
    fill(shelf, [50, 51])
    shelf.store.close()
    shutil.copy(tmp_path / "backup", folder / FILE_NAME)
    shelf = open_shelf()
    fill(shelf, [60, 61, 62])
    assert set(pages_of(shelf.bm25("w51 w60"))) == {"p60"}
    assert [shelf.knn(f"apple w60 c{at}", pool=1)[0][1:3] for at in range(10)] == [("p60", at) for at in range(10)]


def test_handles_that_take_turns_leave_no_dead_segments_behind(open_shelf, folder):
    shelves = [open_shelf(), open_shelf()]
    for turn in range(8):
        fill(shelves[turn % 2], [0])
    [meta] = (folder / "indexes").rglob("meta.json")
    live = {segment["segment_id"].replace("-", "") for segment in json.loads(meta.read_bytes())["segments"]}
    assert {path.stem for path in meta.parent.glob("*.idx")} == live


def test_a_small_index_scores_alike_however_many_commits_built_it(open_shelf, folder):
    shelf = open_shelf()
    for n in range(4):
        shelf.put(f"p{n}", f"apple w{n}")
        shelf.store.maintain(shelf.generation)
    scores = [one.score for one in shelf.bm25("apple w1")]
    shutil.rmtree(folder / "indexes")
    assert scores == pytest.approx([one.score for one in open_shelf().bm25("apple w1")])


@pytest.mark.parametrize("dimension", [3, 50, 64])
def test_exact_scoring_finds_what_an_exact_search_finds(open_shelf, folder, dimension):
    shelf = open_shelf(dimension)
    texts = fill(shelf, range(150))
    assert list((folder / "indexes").rglob("vectors"))
    places = [(page, at) for page in texts for at in range(10)]
    vectors = np.array([vector_of(texts[page][at], dimension) for page, at in places])
    for pages in (150, 60, 2):
        for question in ("one", "two", "three"):
            best = np.argsort(-vectors[: 10 * pages] @ vector_of(question, dimension))[:20]
            found = shelf.knn(question, where({"n": {"lt": pages}}), pool=20)
            assert len({one[1:3] for one in found} & {places[row] for row in best}) >= 19


def test_a_narrow_filter_finds_vectors_far_beyond_any_over_fetch(open_shelf):
    shelf = open_shelf()
    shelf.put_all([shelf.page("crowd", *["near"] * (11 * EXACT)), shelf.page("wanted", "far")])
    shelf.embed()
    shelf.put("pending", "no vector yet")
    assert pages_of(shelf.knn("near", where({"$page": ["wanted", "pending"]}))) == ["wanted"]
    assert shelf.knn("near", where({"$page": "pending"})) == []


def test_a_narrow_scope_that_was_listed_follows_every_kind_of_write(open_shelf):
    writer, reader, narrow = open_shelf(), open_shelf(), where({"team": "x"})
    writer.put_all([writer.page("crowd", *["apple apple"] * 2000)])
    for name in "ab":
        writer.put(name, "apple pie", metadata={"team": "x"})

    def seen():
        writer.embed()
        legs = [reader.bm25("apple", narrow), reader.knn("apple apple", narrow), reader.matches("apple", narrow)]
        [pages] = {"".join(sorted(pages_of(found))) for found in legs}
        return pages

    assert seen() == seen() == "ab"
    writer.put("c", "apple tart", metadata={"team": "x"})
    assert seen() == "abc"
    writer.store.withhold(["a"], "unreadable")
    writer.put("b", "apple pie", metadata={"team": "y"})
    assert seen() == "c"
    writer.store.delete_pages(["c"])
    assert seen() == ""
    writer.put("a", "apple pie", metadata={"team": "x"})
    assert seen() == "a"


@pytest.mark.parametrize("pool", [1, 10, 100])
def test_a_listed_scope_ranks_by_keyword_as_the_whole_does(open_shelf, pool):
    shelf = open_shelf()
    texts = {n: "apple " * (1 + n % 11) + "pad " * (n % 97) for n in range(3000)}
    shelf.put_all([shelf.page(f"p{n}", text, metadata={"slice": n % 20}) for n, text in texts.items()])
    expected = [one for one in shelf.bm25("apple", pool=3000) if int(one.page[1:]) % 20 == 3]
    assert shelf.bm25("apple", where({"slice": 3})) == expected[:100]
    assert shelf.bm25("apple", where({"slice": 3}), pool) == expected[:pool]


def test_a_phrase_is_found_behind_thousands_of_chunks_with_its_words_apart(open_shelf):
    shelf = open_shelf()
    shelf.put_all([shelf.page("crowd", *["full disk"] * 5000), shelf.page("wanted", "the disk full of other things")])
    assert pages_of(shelf.matches("disk full", pages=3)) == ["wanted"]


def test_a_reader_follows_the_vectors_as_they_grow_past_exact_scoring_and_shrink_again(open_shelf):
    writer, reader = open_shelf(), open_shelf()
    for pages in (range(39), range(39, 42), [42]):
        fill(writer, pages)
        assert reader.knn(f"apple w{pages[-1]} c3", pool=1)[0][1:3] == (f"p{pages[-1]}", 3)
    writer.store.delete_pages([f"p{n}" for n in range(1, 43)])
    assert pages_of(reader.knn("question")) == pages_of(open_shelf().knn("question")) == ["p0"] * 10


@pytest.mark.parametrize(("index", "late"), [(KeywordIndex, 0), (VectorIndex, 1)])
def test_a_late_leg_is_given_up_and_the_other_answers(open_shelf, monkeypatch, index, late):
    shelf, released = open_shelf(), threading.Event()
    fill(shelf, [0])
    monkeypatch.setattr(index, "rank", lambda *_: released.wait() and {})
    try:
        legs = shelf.store.reader(shelf.generation, OPEN).retrieve(query("apple"), vector_of("apple"), 10, 1.0)
    finally:
        released.set()
    assert isinstance(legs[late].error, TimeoutError)
    assert len(legs[1 - late].found) == 10


@pytest.mark.parametrize("leg", [0, 1])
def test_a_late_leg_stops_within_a_statement(open_shelf, monkeypatch, leg):
    shelf, endings = open_shelf(), queue.Queue()
    fill(shelf, [0])
    endless = "(WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1e9) SELECT max(i) FROM n)"
    among = visibility.Visible.among

    def slowly(visible, scores):
        visible.test += f" AND {endless}"
        try:
            return among(visible, scores)
        except twofold.StoreError as error:
            endings.put(error)
            raise

    with monkeypatch.context() as patch:
        patch.setattr(visibility.Visible, "among", slowly)
        asked = (None, vector_of("apple")) if leg else (query("apple"), None)
        assert isinstance(shelf.store.reader(shelf.generation, OPEN).retrieve(*asked, 10, 1.0)[leg].error, TimeoutError)
        assert "interrupted" in str(endings.get(timeout=30))
    assert len(shelf.bm25("apple")) == 10


@pytest.mark.parametrize("ask", ["bm25", "knn", "matches"])
def test_a_page_that_is_replaced_in_the_middle_of_a_question_is_still_found(open_shelf, monkeypatch, ask):
    reader, writer = open_shelf(), open_shelf()
    writer.put("a", "apple old")
    writer.embed()
    index = VectorIndex if ask == "knn" else KeywordIndex
    rank = index.rank

    def overtaken(*arguments):
        monkeypatch.undo()
        writer.put("a", "apple new")
        writer.embed()
        return rank(*arguments)

    monkeypatch.setattr(index, "rank", overtaken)
    assert pages_of(getattr(reader, ask)("apple")) == ["a"]


def test_one_model_at_two_dimensions_shares_no_vectors(folder):
    for dimension in (32, 48):
        with twofold.open(folder, f"kb{dimension}", embedder=WordEmbedder(dimension=dimension)) as kb:
            kb.configure(language="en")
            assert kb.add(twofold.Page("a", "apple")).embedded == 1
            assert not kb.search("apple").degraded


def test_a_rebuild_passes_over_a_changed_page_even_when_it_has_no_digest(open_shelf):
    shelf = open_shelf()
    shelf.put("a", "old")
    shelf.store.withhold(["a"], "broken")
    [stored] = shelf.store.unchunked(begun := shelf.store.begin_generation(recipe()), 10)
    shelf.put("a", "new")
    shelf.store.withhold(["a"], "broken")
    shelf.store.put_chunks(begun, [PageWrite(stored, [shelf.chunk("old")])])
    assert [one.page.text for one in shelf.store.unchunked(begun, 10)] == ["new"]
