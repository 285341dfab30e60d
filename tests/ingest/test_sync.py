import os
import shutil
import tempfile
from pathlib import Path

import pytest
from fakes import WordEmbedder
from hypothesis import given, settings
from hypothesis import strategies as st

import twofold
from twofold import ALL, InvalidInput, Page, SourceError

FILES = {"a.md": "# Apples\n\nCrisp fruit.", "sub/b.md": "# Bananas\n\nYellow fruit."}
BOTH = ["docs/a.md", "docs/sub/b.md"]


def found(kb, query="fruit", groups=None):
    return sorted({hit.page for hit in kb.search(query, 50, mode="keyword", groups=groups).results})


@pytest.fixture
def docs(kb, write):
    kb.index(folder := write(FILES))
    return folder


@pytest.fixture
def forbid(monkeypatch):
    def forbid_path(forbidden):
        def guarded(real):
            def call(path):
                if str(path) == str(forbidden):
                    raise PermissionError(13, "Permission denied", str(path))
                return real(path)

            return call

        monkeypatch.setattr(os, "scandir", guarded(os.scandir))
        monkeypatch.setattr(Path, "read_bytes", guarded(Path.read_bytes))

    return forbid_path


def test_only_visible_text_files_are_pages(kb, write):
    kb.index(write(dict.fromkeys(["set_up.TXT", "a.png", ".b.md", ".git/c.md", "node_modules/d.md"], "Text")))
    assert kb.page_ids() == ["docs/set_up.TXT"]
    assert kb.page("docs/set_up.TXT").title == "set up"


def test_unchanged_pages_cost_nothing(kb, docs, embedder, monkeypatch):
    embedder.embedded.clear()
    monkeypatch.setattr(embedder, "count_tokens", None)
    (docs / "a.md").touch()
    report = kb.index(docs)
    assert (report.unchanged, report.updated, embedder.embedded) == (2, 0, [])


def test_an_edited_page_loses_its_old_text(kb, docs, write):
    report = kb.index(write({"a.md": "# Apples\n\nCider."}))
    assert (report.updated, report.embedded) == (1, 1)
    assert (found(kb, "crisp"), found(kb, "cider")) == ([], ["docs/a.md"])


def test_an_emptied_page_is_no_longer_found(kb, docs, write):
    kb.index(write({"a.md": ""}))
    assert [hit.page for hit in kb.search("crisp fruit").results] == ["docs/sub/b.md"]


def test_a_renamed_page_keeps_its_vectors(kb, docs):
    (docs / "a.md").rename(docs / "c.md")
    report = kb.index(docs)
    assert (report.added, report.removed, report.embedded) == (1, 1, 0)
    assert found(kb, "crisp") == ["docs/c.md"]


@pytest.mark.parametrize("is_missing", [True, False])
def test_a_missing_or_empty_source_deletes_only_when_pruned(kb, docs, is_missing):
    shutil.rmtree(docs)
    if not is_missing:
        docs.mkdir()
    with pytest.raises(SourceError, match="--prune"):
        kb.index(docs)
    assert found(kb) == BOTH
    assert kb.index(docs, prune=True).removed == 2


def test_pruning_one_name_spares_another_source_in_the_same_place(kb, docs):
    kb.index(docs, name="copy")
    shutil.rmtree(docs)
    kb.index(docs, name="copy", prune=True)
    assert kb.page_ids() == BOTH


def test_an_unreadable_source_deletes_nothing_even_when_pruned(kb, docs, forbid):
    forbid(docs)
    with pytest.raises(SourceError, match="Permission denied"):
        kb.index(docs, prune=True)
    assert found(kb) == BOTH


@pytest.mark.parametrize(("part", "listed"), [("sub", "docs/sub/"), ("sub/b.md", "docs/sub/b.md")])
def test_an_unreadable_part_is_listed_and_kept(kb, docs, forbid, part, listed):
    forbid(docs / part)
    assert kb.index(docs).skipped == {listed: "it cannot be read: Permission denied"}
    assert found(kb) == BOTH


@pytest.mark.parametrize("part", ["sub", "sub/b.md"])
def test_an_unreadable_part_does_not_stay_open_when_its_source_gets_groups(kb, docs, forbid, monkeypatch, part):
    forbid(docs / part)
    kb.index(docs, groups="hr")
    assert found(kb) == []
    monkeypatch.undo()
    kb.index(docs)
    assert found(kb, groups="hr") == BOTH


def test_a_binary_file_is_listed_while_the_rest_is_indexed(kb, write):
    assert list(kb.index(write(FILES | {"0.md": b"\0\1"})).skipped) == ["docs/0.md"]
    assert found(kb) == BOTH


def test_links_out_of_the_source_are_listed_and_not_followed(kb, docs, write):
    outside = write({"secret.md": "Secret fruit."}, "outside")
    (docs / "file.md").symlink_to(outside / "secret.md")
    (docs / "folder").symlink_to(outside)
    assert sorted(kb.index(docs).skipped) == ["docs/file.md", "docs/folder"]
    assert found(kb) == BOTH


