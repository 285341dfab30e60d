"""A plain `index` or `sync` mends what an earlier release let out, though no file has changed."""

import io
import unicodedata
from zipfile import ZipFile

import openpyxl
import pytest

from twofold import Page
from twofold.ingest.chunking import chunker
from twofold.ingest.pages import digest_of, page_digest
from twofold.ingest.shingles import Shingles
from twofold.stores.protocol import update_record
from twofold.stores.values import StoredPage

TEXT = "The walrus is fed at noon."


def decomposed(name):
    return unicodedata.normalize("NFD", name)


def workbook():
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in (["id", "body", "note"], [1, "The kettle is on.", TEXT]):
        book.active.append(row)
    book.active.column_dimensions["C"].hidden = True
    book.save(content)
    return content.getvalue()


def document(sample):
    content = io.BytesIO()
    with ZipFile(sample) as old, ZipFile(content, "w") as new:
        hidden = f"<w:body><w:p><w:r><w:rPr><w:vanish/></w:rPr><w:t>{TEXT}</w:t></w:r></w:p>".encode()
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"<w:body>", hidden))
    return content.getvalue()


@pytest.fixture
def store_as_released(kb):
    """Stores each file as one public page of TEXT, with the digests and records that the release wrote."""

    def store(root, files, exclude=()):
        indexer, name = kb._writer.indexer(), root.name
        known = {"root": str(root), "whole": True, "groups": {}, "exclude": list(exclude)}
        update_record(indexer.store, "sources", lambda record: (record or {}) | {name: known})
        for file in files:
            content, file_id = (root / file).read_bytes(), f"{name}/{file}"
            page, digest = Page(file_id, TEXT), digest_of(content, "")
            if file.endswith((".csv", ".json", ".xlsx")):
                page = Page(f"{file_id}/1", TEXT)
                seal = digest_of(digest_of(content, *[""] * 5), page.id, digest := page_digest(page))
                update_record(indexer.store, f"rows:{file_id}", lambda _, seal=seal: seal)
            list(indexer.put(iter([[StoredPage(page, name, digest)]])))

    return store


def found(kb, groups=None):
    """One page at a time, as a search shows only one of the pages that have the same text."""
    hits = (
        kb.search("walrus", mode="keyword", groups=groups, filter={"$page": page}).results for page in kb.page_ids()
    )
    return [some[0].page for some in hits if some]


def test_one_plain_run_mends_every_leak_that_the_files_show(kb, write, store_as_released, request):
    restricted = {
        "case.md": f"---\nGroups: hr\n---\n{TEXT}",
        "meta.html": f'<meta name="groups" content="hr"><p>{TEXT}</p>',
        "segment.json": f'[{{"id": 1, "title": "A", "body": "{TEXT}", "user_segment_id": 7}}]',
        "sub/late.md": f"<!-- licence -->\n---\ngroups: hr\n---\n{TEXT}",
    }
    unseen = {
        "near.md": f"---\ngroup: hr\n---\n{TEXT}",
        "comment.md": f"A kettle. <!-- {TEXT} -->",
        "hidden.md": f"A kettle. <span hidden>{TEXT}</span>",
        "hidden.xlsx": workbook(),
        "hidden.docx": document(request.path.parents[1] / "readers/files/handbook.docx"),
        "noindex.html": f'<meta name="robots" content="noindex"><p>{TEXT}</p>',
        "broken.md": b"\0",
        "broken.csv": b"\0",
        decomposed("privé/a.md"): TEXT,
        "sub/old/a.md": TEXT,
        "sub/unpublished.md": f"---\npublished: false\n---\n{TEXT}",
        "sub/draft.csv": f"id,body,state\n1,{TEXT},draft\n",
    }
    docs = write(files := restricted | unseen | {"open.md": TEXT})
    store_as_released(docs / "sub", ["late.md", "unpublished.md", "draft.csv"], ["old/"])
    store_as_released(docs, files, ["privé/"])
    assert len(found(kb)) == len(files) + 3

    kb.index(docs)
    assert found(kb) == ["docs/open.md"]
    assert found(kb, ["hr", "7"]) == [
        *("docs/case.md", "docs/meta.html", "docs/open.md", "docs/segment.json/1", "docs/sub/late.md", "sub/late.md")
    ]
    # A page that says noindex is no hit, but can still be read by its id.
    assert [page for page in kb.page_ids() if "walrus" in repr(kb.page(page))] == ["docs/noindex.html", "docs/open.md"]


def test_the_rows_of_a_source_with_a_decomposed_name_are_known_again(kb, write, store_as_released):
    docs = write({"a.csv": f"id,body\n1,{TEXT}\n"}, decomposed("café"))
    store_as_released(docs, ["a.csv"])
    kb.index(docs)
    assert (kb.index(docs).unchanged, len(found(kb))) == (1, 1)
    kb.index(write({"a.csv": b"\0"}, docs.name))
    assert found(kb) == []


@pytest.fixture
def format_2(kb, monkeypatch):
    """Until `undo` is called, the knowledge base gets a generation of format 2."""
    monkeypatch.setattr(chunker, "VERSION", 2)
    return monkeypatch


def test_the_first_sync_after_an_upgrade_names_the_pages_that_were_refused(kb, write, store_as_released, format_2):
    docs = write({"open.md": TEXT, "slip.md": "---\ntitle: Error: none\n---\nA kettle."})
    store_as_released(docs, ["open.md"])
    format_2.undo()
    assert [page for page, warning in kb.sync().warnings.items() if "now listed" in warning] == ["docs/slip.md"]
    write({"later.md": "A heron."})
    assert kb.sync().warnings == {}


def test_a_draft_that_was_added_before_an_upgrade_is_unpublished_by_a_sync(kb, format_2):
    pages = [Page("draft", f"---\ndraft: true\n---\n{TEXT}"), Page("open", TEXT)]
    list(kb._writer.indexer().put(iter([[StoredPage(page, "", page_digest(page)) for page in pages]])))
    format_2.undo()
    assert (kb.sync().states, found(kb)) == ({"draft": "unpublished"}, ["open"])


@pytest.mark.parametrize("record", ["vanished", "site-restricted:docs"])
def test_the_tombstones_of_format_2_still_hold(kb, write, store_as_released, format_2, record):
    secret = "The heron earns nine percent more than the crane, as the board decided in spring."
    store_as_released(write({"open.md": TEXT}), ["open.md"])
    sample, size, _ = Shingles(Page("", secret)).sketch().to_json()
    rows = {
        "vanished": {"key": ["docs/pay.md", "/docs/pay.md", ["hr"], "", [], [sample, size]]},
        "site-restricted:docs": {"docs/pay": ["https://example.com/pay", ["hr"], sample, size, True]},
    }
    update_record(kb._store, record, lambda _: rows[record])
    format_2.undo()
    kb.index(write({"back.md": secret}))
    assert (kb.page("docs/back.md"), kb.page("docs/back.md", groups="hr").groups) == (None, ["hr"])
