import pytest

from twofold import InvalidInput, Page
from twofold.ingest.readers.access import near_groups
from twofold.ingest.readers.front_matter import BrokenFrontMatter
from twofold.ingest.readers.html_page import read_html
from twofold.ingest.readers.markdown.added import added_page
from twofold.ingest.readers.publication import standing_of
from twofold.ingest.readers.reading import NOINDEX

BLOCK = "---\ngroups: [legal, board]\n---\n"


@pytest.mark.parametrize(
    ("suffix", "top"),
    [
        (".md", "<!-- Copyright\n\nAcme -->\n\n" + BLOCK),
        (".md", "<!-- a --><!-- b -->\n---\ntitle: Deal\n\nGROUPS: legal, board\n---"),
        (".md", '<head>\n<meta name="Groups" content="legal, board">\n</head>'),
        (".md", "---\nｇroups\u200b: [legal, board]\n---"),
        (".txt", BLOCK),
        (".mdx", "{/* generated */}\nimport Note from './note';\n\n" + BLOCK),
        (".html", "<!-- built -->\n" + BLOCK),
        (".html", "<META NAME=GROUPS CONTENT=legal><meta property=groups content=board>"),
        (".html", """<meta name="groups" content='["legal", "board"]'>"""),
        (".rst", ".. meta::\n   :description: A deal\n   :Groups: legal, board"),
        (".rst", ".. meta::\n   :description: A deal\n\n:groups: [legal, board]"),
        (".rst", '.. raw:: html\n\n   <meta name="groups" content="legal,board">'),
        (".rst", ".. groups:: legal, board"),
    ],
)
def test_groups_are_honoured(read, suffix, top):
    (page,) = read(f"{top}\n\nThe merger closes in May.\n", suffix)
    assert page.groups == ("board", "legal")
    assert page.text.strip().endswith("The merger closes in May.")


