"""Text reaches no new readers by being copied, an excluded folder stays out, and a hide rule follows its page."""

import random
import shutil

import pytest

from twofold import ALL, Page

HR = "---\ngroups: [hr]\n---\n"


def prose(seed, words=60):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("bcdfghklmnprstvz", k=7)) for _ in range(words))


SECRET, OPEN = f"# Pay\n\nwalrus {prose(1)}\n", f"# Hello\n\nkettle {prose(2)}\n"


def found(kb, query="walrus", groups=None):
    """One page at a time, as a search shows only one of the pages that have the same text."""
    return [
        page
        for page in kb.page_ids()
        if kb.search(query, mode="keyword", groups=groups, filter={"$page": page}).results
    ]


def withheld(kb):
    return [page.page for page in kb.status().not_listed if page.state == "withheld"]


@pytest.fixture
def docs(kb, write):
    kb.index(folder := write({"open.md": OPEN, "hr/pay.md": SECRET}))
    kb.index(folder / "hr", groups="hr")
    return folder


def test_a_copied_folder_is_withheld_and_takes_the_groups_once_the_original_goes(kb, docs, write):
    shutil.copytree(docs / "hr", docs / "people")
    for options in ({}, {"groups": []}, {"groups": []}):
        assert "docs/hr/pay.md" in kb.index(docs, **options).skipped["docs/people/pay.md"]
        assert (found(kb), withheld(kb)) == ([], ["docs/people/pay.md"])
    shutil.rmtree(docs / "hr")
    kb.sync()
    kb.index(write({"people/next.md": "A walrus bonus."}))
    assert (found(kb), found(kb, groups="hr")) == ([], ["docs/people/next.md", "docs/people/pay.md"])


@pytest.mark.parametrize(("place", "groups"), [("people", []), ("people/pay.md", []), ("people", ["sales"])])
def test_the_user_says_who_may_see_a_copy_once(kb, docs, place, groups):
    shutil.copytree(docs / "hr", docs / "people")
    kb.sync()
    kb.index(docs / place, groups=groups)
    kb.sync()
    assert (found(kb, groups=groups), withheld(kb)) == (["docs/people/pay.md"], [])


@pytest.mark.parametrize(("words", "is_withheld"), [(20, False), (40, True)])
@pytest.mark.parametrize("start", range(300, 309, 2))
def test_a_pasted_passage_withholds_a_long_page_until_it_is_taken_out(kb, write, start, words, is_withheld):
    secret, public = prose(3, 2000), f"kettle {prose(4, 1000)}"
    kb.index(write({"pay.md": HR + secret, "open.md": public}))
    kb.index(write({"open.md": f"{public}\n\n{' '.join(secret.split()[start : start + words])}\n\n{prose(5)}"}))
    assert withheld(kb) == ["docs/open.md"] * is_withheld
    kb.index(write({"open.md": public}))
    assert found(kb, "kettle") == ["docs/open.md"]


def test_a_passage_that_is_cut_in_one_run_and_pasted_in_the_next_keeps_its_groups(kb, write):
    kb.index(write({"pay.md": f"{HR}{prose(3, 900)}\n\n{SECRET}", "open.md": OPEN}))
    kb.index(write({"pay.md": HR + prose(3, 900)}))
    kb.index(write({"new.md": f"{prose(4, 900)}\n\n{SECRET}"}))
    assert (found(kb), found(kb, groups="hr")) == ([], ["docs/new.md"])


def test_an_added_copy_is_withheld_until_it_is_called_public(kb, docs):
    assert kb.add(Page("faq", SECRET)).states == {"faq": "withheld"}
    assert kb.add(Page("faq", SECRET)).states == {"faq": "withheld"}
    kb.add(Page("sales", SECRET, groups=["sales"]))
    assert (found(kb), found(kb, groups="sales")) == ([], ["sales"])
    kb.add(Page("faq", SECRET), public=True)
    assert found(kb) == ["faq"]


def test_text_that_moves_between_sources_keeps_its_groups_in_either_order(kb, docs, write):
    kb.index(other := write({"a.md": prose(5)}, "other"))
    (docs / "hr/pay.md").rename(other / "pay.md")
    kb.index(other)
    assert withheld(kb) == ["other/pay.md"]
    kb.index(docs)
    assert (found(kb), found(kb, groups="hr"), withheld(kb)) == ([], ["other/pay.md"], [])