def test_broken_front_matter_hides_the_stored_copy_until_it_is_mended(kb, docs, write):
    kb.index(write({"a.md": "---\ngroups: [hr\n---\nCrisp fruit."}))
    assert (found(kb, "crisp", ALL), list(kb.status().hidden)) == ([], ["docs/a.md"])
    kb.index(write(FILES))
    assert found(kb) == BOTH


def test_a_name_clash_is_refused_with_the_way_out(kb, docs, write):
    other = write({"c.md": "Other fruit."}, "other/docs")
    with pytest.raises(SourceError, match="--name"):
        kb.index(other)
    kb.index(other, name="docs2")
    kb.index(docs)
    assert found(kb) == [*BOTH, "docs2/c.md"]


@pytest.mark.parametrize("name", ["", "a/b", ".."])
def test_a_name_that_cannot_start_an_id_is_refused(kb, write, name):
    with pytest.raises(InvalidInput, match="name"):
        kb.index(write(FILES), name=name)


def test_a_moved_source_keeps_its_pages_and_groups(kb, docs):
    kb.index(docs, groups="hr")
    assert kb.index(docs.rename(docs.with_name("new")), name="docs", moved=True).unchanged == 2
    assert (found(kb), found(kb, groups="hr")) == ([], BOTH)


def test_a_file_or_subfolder_syncs_only_itself(kb, docs, write):
    (docs / "sub/b.md").rename(docs / "sub/c.md")
    (docs / "a.md").rename(docs / "d.md")
    kb.index(docs / "sub", docs / "d.md")
    assert kb.page_ids() == ["docs/a.md", "docs/d.md", "docs/sub/c.md"]


def test_a_source_leaves_directly_added_pages_alone(kb, docs, write):
    kb.add([Page("docs/mine.md", "Mine."), Page("docs/c.md", "Mine too.")])
    report = kb.index(write({"c.md": "A file."}))
    assert (report.removed, list(report.skipped)) == (0, ["docs/c.md"])
    assert kb.page("docs/c.md").text == "Mine too."


def test_an_earlier_source_is_embedded_though_a_later_one_is_missing(kb, write, tmp_path):
    with pytest.raises(SourceError, match="does not exist"):
        kb.index(write(FILES), tmp_path / "typo")
    assert kb.status().embeddings == {"ok": 2, "pending": 0, "failed": 0}


def test_groups_stay_with_a_source_until_they_are_lifted(kb, docs, write):
    kb.index(docs, groups=["hr"])
    kb.index(write({"c.md": "New fruit."}))
    assert (found(kb), len(found(kb, groups="hr"))) == ([], 3)
    kb.index(docs, groups=[])
    assert len(found(kb)) == 3


def test_indexing_a_parent_opens_nothing_up(kb, write):
    docs = write(FILES)
    kb.index(docs / "sub", groups="hr")
    kb.index(docs)
    assert found(kb) == ["docs/a.md"]


@pytest.mark.parametrize(("restricted", "still_open"), [("sub", ["docs/a.md"]), (".", [])])
def test_groups_reach_the_copies_in_an_overlapping_source(kb, write, restricted, still_open):
    docs = write(FILES)
    kb.index(docs / "sub", docs)
    kb.index(docs / restricted, groups="hr")
    assert found(kb) == still_open
    assert [kb.page(page, groups="hr").groups for page in ("docs/sub/b.md", "sub/b.md")] == [["hr"], ["hr"]]


TEXTS = [None, "", "Plum fruit.", "# Figs\n\nDry fruit.", "---\ngroups: hr\n---\nRare fruit.", "Bad gateway."]
edits = st.dictionaries(st.sampled_from(["a.md", "b.md", "sub/a.md"]), st.sampled_from(TEXTS), min_size=1)


@settings(max_examples=8)
@given(st.lists(edits, min_size=2, max_size=4))
def test_any_edits_end_like_a_fresh_index(rounds):
    def indexed(store):
        with twofold.open(store, embedder=WordEmbedder()) as kb:
            kb.configure(language="en")
            kb.index(docs)
            hits = sorted((hit.page, hit.text) for hit in kb.search("fruit", 50).results)
            pages = [kb.page(page, groups=ALL) for page in kb.page_ids()]
            return pages, hits, kb.status().embeddings, kb.status().hidden

    with tempfile.TemporaryDirectory() as folder:
        docs = Path(folder, "docs")
        (docs / "sub").mkdir(parents=True)
        (docs / "index.md").write_text("All fruit.")
        for changes in rounds:
            for name, text in changes.items():
                (docs / name).unlink(missing_ok=True)
                if text is not None:
                    (docs / name).write_text(text)
            followed = indexed(Path(folder, "followed"))
        assert followed == indexed(Path(folder, "fresh"))
