"""`export` and `import`, into and out of each store."""

import uuid
from dataclasses import replace

import pytest

import twofold
from twofold import InvalidInput, Page
from twofold.records import PageState, Standing
from twofold.stores.filters import Scope
from twofold.stores.values import ChunkContext, PageWrite


@pytest.fixture
def exported(kb, write, embedder, tmp_path):
    docs = write(
        {"a.md": "---\nyear: 2025\n---\n# Bees\n\nThey sting: BZ-100.", "b.md": "Owls.", "c.md": "Page not found"}
    )
    kb.index(docs)
    kb.index(write({"b.md": "---\ngroups: [hr\n---\nOwls."}))
    embedder.poison = "Wasps"
    kb.add([Page("pay", "Bees cost money.", groups=["hr"]), Page("late", "Wasps sting too."), Page("blank", "")])
    kb.configure(blend_knn=0.3)
    embedder.poison = None
    assert kb.export_to(tmp_path / "kb.gz") == 6
    return tmp_path / "kb.gz"


@pytest.fixture
def target(store_location, embedder):
    with twofold.open(store_location, f"moved-{uuid.uuid4().hex[:8]}", embedder=embedder) as base:
        yield base
        base.drop()


def found(base, **options):
    return [(hit.id, hit.text, hit.metadata, hit.exact) for hit in base.search("bees BZ-100", 10, **options).results]


def test_a_kb_arrives_whole_with_nothing_embedded_again_and_can_leave_again(kb, exported, target, embedder, tmp_path):
    embedder.embedded.clear()
    assert target.import_from(exported) == 6
    assert embedder.embedded == []
    target.export_to(tmp_path / "back.gz")
    with twofold.open(tmp_path / "back", embedder=embedder) as back:
        back.import_from(tmp_path / "back.gz")
        for copy in (target, back):
            assert (copy.settings, copy.status().hidden) == (kb.settings, kb.status().hidden)
            assert (found(copy), found(copy, groups="hr")) == (found(kb), found(kb, groups="hr"))
            assert found(copy, filter={"year": {"gte": 2025}}) == found(kb)[:1]
    report = target.index(tmp_path / "docs")
    assert (report.unchanged, embedder.embedded) == (2, ["Wasps sting too."])


def test_every_state_is_exported_and_a_derived_record_is_not(kb, target, tmp_path):
    standings = {state.value: Standing(state, "a reason") for state in PageState if state != PageState.LISTED}
    kb.add([Page(page, "Bees sting.") for page in standings])
    source = kb._store
    generation = source.generation()
    writes = source.dump(generation, "", 10)
    source.put_pages(
        generation, [PageWrite(replace(stored, standing=standings[stored.page.id]), new) for stored, new, _ in writes]
    )
    for name in ("derived:cache", "notes"):
        source.swap_record(name, None, [1])
    kb.export_to(tmp_path / "kb.gz")
    target.import_from(tmp_path / "kb.gz")
    assert target._store.hidden_pages(Scope()) == standings
    assert (target._store.record("derived:cache"), target._store.record("notes")) == (None, [1])


def test_an_interrupted_import_resumes_and_a_full_kb_is_refused(exported, target):
    def stop(stage, done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        target.import_from(exported, progress=stop)
    assert target.import_from(exported) == target.status().pages == 6
    with pytest.raises(InvalidInput, match="already has pages"):
        target.import_from(exported)


@pytest.mark.parametrize("damage", [lambda content: content[:-30], lambda content: b"id,title\n", lambda content: b""])
def test_a_damaged_export_is_refused_before_anything_is_written(exported, target, damage):
    exported.write_bytes(damage(exported.read_bytes()))
    with pytest.raises(InvalidInput, match="damaged"):
        target.import_from(exported)
    assert (target.status().pages, target.settings) == (0, twofold.Settings())


def test_a_writers_sentences_are_found_by_basis_and_go_with_their_page(shelf):
    stored, [chunk], lineage = shelf.page("a", "bees")
    chunk = chunk._replace(context=ChunkContext("basis", "On bees."))
    shelf.store.put_pages(shelf.generation, [shelf.page("a", "bees")._replace(chunks=[chunk])])
    assert shelf.store.chunk_contexts(["basis", "other"]) == {"basis": "On bees."}
    assert shelf.store.dump(shelf.generation, "", 5) == [(stored, [chunk], lineage)]
    shelf.store.delete_pages(["a"])
    assert shelf.store.chunk_contexts(["basis"]) == {}
