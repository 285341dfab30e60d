import pytest

from twofold.ingest.readers.front_matter import BrokenFrontMatter
from twofold.ingest.readers.markdown.page import read_markdown


def read(text):
    return read_markdown("a.md", text.encode(), None).pages[0]


def test_title_url_and_groups_are_fields_and_the_rest_is_metadata():
    page = read("---\ntitle: Keys\nurl: /keys\ngroups: hr\nteam: x\ntags: [a, 2]\n---\n\nBody\n")
    assert (page.title, page.url, list(page.groups), page.text) == ("Keys", "/keys", ["hr"], "Body\n")
    assert page.metadata == {"team": "x", "tags": ["a", 2]}


def test_values_keep_their_spelling():
    page = read("---\nversion: 1.10\nzip: 0123\ncountry: NO\nday: 2026-01-31\ndraft: true\n---\nBody")
    assert page.metadata == {"version": "1.10", "zip": "0123", "country": "NO", "day": "2026-01-31", "draft": True}


@pytest.mark.parametrize(("written", "title"), [("[Draft]", "Draft"), ("", ""), ("404", "404")])
def test_a_title_is_always_plain_text(written, title):
    assert read(f"---\ntitle: {written}\n---\nBody").title == title


@pytest.mark.parametrize(
    "top",
    [
        "---\ngroups: [hr, ops]\n---",
        "---\ngroups: hr, ops,\n---",
        "---\ngroups: # who may read\n  - ops\n  - 'hr'\n---",
        "---\nGroups: [hr, ops]\n...",
        '---\n{"groups": ["hr", "ops"]}\n---',
        "\ufeff---\r\ngroups: [hr, ops]\r\n---\r",
        "\n\n---  \ngroups : [hr, ops]\n-----  ",
        "---\nbase: &base {groups: [hr, ops]}\n<<: *base\n---",
        '+++\ngroups = ["hr", "ops"]\n+++',
        "---\ngroups: [hr, ops]",
        "---\ngroups:\n\t- hr\n\t- ops\n---",
        "---\ntitle: Pay: 2026\ngroups: [hr, ops]\n---",
        '---\ntitle: "Pay\ngroups: [hr, ops]\ngroups: [hr, ops]\n---',
        '+++\ntitle = Pay\ngroups = ["hr", "ops"]\n+++',
    ],
)
def test_groups_are_read_however_they_are_written(top):
    page = read(f"{top}\nSalaries")
    assert (list(page.groups), page.text) == (["hr", "ops"], "Salaries")


@pytest.mark.parametrize(
    "top",
    [
        "---\ngroups: [hr\n---",
        "---\ngroups:hr\n---",
        "---\ngroups：hr\n---",
        "---\ngroups = hr\n---",
        "---\ngroups: #hr\n---",
        "---\ngroups:\n---",
        "---\ngroups: ''\n---",
        "---\ngroups: {hr: true}\n---",
        "---\n- groups: hr\n---",
        "---\ngroups: hr\ngroups: []\n---",
        "+++\ngroups: hr\n+++",
        "title: Pay\ngroups: hr\n---",
        "--\ngroups: hr\n--",
        "—\ngroups: hr\n—",
        "---yaml\ngroups: hr\n---",
        '{\n  "groups": ["hr"]\n}',
    ],
)
def test_doubtful_groups_are_refused(top):
    with pytest.raises(BrokenFrontMatter):
        read(f"{top}\nSalaries")


@pytest.mark.parametrize(
    "text",
    [
        "---\n\nA page that opens with a rule.\n\n---\n\nMore.",
        "Groups: an introduction\n-----------------------\n\nText.",
        "# Alert rules\nThere is one key.\ngroups: a list of rules",
        "Write this:\n```yaml\ngroups: [hr]\n```",
    ],
)
def test_a_page_without_front_matter_is_left_whole_and_open(text):
    page = read(text)
    assert (page.text, list(page.groups), page.metadata) == (text, [], {})


def test_an_empty_list_of_groups_leaves_a_page_open():
    assert not read("---\ngroups: []\n---\nBody").groups


