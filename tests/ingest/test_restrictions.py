"""A restriction follows its content, and nothing else is held up."""

import random
import shutil
import unicodedata

import pytest

from twofold import ALL, InvalidInput, Page

HR = "---\ngroups: [hr]\n---\n"


def prose(seed, words=60):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("bcdfghklmnprstvz", k=7)) for _ in range(words))


SECRET, OPEN = f"# Pay\n\nwalrus {prose(1)}\n", f"# Hello\n\nkettle {prose(2)}\n"


def found(kb, query="walrus", groups=None, **options):
    return sorted({hit.page for hit in kb.search(query, 50, mode="keyword", groups=groups, **options).results})


@pytest.fixture
def docs(kb, write):
    kb.index(folder := write({"open.md": OPEN, "hr/pay.md": SECRET}))
    kb.index(folder / "hr", groups="hr")
    return folder


def test_a_renamed_folder_stays_restricted_also_for_its_next_files(kb, docs, write):
    (docs / "hr").rename(docs / "people")
    report = kb.index(write({"new.md": f"heron {prose(3)}"}))
    assert "--public" in report.warnings["docs/people"]
    kb.index(write({"people/next.md": "A walrus bonus."}))
    assert (found(kb), found(kb, "heron")) == ([], ["docs/new.md"])
    assert found(kb, groups="hr") == ["docs/people/next.md", "docs/people/pay.md"]
    assert list(kb.index(docs, groups=[]).warnings) == ["docs/people"]
    kb.index(docs / "people", groups=[])
    assert len(found(kb)) == 2


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text,
        lambda text: text[:200],
        lambda text: f"{prose(4, 500)}\n\n{text}",
        lambda text: " ".join("changed" if at % 8 == 7 else word for at, word in enumerate(text.split(" "))),
    ],
    ids=["whole", "a part", "pasted into a long page", "edited"],
)
@pytest.mark.parametrize("place", ["moved.md", "open.md"])
def test_moved_text_keeps_its_groups(kb, docs, write, edit, place):
    (docs / "hr/pay.md").unlink()
    kb.index(write({place: edit(SECRET)}))
    assert (found(kb), found(kb, groups="hr")) == ([], [f"docs/{place}"])
    kb.index(docs / place, groups=[])
    (docs / place).rename(docs / "again.md")
    kb.index(docs)
    assert found(kb) == ["docs/again.md"]


def test_text_without_spaces_is_followed_too(kb, docs, write):
    text = "給与の区分は毎年四月に見直されます。役員の報酬は取締役会が決定し、社外には公表しません。"
    kb.index(write({"hr/ja.md": text}))
    (docs / "hr/ja.md").unlink()
    kb.index(write({"ja.md": text.replace("四月", "十月")}))
    assert kb.page("docs/ja.md", groups=ALL).groups == ["hr"]


@pytest.mark.parametrize("how", ["index", "delete", "prune"])
def test_text_that_returns_in_a_later_run_keeps_its_groups(kb, docs, write, how):
    shutil.rmtree(docs / "hr")
    {
        "index": lambda: kb.index(docs),
        "delete": lambda: kb.delete("docs/hr/pay.md"),
        "prune": lambda: kb.index(docs / "hr", prune=True),
    }[how]()
    assert kb.page_ids() == ["docs/open.md"]
    kb.index(write({"back.md": SECRET}))
    assert (found(kb), found(kb, groups="hr")) == ([], ["docs/back.md"])


def test_a_file_that_moves_to_another_source_keeps_its_groups(kb, docs, write):
    other = write({"a.md": prose(5)}, "other")
    (docs / "hr/pay.md").rename(other / "pay.md")
    write({"hr/pay.md": prose(6)})
    kb.index(other)
    assert (found(kb), kb.page("other/a.md").groups) == ([], [])


def test_a_shared_footer_holds_up_no_new_file(kb, write):
    footer = f"\n\n{prose(7, 80)}"
    kb.index(docs := write({"open.md": OPEN + footer, "pay.md": HR + SECRET + footer}))
    (docs / "pay.md").unlink()
    kb.index(write({"new.md": f"A heron.{footer}"}))
    assert found(kb, "heron") == ["docs/new.md"]


def test_own_groups_are_lifted_only_by_editing_that_page(kb, write):
    kb.index(docs := write({"a.md": HR + SECRET, "b.md": HR + OPEN}))
    (docs / "a.md").unlink()
    kb.index(write({"c.md": SECRET, "b.md": OPEN}), groups=[])
    assert (found(kb), found(kb, "kettle")) == ([], ["docs/b.md"])


