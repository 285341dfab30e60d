"""What is picked from a folder, how it is linked, and dry runs."""

import pytest

from twofold import InvalidInput


def test_gitignore_files_apply_from_the_repository_root_down(kb, write):
    files = dict.fromkeys(["a.md", "secret.md", "build/b.md", "sub/c.md", "sub/keep.tmp.md", "d.tmp.md"], "Text.")
    repo = write({f"docs/{name}": text for name, text in files.items()} | {".git/HEAD": ""}, "repo")
    write(
        {".gitignore": "\ufeff/docs/secret.md\r\nbuild/\r\n*.tmp.md\r\n!\r\n", "docs/sub/.gitignore": "!keep*"}, "repo"
    )
    kb.index(repo / "docs")
    assert kb.page_ids() == ["docs/a.md", "docs/sub/c.md", "docs/sub/keep.tmp.md"]


def test_an_ignored_folder_is_read_when_it_is_named(kb, write):
    repo = write({".git/HEAD": "", ".gitignore": "site/\n", "site/a.md": "Text."}, "repo")
    assert kb.index(repo / "site").added == 1


def test_globs_stay_with_the_source_until_they_are_given_again(kb, write):
    docs = write(dict.fromkeys(["a.md", "b.txt", "old/c.md"], "Text."))
    kb.index(docs, include="*.md", exclude=["old/"])
    kb.index(docs)
    kb.index(docs / "a.md")
    assert kb.page_ids() == ["docs/a.md"]
    kb.index(docs, exclude=[])
    assert kb.page_ids() == ["docs/a.md", "docs/old/c.md"]


def test_a_page_that_becomes_a_draft_is_removed(kb, write):
    docs = write({"a.md": "---\ndraft: false\n---\nText.", "b.md": "More."})
    kb.index(docs)
    report = kb.index(write({"a.md": "---\nDraft: True\n---\nText."}))
    assert (kb.page_ids(), report.skipped) == (["docs/b.md"], {"docs/a.md": "it is a draft"})


@pytest.mark.parametrize(
    ("base", "links"),
    [
        ("https://x.test/docs/", ["https://x.test/docs/how%20to/Set%23up.md", "https://x.test/docs/index.md"]),
        ("https://x.test/{stem}.html", ["https://x.test/how%20to/Set%23up.html", "https://x.test/index.html"]),
        ("https://x.test/{route}/", ["https://x.test/how%20to/Set%23up/", "https://x.test/"]),
    ],
)
def test_a_base_url_links_stored_pages_without_embedding_again(kb, write, base, links):
    docs = write(
        {"how to/Set#up.md": "# A\n\nOne.", "index.md": "# B\n\nTwo.", "own.md": "---\nurl: /own\n---\nThree."}
    )
    kb.index(docs)
    assert kb.index(docs, base_url=base).embedded == 0
    assert kb.index(docs).unchanged == 3
    assert [kb.page(page).url for page in kb.page_ids()] == [*links, "https://x.test/own"]


@pytest.mark.parametrize("options", [{"base_url": "x.test"}, {"base_url": "/{name}"}, {"columns": {"text": "a"}}])
def test_a_bad_option_is_refused(kb, write, options):
    with pytest.raises(InvalidInput):
        kb.index(write({"a.md": "Text."}), **options)


def test_rows_of_an_export_follow_one_by_one_and_outlive_a_broken_file(kb, write):
    docs = write({"faq.csv": "id,title,body\n1,Bees,They sting.\n2,Owls,They hoot.\n3,Ants,They march.\n"})
    kb.index(docs)
    assert kb.index(docs).unchanged == 3
    report = kb.index(write({"faq.csv": "id,title,body\n2,Owls,They hoot.\n1,Bees,They hum.\n"}))
    assert (report.updated, report.unchanged, report.removed, report.embedded) == (1, 1, 1, 1)
    kb.delete("docs/faq.csv/2")
    assert kb.index(docs).added == 1
    assert list(kb.index(write({"faq.csv": b"\0\0\0"})).skipped) == ["docs/faq.csv"]
    assert "--prune" in kb.index(write({"faq.csv": "id,title,body\n"})).skipped["docs/faq.csv"]
    assert kb.page_ids() == ["docs/faq.csv/1", "docs/faq.csv/2"]


def test_a_dry_run_gives_every_verdict_and_writes_nothing(kb, write, embedder):
    docs = write({"same.md": "# Same\n\nText.", "edit.md": "Old.", "gone.md": "Bye."})
    kb.index(docs)
    (docs / "gone.md").unlink()
    write({"edit.md": "New.", "new.md": "Hi.", "bad.md": b"\0", "404.md": "Sorry, page not found."})
    before = (kb.status(), len(embedder.embedded))
    report = kb.index(docs, dry_run=True, groups="staff", exclude="nothing")
    assert {one.groups[0] for one in report.verdicts if one.chunks} == {"staff"}
    report = kb.index(docs, dry_run=True)
    assert [(one.page[5:-3], one.verdict) for one in report.verdicts] == [
        ("404", "hidden"),
        ("bad", "skipped"),
        ("edit", "updated"),
        ("gone", "removed"),
        ("new", "added"),
        ("same", "unchanged"),
    ]
    assert [chunk.text for chunk in report.verdicts[-1].chunks] == ["# Same\n\nText."]
    assert (kb.status(), len(embedder.embedded)) == before
    assert kb.page("docs/edit.md").text == "Old."


def test_a_paginated_document_is_cited_by_page(kb, write):
    text = "<!-- page 1 -->\n\n# Manual\n\nIntro.\n\n## Oil\n\nFill it.\n\n<!-- page 2 -->\n\nDrain the sump.\n"
    kb.index(write({"m.md": text}), base_url="https://x.test")
    hit = kb.search("drain sump").results[0]
    assert (hit.title, hit.section, hit.url) == ("Manual", "Oil", "https://x.test/m.md#page=2")


def test_metadata_stays_with_the_source_and_the_nearest_value_wins(kb, write):
    docs = write({"a.md": "One.", "own.md": "---\nproduct: own\n---\nTwo.", "sub/b.csv": "id,body\n1,Three."})

    def products():
        return [kb.page(page).metadata.get("product") for page in kb.page_ids()]

    kb.index(docs, metadata={"product": "hub"})
    assert (kb.index(docs).unchanged, products()) == (3, ["hub", "own", "hub"])
    kb.index(docs / "sub", metadata={"product": "lamp"})
    assert (kb.index(docs).unchanged, products()) == (3, ["hub", "own", "lamp"])
    assert (kb.index(docs, metadata={}).embedded, products()) == (0, [None, "own", "lamp"])


@pytest.mark.parametrize("metadata", [{"groups": "hr"}, {"Groups": ""}, {"a": {"groups": ["hr"]}}, {"private": True}])
def test_metadata_that_seems_to_restrict_is_refused(kb, write, metadata):
    with pytest.raises(InvalidInput, match="--group"):
        kb.index(write({"a.md": "One."}), metadata=metadata)
    assert kb.page_ids() == []


@pytest.mark.parametrize(("exclude", "is_warned"), [([], True), (["docs"], False)])
def test_a_new_source_that_contains_another_says_so_once(kb, write, exclude, is_warned):
    site = write({"docs/a.md": "# Lids\n\nPress the gasket.", "README.md": "# Kettles\n\nA manual."}, "site")
    kb.index(site / "docs")
    assert ("contains the source 'docs'" in str(kb.index(site, exclude=exclude).warnings)) == is_warned
    assert not kb.index(site).warnings