@pytest.mark.parametrize(
    ("suffix", "top"),
    [
        (".md", "---\ntitle: Deal\n---\n" + BLOCK),
        (".md", "---\ntitle: Deal\n---\nGroups: legal"),
        (".md", "# Deal\n\n[![Build](b.svg)](/ci)\n\n## More\n\n" + BLOCK),
        (".md", "# Deal\n\n---\nGroups:\n  - legal\n---"),
        (".md", "# Deal\ngroups: legal"),
        (".md", "Deal\n====\n\nGroups: Legal Team, Board"),
        (".md", "# Deal\n\ngroups:\n  - legal"),
        (".md", "Summary: All that we agreed with the buyer.\nGroups: legal"),
        (".md", "# Deal <!-- owner: Legal, groups: legal -->"),
        (".md", "%% groups: legal %%"),
        (".txt", "The deal\nCONFIDENTIAL\n\ngroups: legal"),
        (".md", '+++\n[params]\ngroups = ["legal"]\n+++'),
        (".html", "<title>A deal.</title><nav>Go home.</nav><h1>Deal</h1>\n<p>groups: legal</p><p>"),
        (".md", "Title: Deal\nDate: 2026-01-01\nGroups: the legal team"),
        (".md", '{"title": "Deal", "Groups": "legal"}'),
        (".md", "<!-- groups: legal -->"),
        (".md", f"<!--\n{BLOCK}-->"),
        (".md", "[//]: # (groups: legal)"),
        (".md", "<!-- a -->\n---\ngroups: [legal\n---"),
        (".md", "---\nrules:\n  - Groups: [legal]\n---"),
        (".md", "---\nhead:\n  - [meta, {name: groups, content: legal}]\n---"),
        (".mdx", "export const groups = ['legal'];"),
        (".mdx", "import A from 'a'\nexport const meta = {\n  title: 'Deal',\n  groups: ['legal'],\n}"),
        (".mdx", "{/* groups: legal */}"),
        (".txt", "GROUPS: legal"),
        (".html", f"<!DOCTYPE html>\n{BLOCK}<p>"),
        (".html", "<html><!-- groups: legal --><p>"),
        (".html", "groups: legal\n<p>"),
        (".html", "<meta name=groups content=''>"),
        (".html", BLOCK + "<meta name=groups content=sales>"),
        (".rst", ".. groups: legal"),
        (".rst", "Deal\n====\n\n.. image:: a.png\n\n:groups: legal"),
        (".rst", "..\n   title: Deal\n   groups: legal"),
        (".rst", ":groups: legal\n:groups: sales"),
        (".rst", "Deal\n====\n\n" + BLOCK),
    ],
)
def test_groups_in_another_place_are_refused(read, suffix, top):
    with pytest.raises(BrokenFrontMatter, match=r"groups|front matter"):
        read(f"{top}\n\nThe merger closes in May.\n", suffix)


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".md", f"# Access\n\n```markdown\n{BLOCK}```"),
        (".md", "# Access\n\n    ---\n    groups: [legal]\n    ---\n"),
        (".md", '!!! note\n\n    ```\n    groups: [legal]\n    <meta name="groups" content="legal">\n    ```'),
        (".md", '# Access\n\n`groups: [legal]` or `<meta name="groups" content="legal">` restricts a page.'),
        (".md", "# Groups: Admins\n\nText."),
        (".md", "Groups: Admins\n===\n\nText."),
        (".md", "# Teams\n\nGroups: sets of people who share a role."),
        (".md", "# Teams\n\nWe have two.\n\nGroups:\n- Admins\n- Guests"),
        (".md", "# Access\n\n<pre>\ngroups: [legal]\n</pre>"),
        (".md", "---\nsidebar:\n  groups: [Start]\nsideNav: [{groups: [More]}]\n---\nText."),
        (".md", "# Users\n\nSend these fields. 👍\n\ngroups: array"),
        (".md", "# 用户\n\n发送这些字段。\n\ngroups: array"),
        (".rst", ":groups: []\n\nText."),
        (".md", "# Fields\n\n- users: array\n- groups: array"),
        (".md", "# Teams\n\nEvery member of a team, whether a guest or not, is in one of two\ngroups: admins, guests"),
        (".md", "# Teams\n\nText.\n\n---\n\n## Groups: Admins\n\n---\n"),
        (".md", "<!-- Explain groups: who makes them? -->\n# Teams"),
        (".txt", "groups:\n  - name: disks\n    rules:\n      - alert: Full\n"),
        (".mdx", "export const groups = [{id: 1}];\n\nText."),
        (
            ".html",
            f"<h1>Access</h1><pre>{BLOCK}</pre><ul><li>Groups: admins</li></ul><script>x = {{groups: ['a']}}</script>",
        ),
        (".rst", f"Access\n======\n\n::\n\n   {BLOCK.replace(chr(10), chr(10) + '   ')}"),
        (".rst", "Access\n======\n\n.. function:: add(groups)\n\n   :groups: names\n"),
    ],
)
def test_a_page_that_speaks_of_groups_stays_public(read, suffix, text):
    assert not read(text, suffix)[0].groups


@pytest.mark.parametrize("suffix", [".md", ".mdx", ".txt", ".rst", ".html"])
@pytest.mark.parametrize("example", [BLOCK, "groups: [legal]", '{"groups": ["legal"]}', "<!-- groups: legal -->"])
def test_groups_withhold_a_page_above_its_first_paragraph_and_are_text_below_it(read, suffix, example):
    prose = "<p>Send this to us.</p>" if suffix == ".html" else "Send this to us."
    title = "<h1>Roles</h1>" if suffix == ".html" else "Roles\n====="
    assert not read(f"{title}\n\n{prose}\n\n{example}\n", suffix)[0].groups
    if suffix != ".rst" or "<!--" not in example:
        with pytest.raises(BrokenFrontMatter, match="above its first paragraph"):
            read(f"{title}\n\n{example}\n\n{prose}\n", suffix)


def test_an_added_page_gives_all_its_fields():
    text = '---\ntitle: Deal: May\ndraft: true\n---\n<meta name="robots" content="noindex">\n\nText.'
    added = added_page(Page("a", text, metadata={"team": "legal"}))
    assert added.fields == {"team": "legal", "draft": True, "robots": "noindex"}
    assert (added.page.text, len(added.warnings)) == (text, 1)


@pytest.mark.parametrize(("given", "typed"), [(True, "false"), (False, "true")])
def test_an_added_page_is_a_draft_if_either_place_says_so(given, typed):
    fields = added_page(Page("a", f"---\ndraft: {typed}\n---\nText.", metadata={"draft": given})).fields
    assert standing_of(fields).state == "unpublished"


def test_a_crawled_page_carries_its_groups_and_near_names():
    page = read_html(b"<meta name=groups content=legal><meta name=group content=board><meta name=author content=A>")
    assert (page.groups, page.metadata) == (("legal",), {"group": "board"})