def test_a_public_page_is_not_held_back_by_its_restricted_twin(kb, write):
    def twins(text):
        return {"a/install.md": f"{HR}{text}\nStaff get a key by email.", "z/install.md": text}

    fillers = {f"m/{number}.md": f"Filler {number}." for number in range(210)}
    docs = write(twins(OPEN) | fillers)
    kb.index(docs, embed=False)
    # The twins fall into different batches, and gain the same paragraph.
    kb.index(write(twins(OPEN + prose(6)) | dict.fromkeys(fillers, "Changed.")), embed=False)
    shutil.rmtree(docs / "m")
    (docs / "z/install.md").rename(docs / "setup.md")
    kb.index(docs, embed=False)
    shutil.rmtree(docs / "a")
    kb.index(docs, embed=False)
    (docs / "setup.md").rename(docs / "start.md")
    assert not kb.index(docs, embed=False).warnings
    assert found(kb, "kettle") == ["docs/start.md"]


def test_a_short_secret_within_a_public_template_is_not_published_by_a_move(kb, write):
    template = prose(7, 1500)
    kb.index(docs := write({"open.md": template, "hr/pay.md": f"{template}\n\nThe walrus pin is 8141 this year."}))
    kb.index(docs / "hr", groups="hr")
    (docs / "hr/pay.md").rename(docs / "pay.md")
    kb.index(docs)
    assert (found(kb), kb.page("docs/open.md").groups) == ([], [])


@pytest.mark.parametrize("pattern", ["internal/", "internal", "/guides/internal/**", "guides/internal/*.md"])
def test_a_folder_that_is_new_when_an_excluded_one_vanishes_is_withheld_unread(kb, write, pattern):
    docs = write({"guides/open.md": OPEN, "guides/internal/pay.md": SECRET})
    kb.index(docs, exclude=pattern)
    (docs / "guides/internal").rename(docs / "guides/notes")
    write({"guides/new.md": "A heron."})
    for _ in range(2):
        assert "guides/internal" in kb.sync().skipped["docs/guides/notes/pay.md"]
    (docs / "guides/notes").rename(docs / "old")
    kb.sync()
    assert (kb.page_ids(), withheld(kb)) == (["docs/guides/new.md", "docs/guides/open.md"], ["docs/old/pay.md"])
    write({"later/a.md": "A crane."})
    kb.sync()
    assert found(kb, "crane") == ["docs/later/a.md"]


@pytest.mark.parametrize(
    ("place", "options", "readers"),
    [("notes", {"groups": []}, None), ("notes", {"groups": "hr"}, "hr"), (".", {"exclude": "notes/"}, ALL)],
)
def test_naming_a_withheld_folder_settles_it(kb, write, place, options, readers):
    docs = write({"open.md": OPEN, "internal/pay.md": SECRET})
    kb.index(docs, exclude="internal/")
    (docs / "internal").rename(docs / "notes")
    kb.sync()
    kb.index(docs / place, **options)
    kb.sync()
    assert (found(kb, groups=readers), withheld(kb)) == (["docs/notes/pay.md"] * ("groups" in options), [])


def test_where_a_pattern_still_matches_only_a_folder_with_the_old_files_is_withheld(kb, write):
    docs = write({"open.md": OPEN, "a/internal/pay.md": SECRET, "b/internal/x.md": "x", "a/a.md": "a", "old.pdf": "x"})
    kb.index(docs, exclude=["internal/", "*.pdf"])
    (docs / "a/internal").rename(docs / "a/notes")
    kb.index(write({"new/a.md": "A heron."}))
    assert (withheld(kb), found(kb, "heron")) == (["docs/a/notes/pay.md"], ["docs/new/a.md"])


@pytest.mark.parametrize("order", [["docs", "wiki"], ["wiki", "docs"]])
def test_an_excluded_folder_that_moves_to_another_source_is_withheld(kb, write, order):
    folders = {"docs": write({"open.md": OPEN, "drafts/pay.md": SECRET}), "wiki": write({"a.md": "A crane."}, "wiki")}
    for name in order:
        kb.index(folders[name], exclude="drafts/" if name == "docs" else None)
    (folders["docs"] / "drafts").rename(folders["wiki"] / "new")
    write({"birds/b.md": "A heron."}, "wiki")
    kb.sync()
    assert (withheld(kb), found(kb, "heron")) == (["wiki/new/pay.md"], ["wiki/birds/b.md"])