@pytest.mark.parametrize(
    ("lines", "title", "metadata"),
    [
        ("title: Old\ntitle: New", "New", {}),
        ("title: Error: no route", "Error: no route", {}),
        ("title: Groups: what they are", "Groups: what they are", {}),
        ("title: Site search: tips", "Site search: tips", {}),
        ("title: Admin: users, roles and groups", "Admin: users, roles and groups", {}),
        ("title: `ls` and @all", "`ls` and @all", {}),
        ("title: [Beta] Maps", "[Beta] Maps", {}),
        ("title: *New* maps", "*New* maps", {}),
        ("title: {{ product }} maps", "{{ product }} maps", {}),
        ("title: 'It's here'", "It's here", {}),
        ('title: "Quoted" maps', '"Quoted" maps', {}),
        ('title: "C:\\Users"', "C:\\Users", {}),
        ('title: "Maps', "Maps", {}),
        ("title:Maps", "Maps", {}),
        ("title = Maps", "Maps", {}),
        ("title:\tMaps", "Maps", {}),
        ("title: Maps of\nthe world", "Maps of the world", {}),
        ("tags:\n\t- a\n\t- b", "", {"tags": ["a", "b"]}),
        ("tags:\n  - @a\n  - b", "", {"tags": ["@a", "b"]}),
        ("tags: [a, b", "", {"tags": ["a", "b"]}),
        ("sidebar:\n  label: A: b\n  order: 2", "", {"sidebar": {"label": "A: b", "order": 2}}),
        ("title: A: b\ndraft: false", "A: b", {"draft": False}),
    ],
)
def test_a_slip_costs_no_field_and_gives_a_warning(reading, lines, title, metadata):
    made = reading(f"---\nversion: 1.10\n{lines}\nteam: x\n---\nBody\n", ".md")
    (page,) = made.pages
    assert (page.title, page.metadata, page.text) == (title, {"version": "1.10", "team": "x"} | metadata, "Body\n")
    assert "does not parse" in made.warnings[0]


@pytest.mark.parametrize(
    ("suffix", "top"),
    [
        (".md", "+++\ntitle = Maps\ndraft = false\n[params]\nicon = map\n[build]\nlist = 'local'\n+++"),
        (".md", "---\ntitle: Maps"),
        (".txt", "---\ntitle: a\ntitle: Maps\n---"),
        (".html", "---\ntitle: a\ntitle: Maps\n---"),
        (".rst", ":title: a\n:title: Maps"),
    ],
)
def test_a_slip_is_forgiven_in_every_format(reading, suffix, top):
    made = reading(f"{top}\n\nBody\n", suffix)
    assert (made.pages[0].title, made.pages[0].text.strip(), len(made.warnings)) == ("Maps", "Body", 1)


def test_a_rule_in_the_text_does_not_close_front_matter():
    assert read("---\ntitle: Maps\n\n# Maps\n\nOne.\n\n---\n\nTwo.").text == "# Maps\n\nOne.\n\n---\n\nTwo."


@pytest.mark.parametrize("above", ["", "<!-- licence -->\n"])
@pytest.mark.parametrize("line", ["draft: true", "noindex: true", "group: hr", "search:\n\texclude: true"])
def test_a_slip_elsewhere_leaves_a_restriction_in_force(above, line):
    with_slip = read(f"{above}---\ntitle: A: b\n{line}\n---\nBody")
    assert with_slip.metadata == read(f"---\n{line.expandtabs(2)}\n---\nBody").metadata != {}


@pytest.mark.parametrize(
    "top",
    [
        "---\ndraft: true\ndraft: false\n---",
        "---\nparams:\n  private: true\nparams: none\n---",
        "---\ntitle: A\ndraft:true\n---",
        "---\ntitle: A\ndraft true\n---",
        "---\ntitle: A\n  draft: true\n---",
        "---\ntitle: A\n- draft: true\n---",
        "---\ntitle: A groups: [hr]\n---",
        "---\nallowed groups: [hr\n---",
        "---\nrobots: 'noindex\n---",
        "---\nhead:\n  - [meta, {name: robots, content: noindex}\n---",
        "---\ntitle: A: b\nbase: &base {draft: true}\n<<: *base\n---",
        "---\ntitle: A\n\nA note to self\ndraft: true\n---",
        "---\ntitle: A\n# not yet\ndraft: true",
        "---\ntitle: A\ngroups hr, legal\n---",
        "---\ntitle: A\ngroups\n  - hr\n---",
        "---\ntitle: A: b\n\u200bdraft: true\n---",
        "---\nshort title: A: b\n\ndraft:true\n---",
        "+++\ndraft = True\n+++",
        "+++\n[build]\nrender = never\n+++",
    ],
)
def test_a_restriction_that_cannot_be_read_withholds_the_page(top):
    with pytest.raises(BrokenFrontMatter):
        read(f"{top}\nSalaries")


def test_an_error_names_the_line_of_the_file_and_the_key():
    with pytest.raises(BrokenFrontMatter, match="line 3, and draft cannot be read"):
        read("---\nteam: x\ndraft: a: b\n---\n")


def test_an_alias_that_holds_itself_is_refused():
    with pytest.raises(BrokenFrontMatter, match="nested too deeply"):
        read("---\nloop: &loop [*loop]\n---\n")