def test_editing_out_a_moved_pages_own_groups_opens_it(kb, docs, write):
    kb.index(write({"hr/pay.md": f"---\ngroups: board\n---\n{SECRET}"}))
    (docs / "hr/pay.md").rename(docs / "pay.md")
    kb.index(docs)
    assert (found(kb), found(kb, groups="board")) == ([], ["docs/pay.md"])
    kb.index(write({"pay.md": SECRET}))
    assert found(kb) == ["docs/pay.md"]


def test_text_moved_among_other_groups_is_withheld_until_told(kb, docs, write):
    kb.index(write({"legal/a.md": prose(8)}) / "legal", groups="legal")
    (docs / "hr/pay.md").rename(docs / "legal/pay.md")
    for _ in range(2):
        assert "--group" in kb.index(docs).skipped["docs/legal/pay.md"]
        assert found(kb, groups=ALL) == []
    kb.index(docs / "legal/pay.md", groups="legal")
    kb.index(docs)
    assert found(kb, groups="legal") == ["docs/legal/pay.md"]


def test_rows_are_followed_one_by_one(kb, write):
    kb.index(docs := write({"a.csv": f"id,body,groups\n1,walrus {prose(1)},hr\n2,kettle {prose(2)},\n"}))
    (docs / "a.csv").unlink()
    kb.index(write({"b.csv": f"id,body\n1,walrus {prose(1)}\n2,kettle {prose(2)}\n"}))
    assert (found(kb), found(kb, "kettle")) == ([], ["docs/b.csv/2"])
    kb.index(docs / "b.csv", groups=[])
    assert found(kb) == ["docs/b.csv/1"]


def test_a_renamed_export_stays_restricted_as_a_whole(kb, write):
    kb.index(write({"a.csv": f"id,body\n1,{prose(1)}\n"}) / "a.csv", groups="hr")
    (write({}) / "a.csv").unlink()
    kb.index(write({"b.csv": f"id,body\n1,{prose(1)}\n2,A new walrus.\n"}))
    assert (found(kb), found(kb, groups="hr")) == ([], ["docs/b.csv/2"])


@pytest.mark.parametrize("restricted", [".", "hr", "hr/pay.md"])
def test_a_repointed_link_keeps_groups_and_excludes_whatever_the_text(kb, write, tmp_path, restricted):
    link = tmp_path / "current"
    for release, text in (("one", "An old walrus."), ("two", "The walrus is new here.")):
        link.unlink(missing_ok=True)
        link.symlink_to(write({"hr/pay.md": text, "tmp/x.md": "heron"}, release))
        if release == "one":
            kb.index(link, exclude="tmp/")
            kb.index(link / restricted, groups="hr")
    kb.index(link)
    assert (found(kb), found(kb, "heron", ALL)) == ([], [])
    assert [kb.page(page, groups="hr").text for page in kb.page_ids()] == ["The walrus is new here."]


def test_a_moved_parent_takes_the_rules_of_the_sources_within(kb, write, tmp_path):
    docs = write({"open.md": OPEN, "hr/pay.md": SECRET})
    kb.index(docs / "hr", groups="hr")
    kb.index(docs)
    shutil.rmtree(docs)
    new = write({"open.md": OPEN, "hr/other.md": "A walrus."}, "new/docs")
    kb.index(new, moved=True)
    assert found(kb) == []
    kb.index(new / "hr", groups=[], name="docs")
    assert found(kb) == ["docs/hr/other.md"]


def test_a_dry_run_shows_the_inherited_groups(kb, docs):
    (docs / "hr/pay.md").rename(docs / "pay.md")
    assert {one.page: one.groups for one in kb.index(docs, dry_run=True).verdicts}["docs/pay.md"] == ["hr"]


@pytest.mark.parametrize("broken", [b"\0", b"---\ngroups: [hr\n---\n"])
def test_a_changed_file_that_cannot_be_read_is_hidden(kb, docs, write, broken):
    kb.index(write({"open.md": broken + OPEN.encode()}))
    assert (found(kb, "kettle", ALL), list(kb.status().hidden)) == ([], ["docs/open.md"])


def test_a_copy_in_another_source_gains_a_files_groups(kb, write):
    docs = write({"sub/pay.md": SECRET})
    kb.index(docs / "sub", docs)
    assert kb.index(write({"sub/pay.md": HR + SECRET})).updated == 2
    assert found(kb) == []


