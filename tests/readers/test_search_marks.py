import pytest

from twofold import Page

MARKED = [
    "<div data-pagefind-ignore><div>gone</div>gone</div>",
    '<aside data-pagefind-ignore="all"><img alt="gone" src="a.png">gone</aside>',
    "<p data-swiftype-index='false'>gone</p>",
    '<div data-swiftype-index="false">gone<p data-swiftype-index="true">inner</p>gone</div>',
    "<div data-elastic-exclude>gone<div data-elastic-include>inner<b data-elastic-exclude>gone</b></div>gone</div>",
    '<p data-addsearch="exclude">gone</p>',
    "<promo-box data-datocms-noindex>gone</promo-box>",
    '<p class="wide robots-nocontent">gone</p>',
    "<!--googleoff: index--><p>gone</p>\n\n<p>gone<!--googleon: index--></p>",
    "<!-- noindex -->gone<!-- /noindex -->",
    "<noindex><p>gone</p></noindex>",
    "<h2 data-search-exclude>gone</h2>\n<p>gone</p>\n<h3>gone</h3>\ngone\n<h2>inner</h2>",
]


@pytest.mark.parametrize("suffix", [".html", ".md"])
@pytest.mark.parametrize("part", MARKED)
def test_a_marked_part_is_dropped_and_the_rest_stays(read, part, suffix):
    text = read(f"<p>before</p>\n\n{part}\n\n<p>after</p>\n", suffix)[0].text
    assert "gone" not in text
    assert "before" in text and "after" in text and ("inner" in text) == ("inner" in part)


@pytest.mark.parametrize(
    ("markdown", "words"),
    [
        ("a\n\n## x { data-search-exclude }\n\nx\n\n```\n# x\n```\n\n### x\n\nx\n\n## b\n\nc", "a ## b c"),
        ("a\n\n## x {: #id data-search-exclude }\r\n\r\nx\r\n", "a"),
        ("a\n\nx { data-search-exclude }\n---\n\nx\n\nb\n---\n", "a b ---"),
        ("# x { data-search-exclude }\n\nx\n\n## a\n\nb", "## a b"),
        ("a\n\nx\nx\n{ data-search-exclude }\n\nb", "a b"),
        ("## a\nx\n{: data-search-exclude }\n\nb", "## a b"),
        ("a\n\n```\nx\n\nx\n```\n{ data-search-exclude }\n\nb", "a b"),
        ("- a\n- x\n  { data-search-exclude }\n- b", "- a - b"),
    ],
)
def test_an_attribute_list_takes_out_its_section_or_block(read, markdown, words):
    assert read(markdown, ".md")[0].text.split() == words.split()


@pytest.mark.parametrize(
    "markdown",
    [
        "Write `<div data-pagefind-ignore>` and then `</div>`.",
        "```\n## Notes { data-search-exclude }\n<!--googleoff: all-->\n```\n\nText.",
        "Add data-search-exclude to a heading, or use the <noindex> tag on it.",
        '<p data-swiftype-index="true" data-nosnippet title="data-no-index">Text.</p>',
    ],
)
def test_a_mention_of_a_mark_takes_nothing_out(read, markdown):
    assert read(markdown, ".md")[0].text.strip() == markdown


def test_a_table_keeps_its_columns(read):
    html = "<table><tr><th>A<th>B<th>C<tr><td>a<td data-pagefind-ignore>x<td>c</table>"
    assert read(html, ".html")[0].text.endswith("| a |  | c |")


def test_an_added_page_is_searched_without_its_marked_parts(kb):
    text = "Oil the hinge.\n\n<p data-pagefind-ignore>Buy a ladder.</p>\n\n## Old { data-search-exclude }\n\nUse lard."
    kb.add([Page("gate", text)])
    assert [bool(kb.search(word, mode="keyword").results) for word in ("hinge", "ladder", "lard")] == [
        True,
        False,
        False,
    ]
