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
    ],
)
def test_groups_are_read_however_they_are_written(top):
    page = read(f"{top}\nSalaries")
    assert (list(page.groups), page.text) == (["hr", "ops"], "Salaries")


@pytest.mark.parametrize(
    "top",
    [
        "---\ngroups: [hr\n---",
        "---\ngroups: hr",
        "---\ngroups:hr\n---",
        "---\ngroups：hr\n---",
        "---\ngroups = hr\n---",
        "---\ngroups: #hr\n---",
        "---\ngroups:\n---",
        "---\ngroups: ''\n---",
        "---\ngroups: {hr: true}\n---",
        "---\ngroups:\n\t- hr\n---",
        "---\n- groups: hr\n---",
        "---\ngroups: hr\ngroups: []\n---",
        "---\ntitle: Pay: 2026\ngroups: hr\n---",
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
        "Groups: an introduction\n---\n\nText.",
        "# Alert rules\ngroups: a list of rules",
        "Write this:\n```yaml\ngroups: [hr]\n```",
    ],
)
def test_a_page_without_front_matter_is_left_whole_and_open(text):
    page = read(text)
    assert (page.text, list(page.groups), page.metadata) == (text, [], {})


def test_an_empty_list_of_groups_leaves_a_page_open():
    assert not read("---\ngroups: []\n---\nBody").groups


def test_an_error_names_the_line_of_the_file():
    with pytest.raises(BrokenFrontMatter, match="line 3"):
        read("---\nteam: x\ntitle: a: b\n---\n")


def test_an_alias_that_holds_itself_is_refused():
    with pytest.raises(BrokenFrontMatter, match="nested too deeply"):
        read("---\nloop: &loop [*loop]\n---\n")