@pytest.mark.parametrize("order", ["before", "after", "later", "added"])
def test_a_near_key_withholds_a_page_once_it_names_a_group_in_use(kb, write, order):
    files = {"m.md": f"---\ngroup: HR\n---\n{SECRET}", "n.md": f"---\ngroup: Getting started\n---\n{OPEN}"}
    report = kb.index(write(files | {"before": {"a.md": HR + "x"}, "after": {"z.md": HR + "x"}}.get(order, {})))
    assert "`groups`" in report.warnings["docs/n.md"]
    if order in ("later", "added"):
        assert found(kb) == ["docs/m.md"]
        report = kb.add(Page("x", "x", groups=["hr"])) if order == "added" else kb.index(write({"z.md": HR + "x"}))
    assert "names the group hr" in report.skipped["docs/m.md"]
    assert (found(kb, groups=ALL), found(kb, "kettle")) == ([], ["docs/n.md"])


def test_deleting_a_groups_last_page_publishes_no_page_with_a_near_key(kb, write):
    kb.index(docs := write({"a.md": HR + OPEN, "m.md": f"---\ngroup: hr\n---\n{SECRET}"}))
    (docs / "a.md").unlink()
    kb.index(docs)
    kb.index(docs)
    assert found(kb) == []


@pytest.mark.parametrize("page", [Page("a", HR + SECRET), Page("a", SECRET, metadata={"Groups": ["hr"]})])
def test_groups_typed_into_an_added_page_are_honoured(kb, page):
    kb.add(page)
    assert (found(kb), found(kb, groups="hr")) == ([], ["a"])


@pytest.mark.parametrize("line", ["groups: [hr", "cascade: {groups: [hr]}"])
def test_an_added_page_with_groups_in_doubt_is_refused(kb, line):
    with pytest.raises(InvalidInput, match="groups"):
        kb.add(Page("a", f"---\n{line}\n---\n{SECRET}"))


def test_a_page_taken_out_of_search_is_hidden_until_it_is_kept(kb, write):
    report = kb.index(write({"a.md": f"---\nsearch:\n  exclude: true\n---\n{SECRET}", "b.md": OPEN}))
    assert (list(report.hidden), report.warnings, found(kb)) == (["docs/a.md"], {}, [])
    kb.configure(keep_pages=["docs/a.md"])
    assert found(kb) == ["docs/a.md"]


def test_a_build_that_says_noindex_names_the_option_which_overrides_it(kb, write):
    docs = write({f"{name}.html": f'<meta name="robots" content="noindex"><p>{name} walrus</p>' for name in "ab"})
    for _ in range(2):
        assert ("--ignore-noindex" in kb.index(docs).warnings["docs"], found(kb)) == (True, [])
    kb.index(docs, ignore_noindex=True)
    assert (kb.index(docs).warnings, len(found(kb))) == ({}, 2)


def test_patterns_for_a_subfolder_add_to_those_of_the_source(kb, write):
    docs = write(dict.fromkeys(["a.md", "old/b.md", "api/c.md", "api/d.html", "api/v1/e.html"], "Text."))
    kb.index(docs, exclude="old/")
    kb.index(docs / "api", include="*.html", exclude="/v1/")
    kb.index(docs)
    assert kb.page_ids() == ["docs/a.md", "docs/api/d.html"]


def test_what_a_subfolder_excludes_stays_out_of_a_parent_that_is_indexed_later(kb, write):
    docs = write(dict.fromkeys(["api/c.md", "api/old/b.md", "old/a.md"], "Text."))
    kb.index(docs / "api", exclude="old/")
    kb.index(docs)
    assert kb.page_ids("docs/") == ["docs/api/c.md", "docs/old/a.md"]


