import re

import pytest
from fakes import WordEmbedder
from hypothesis import given, settings
from hypothesis import strategies as st

from twofold.ingest.chunking.chunker import Chunker
from twofold.ingest.chunking.outline import outline, title_of

count = WordEmbedder().count_tokens


def chunks(markdown, limit=64):
    sections = outline(markdown)
    return Chunker(count, limit).chunks(title_of(sections), sections)


def sentences(number):
    return " ".join(f"Sentence {n} is here." for n in range(number))


def shown(markdown):
    return re.sub(r"\{#id}|[\s\\#]", "", markdown)


def assert_whole_and_within_limit(markdown, limit):
    cuts = chunks(markdown, limit)
    assert max(count([cut.embedded for cut in cuts]), default=0) <= limit
    # Fences and table headers repeat, so the page is a subsequence of its chunks.
    kept = iter("".join(cut.text for cut in cuts))
    assert all(character in kept for character in shown(markdown))
    for cut in cuts:
        offsets = [place.offset for place in cut.sections]
        assert offsets[0] == 0 and offsets == sorted(offsets)


def test_the_title_and_heading_path_lead_the_embedded_text_once():
    [cut] = chunks("# Guide\n\n## Install\n\nRun [it](/x).\n")
    assert cut.embedded == "Guide > Install\nRun it."


def test_small_sections_merge_and_each_keeps_its_anchor():
    [cut] = chunks("# Guide\n\n## One\n\nFirst.\n\n## Two\n\nSecond.\n")
    assert [(place.section, place.anchor) for place in cut.sections] == [("One", "one"), ("Two", "two")]
    assert cut.text[cut.sections[1].offset :] == "## Two\n\nSecond."


@pytest.mark.parametrize("lead", range(1, 12))
def test_a_label_stays_with_what_it_names(lead):
    tabs = "".join(f"**{name}**\n\n```\n{name.lower()} {'go ' * 30}\n```\n\n" for name in ("Linux", "Windows"))
    cuts = chunks(f"{sentences(lead)}\n\n{tabs}")
    for name in ("Linux", "Windows"):
        assert [f"**{name}**" in cut.text for cut in cuts] == [name.lower() in cut.text for cut in cuts]


def test_large_sections_are_cut_at_their_headings():
    cuts = chunks(f"## One\n\n{sentences(8)}\n\n## Two\n\n{sentences(8)}\n")
    assert [cut.text.split("\n")[0] for cut in cuts] == ["## One", "## Two"]


def test_a_long_paragraph_is_cut_between_sentences():
    cuts = chunks(sentences(50))
    assert len(cuts) > 3
    assert all(cut.text.endswith("here.") for cut in cuts)


def test_a_fence_that_fits_stays_whole():
    fence = "```sh\n" + "make all\n\n" * 12 + "```"
    assert any(fence in cut.text for cut in chunks(f"{sentences(10)}\n\n{fence}\n\n{sentences(10)}"))


def test_each_piece_of_a_long_fence_is_fenced():
    cuts = chunks("```py\n" + "".join(f"step({n})\n" for n in range(80)) + "```\n")
    assert len(cuts) > 3
    assert all(cut.text.startswith("```py\nstep(") and cut.text.endswith(")\n```") for cut in cuts)


def test_a_long_table_repeats_its_header_and_no_row():
    header = "| Plan | Seats |\n|---|---|\n"
    cuts = chunks(header + "".join(f"| p{n} | {n} |\n" for n in range(80)))
    assert len(cuts) > 3
    assert all(cut.text.startswith(header) and "| Plan | Seats |" in cut.headings for cut in cuts)
    assert [int(n) for cut in cuts for n in re.findall(r"p(\d+)", cut.text)] == list(range(80))


@pytest.mark.parametrize("rows_apart", ["", "\n", "\n\n"])
@pytest.mark.parametrize(
    "header",
    [
        "<tr><th>Plan</th><th>Seats</th></tr>",
        "<thead>\n<tr><td>Plan</td><td>Seats</td></tr>\n</thead>",
        "<TR><TD><b>Plan</b></TD><TD><b>Seats</b></TD></TR>",
    ],
)
def test_a_long_html_table_repeats_its_header_and_cuts_no_row(header, rows_apart):
    rows = [f"<tr>\n<td>p{n}</td>\n<td>{n}</td></tr>" for n in range(80)]
    cuts = chunks(f'<table class="wide">\n{header}{rows_apart.join(rows)}</table>\n')
    assert len(cuts) > 2
    assert all(header in cut.text and cut.text.endswith("</table>") and "Plan Seats" in cut.headings for cut in cuts)
    assert [sum(row in cut.text for cut in cuts) for row in rows] == [1] * 80