def exclude(kb, write, by, pattern):
    """Index `docs` with one pattern, which is given as an option or in a file."""
    files = {"option": {}, ".gitignore": {by: pattern}, "mkdocs.yml": {by: f"docs_dir: .\nexclude_docs: '{pattern}'"}}
    kb.index(docs := write(files[by]), exclude=pattern if by == "option" else None)
    return docs


@pytest.mark.parametrize("by", ["option", ".gitignore", "mkdocs.yml"])
@pytest.mark.parametrize(("old", "page"), [("internal", "{}/a/pay.md"), ("internal/a/pay.md", "internal/a/{}")])
def test_whatever_excludes_a_folder_or_a_file_it_stays_out_when_renamed(kb, write, by, old, page):
    write({"open.md": OPEN, "internal/a/pay.md": SECRET})
    path = exclude(kb, write, by, old) / old
    for name in ("notes", "old"):
        path = path.rename(path.with_stem(name))
        kb.index(docs := write({f"{name}-news.md": "A heron."}))
        assert (found(kb), withheld(kb)) == ([], [f"docs/{page.format(path.name)}"])
    assert found(kb, "heron") == ["docs/notes-news.md", "docs/old-news.md"]
    exclude(kb, write, by, path.relative_to(docs).as_posix())
    assert (found(kb), withheld(kb)) == ([], [])


@pytest.mark.parametrize("by", ["option", ".gitignore", "mkdocs.yml"])
def test_a_draft_is_published_by_leaving_its_folder_or_by_losing_its_rule(kb, write, by):
    write({"open.md": OPEN, "drafts/a.md": SECRET, "drafts/b.md": "A heron."})
    docs = exclude(kb, write, by, "drafts/")
    (docs / "drafts/a.md").rename(docs / "a.md")
    kb.sync()
    assert found(kb) == ["docs/a.md"]
    (docs / "drafts").rename(docs / "birds")
    exclude(kb, write, by, "other/")
    assert found(kb, "heron") == ["docs/birds/b.md"]


def test_deleting_what_git_ignores_holds_no_other_page(kb, write):
    write({"build/index.md": "Built.", "build/empty.txt": ""})
    kb.index(docs := write({"open.md": OPEN, ".gitignore": "build/\ntodo.md", "todo.md": SECRET}))
    shutil.rmtree(docs / "build")
    (docs / "todo.md").unlink()
    kb.index(write({"birds/index.md": "A heron.", "birds/empty.txt": "", "news.md": "A heron again."}))
    assert found(kb, "heron") == ["docs/birds/index.md", "docs/news.md"]


def test_a_hide_rule_follows_a_rename_and_a_new_version(kb, write):
    kb.index(docs := write({"v1/old.md": SECRET, "v1/open.md": OPEN}))
    kb.add_rule(hide="docs/v1/old.md")
    (docs / "v1/old.md").rename(docs / "v1/archive.md")
    assert "docs/v1/old.md" in kb.sync().warnings["docs/v1/archive.md"]
    assert [(rule.page, rule.missing) for rule in kb.rules()] == [("docs/v1/archive.md", False)]
    shutil.copytree(docs / "v1", docs / "v2")
    assert list(kb.sync().warnings) == ["docs/v2/archive.md"]
    assert (found(kb), len(found(kb, "kettle"))) == ([], 2)


def test_a_hide_rule_that_cannot_follow_is_reported(kb, write):
    kb.index(docs := write({"v1/old.md": SECRET, "v1/twin.md": SECRET}))
    kb.add_rule(hide="docs/v1/old.md")
    (docs / "v1/twin.md").rename(docs / "v1/new.md")
    kb.index(write({"v2/old.md": "The walrus was mended."}))
    assert found(kb) == ["docs/v1/new.md", "docs/v2/old.md"]
    (docs / "v1/old.md").unlink()
    assert "a rule still hides it" in kb.sync().warnings["docs/v1/old.md"]