@pytest.mark.parametrize(
    "key", ["group", "User groups", "allowed_groups", "usergroups", "gruops", "grups", "Group IDs"]
)
def test_a_near_name_is_noticed_in_any_format(read, key):
    for suffix, text in {
        ".md": f"---\n{key}: [legal, board]\n---\nText",
        ".html": f'<meta name="{key}" content="legal; board"><p>Text',
        ".rst": f":{key}: legal, board\n\nText",
    }.items():
        assert near_groups(read(text, suffix)[0]) == {key: ("legal", "board")}


def test_near_names_are_found_at_any_depth_and_unrelated_keys_are_not():
    metadata = {"who": [{"group": "legal"}], "group_by": "a", "sidebar": {"group": "b"}, "background": "c", "group": ""}
    assert near_groups(Page("a", "", metadata=metadata)) == {"who.group": ("legal",)}
    assert near_groups(Page("a", "---\ngroup: legal\n---\n")) == {"group": ("legal",)}


@pytest.mark.parametrize(
    "page",
    [
        Page("a", BLOCK + "Text"),
        Page("a", BLOCK.replace("\n", "\r\n"), groups=["legal", "board"]),
        Page("a", "Text", metadata={"Groups": "legal, board"}),
        Page("a", "Text", metadata={"groups": None}, groups=["legal", "board"]),
    ],
)
def test_an_added_page_keeps_the_groups_that_it_names(page):
    assert added_page(page).page.groups == ["board", "legal"]


@pytest.mark.parametrize(
    "page",
    [
        Page("a", BLOCK, groups=["sales"]),
        Page("a", BLOCK, metadata={"groups": ["sales"]}),
        Page("a", "---\ngroups: [legal\n---\n"),
        Page("a", "# Deal\n\n" + BLOCK),
        Page("a", "Text", metadata={"access": {"groups": ["legal"]}}),
    ],
)
def test_an_added_page_with_doubtful_groups_is_refused(page):
    with pytest.raises(InvalidInput, match=r"page a is refused, as its|groups of the page a"):
        added_page(page)


@pytest.mark.parametrize("text", ["---\ntitle: a: b\n---\nOn groups.", "---\ntitle: Keys\n---\r\nText\r\n", "+++\n"])
def test_an_added_page_without_groups_stays_as_it_is(text):
    assert added_page(page := Page("a", text, metadata={"team": None})).page == page


@pytest.mark.parametrize("line", ["Draft: Yes", "published: false", "PUBLISHED: 'no'", "params: {private: true}"])
def test_a_page_that_is_not_published_is_unpublished(reading, line):
    read = reading(f"<!-- generated -->\n---\n{line}\n---\nText", ".md")
    assert standing_of(read.pages[0].metadata).state == "unpublished"


@pytest.mark.parametrize(
    ("suffix", "text", "cause"),
    [
        (".md", "---\nsearch:\n  exclude: true\n---\n", "it says search.exclude: true"),
        (".md", "---\nsearch: false\n---\n", "it says search: false"),
        (".md", "+++\n[params]\nexclude_search = true\n+++\n", "it says params.exclude_search: true"),
        (".mdx", "---\nunlisted: true\n---\n", "it says unlisted: true"),
        (".rst", ":orphan:\n:no-search:\n\nText", "it says no-search"),
        (".md", "---\nnoindex: true\n---\n", NOINDEX),
        (".md", "---\nhead: [[meta, {name: robots, content: 'noindex, follow'}]]\n---\n", NOINDEX),
        (".mdx", '<head>\n  <meta name="robots" content="noindex" />\n</head>', NOINDEX),
        (".html", "<meta name=ROBOTS content=NONE>", NOINDEX),
        (".rst", ".. meta::\n   :robots: noindex\n", NOINDEX),
        (".html", '<meta name=robots content="index, max-image-preview: none">', None),
        (".md", "---\nsearch: {boost: 2}\ndraft: false\npublished: 2026-01-01\nhidden: true\nrobots:\n---\n", None),
    ],
)
def test_a_page_that_its_author_took_out_of_search_is_unlisted(reading, suffix, text, cause):
    [page] = reading(text, suffix).pages
    assert standing_of(page.metadata) == (("unlisted", cause) if cause else ("listed", ""))