def test_a_first_row_of_data_is_not_repeated():
    cuts = chunks("<table>\n" + "".join(f"<tr><th>p{n}</th><td>{n}</td></tr>\n" for n in range(80)) + "</table>")
    assert len(cuts) > 2 and sum("p0" in cut.text for cut in cuts) == 1


@pytest.mark.parametrize("named", ["{#fit}", "{ #fit }", "{: #fit .wide }", '{.wide title="a #b" #fit}', "\\{#fit}"])
@pytest.mark.parametrize("form", ["## Fitting {}", "## Fitting {} ##", "Fitting {}\n---"])
def test_a_named_anchor_is_cited_and_is_not_text(named, form):
    [cut] = chunks(f"# Guide\n\n{form.format(named)}\n\nTurn it.\n\n> ### Aside {{#aside}}\n")
    assert [(place.section, place.anchor) for place in cut.sections] == [("Fitting", "fit")]
    assert "{" not in cut.text and cut.embedded.startswith("Guide > Fitting\nTurn it.")


@pytest.mark.parametrize(
    ("headings", "anchors"),
    [
        (["_Really_ snake_case", "`__init__` & <b>co</b>"], ["really-snake_case", "__init__--co"]),
        (["हिन्दी में", "ตั้งค่า", "m² 🎉 ![new](a.png)"], ["हिन्दी-में", "ตั้งค่า", "m--"]),
        (["Tip", "Tip 1", "Tip", "Tip 1"], ["tip", "tip-1", "tip-2", "tip-1-1"]),
        (["Wide {.wide}", "GET /users/{id}", "{#each ...}"], ["wide", "get-usersid", "each-"]),
    ],
)
def test_other_anchors_are_those_of_github(headings, anchors):
    assert [section.anchor for section in outline("".join(f"## {text}\n" for text in headings))] == anchors


ODD = {
    "only headings": "".join(f"{'#' * (n % 6 + 1)} Heading {n}\n" for n in range(150)),
    "a huge word": "x" * 5000,
    "a huge heading": "# " + "long " * 59 + "\n\nText.",
    "unspaced script": "如何重置管理员密码" * 300,
    "deep quotes": "> " * 300 + "core",
    "deep lists": "".join(f"{'  ' * n}- level {n}\n" for n in range(60)),
    "an unclosed fence": "```\n" + "line\n" * 300,
    "a huge table header": "| a " * 200 + "|\n" + "|-" * 200 + "|\n| 1 |\n",
    "only link definitions": "[a]: /b\n" * 300,
    "a huge link": "[a](" + "b" * 5000 + ")",
    **{f"a run of {run!r}": run * 1500 + "end" for run in ("[", "`", "<", ">", "\n", "---\n")},
}


@pytest.mark.parametrize("name", ODD)
def test_odd_pages_lose_no_text_and_keep_the_limit(name):
    assert_whole_and_within_limit(ODD[name], 64)


MARKUP = ["\n", "\n\n", "\n# ", "\n### ", "\n```\n", "\n~~~py\n", "\n- ", "\n> ", "\n---\n", "\n|a|b|\n|-|-|\n"]
MARKUP += ["|1|2|\n", "    ", "[a](b)", "<!--", "-->", "`", "word ", "End. ", "密码。", "x" * 90, "\n[a]: b\n"]
MARKUP += ["\r", "\r\n", "\t", "\x0c", "\u2028", "\n===\n", "\n1. ", "<div>", "&amp;", "\\", "![", "{#id}", "e\u0301"]
MARKUP += ["\n<!-- page 2 -->\n", "\n#\n", "\n|a|\n|-|", "\n  ```", "\n````````\n", "\n> ```\n", "\n- # ", "\ufdfa"]
parts = st.tuples(st.sampled_from(MARKUP) | st.text(max_size=8), st.sampled_from([1, 1, 1, 3, 25]))
pages = st.lists(parts, max_size=30).map(lambda some: "".join(part * times for part, times in some))


@settings(max_examples=300)
@given(pages, st.sampled_from([32, 64, 200]))
def test_any_page_loses_no_text_and_keeps_the_limit(markdown, limit):
    assert_whole_and_within_limit(markdown, limit)


@given(pages)
def test_the_blocks_of_an_outline_are_the_page_again(markdown):
    joined = "".join(block.text for section in outline(markdown) for block in section.blocks)
    assert shown(joined) == shown(markdown)