@pytest.mark.parametrize(("stored", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_an_accented_name_matches_in_either_form(kb, write, stored, typed):
    on_disk, name = (unicodedata.normalize(form, "Résumé") for form in (stored, typed))
    text = f"---\nteam: {on_disk}\n---\n{SECRET}"
    docs = write({f"{on_disk}/a.md": text, f"{on_disk}/{on_disk}.md": "heron", f"{on_disk}.txt": "heron"})
    write({".gitignore": f"{name}.txt"})
    kb.index(docs, exclude=f"{name}.md")
    assert (kb.index(docs).unchanged, len(kb.page_ids(f"docs/{name}/"))) == (1, 1)
    for wanted in ({"$page": {"prefix": f"docs/{name}/"}}, {"$page": f"docs/{name}/a.md"}, {"team": name}):
        assert len(found(kb, filter=wanted)) == 1
    kb.index(docs / on_disk, groups=on_disk)
    assert (found(kb), kb.page(f"docs/{name}/a.md", groups=name).title) == ([], "Pay")
    kb.add([Page(on_disk, "old")])
    assert kb.add(Page(name, "new")).updated == 1
    assert (kb.page(on_disk).text, kb.delete(name), kb.page(on_disk)) == ("new", 1, None)


def test_documents_in_other_formats_are_counted_by_suffix(kb, write):
    docs = write(dict.fromkeys(["a.md", "b.adoc", "sub/c.ADOC", "d.pptx", "e.png", "old/f.odt"], "Text."))
    assert kb.index(docs, exclude="old/").unread == {".adoc": 2, ".pptx": 1}


def test_a_file_that_changed_before_it_became_unreadable_is_hidden(kb, docs, write, monkeypatch):
    write({"open.md": HR + OPEN})
    real = type(docs).read_bytes
    monkeypatch.setattr(type(docs), "read_bytes", lambda path: real(docs if path.stem == "open" else path))
    kb.index(docs)
    assert found(kb, "kettle") == []


def test_a_copy_in_another_source_goes_when_its_file_becomes_a_draft(kb, write):
    rows = "id,body,state\n1,A walrus.,{}\n2,A kettle.,published\n"
    docs = write({"sub/pay.md": SECRET, "sub/a.csv": rows.format("published")})
    kb.index(docs / "sub", docs)
    kb.index(write({"sub/pay.md": f"---\npublished: false\n---\n{SECRET}", "sub/a.csv": rows.format("draft")}))
    assert kb.page_ids() == ["docs/sub/a.csv/2", "sub/a.csv/2"]


@pytest.mark.parametrize("left", ["nothing", "a link", "an empty folder"])
def test_a_folder_that_is_renamed_amid_other_changes_stays_restricted(kb, docs, write, left):
    kb.index(write({"hr/leave.md": prose(3)}))
    (docs / "hr").rename(docs / "people")
    if left == "a link":
        (docs / "hr").symlink_to("people")
    elif left == "an empty folder":
        write({"hr/.DS_Store": ""})
    kb.index(write({"people/leave.md": "A rewritten walrus.", "people/new.md": "A new walrus."}))
    assert (found(kb), len(found(kb, groups="hr"))) == ([], 3)


def test_a_new_folder_that_takes_in_one_restricted_page_stays_public(kb, docs, write):
    shutil.rmtree(docs / "hr")
    kb.index(write({"guides/pay.md": SECRET, "guides/a.md": "A heron.", "guides/b.md": "One more heron."}))
    assert (found(kb), len(found(kb, "heron"))) == ([], 2)


def test_a_vanished_stub_holds_up_no_page_that_uses_its_phrase(kb, write):
    stubs = {"a.md": f"{HR}# Pay\n\nWork in progress.", "b.md": f"{HR}Please ask the help desk if you need more."}
    kb.index(docs := write({"open.md": OPEN, **stubs}))
    for name in stubs:
        (docs / name).unlink()
    kb.index(write({"c.md": f"{prose(3)} Save work in progress, heron. Please ask the help desk if you need more."}))
    assert found(kb, "heron") == ["docs/c.md"]


def test_a_folder_that_was_pruned_while_it_was_gone_keeps_its_groups(kb, write):
    folder = write({"pay.md": "# Pay\n\nSalaries are reviewed every spring."}, "handbook")
    kb.index(folder, groups="staff")
    away = folder.rename(folder.with_name("away"))
    assert kb.index(folder, prune=True).removed == 1 and kb.sources() == []
    away.rename(folder)
    (folder / "leave.md").write_text("# Leave\n\nEveryone has thirty days of holiday.")
    assert kb.index(folder).added == 2 and not kb.search("holiday").results


def test_a_folder_that_is_indexed_under_a_removed_sources_name_starts_with_its_restrictions(kb, write):
    kb.index(write({"a.md": OPEN}), groups="staff", exclude="old/")
    kb.remove_source("docs")
    docs = write({"b.md": SECRET, "old/c.md": OPEN}, "checkout/docs")
    assert "groups of the removed source" in kb.index(docs).warnings["docs"]
    assert (kb.page_ids(), kb.page("docs/b.md")) == (["docs/b.md"], None)
    kb.index(docs, groups=[])
    assert kb.page("docs/b.md")
