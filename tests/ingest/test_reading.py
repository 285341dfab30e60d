import pytest

from twofold import InvalidInput
from twofold.ingest.chunking.outline import outline, title_of
from twofold.text.decoding import decode
from twofold.text.plain import plain


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "windows-1252"])
def test_text_reads_the_same_in_every_common_encoding(encoding):
    assert decode("Café – “5 €”\r\nnext\rlast".encode(encoding)) == "Café – “5 €”\nnext\nlast"


def test_an_encoding_that_a_page_only_mentions_is_not_obeyed():
    text = '<?xml version="1.0" encoding="koi8-r"?> café'
    assert decode(text.encode()) == text


@pytest.mark.parametrize("content", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "text".encode("utf-16-le"), b"\x01\x02" * 99])
def test_binary_content_is_refused(content):
    with pytest.raises(InvalidInput, match="binary"):
        decode(content)


@pytest.mark.parametrize(
    ("markdown", "seen"),
    [
        ("## See [the **guide**](https://example.com/a_(b))", "See the guide"),
        ("[![build](a.svg)](b)", "build"),
        (r"max\_idle &amp; <b>more</b><br>next", "max_idle & more next"),
        ("Use `<b>**x**</b>` or vector<int>", "Use <b>**x**</b> or vector<int>"),
        ("> quoted <!-- private\nnote -->\n\n---\n[id]: /target", "quoted"),
        ("~~~sh\n# kept [a](b)\n```\n~~~\n**after**", "# kept [a](b)\n```\nafter"),
    ],
)
def test_plain_text_is_what_a_reader_sees(markdown, seen):
    assert plain(markdown) == seen


def test_code_can_be_left_out():
    assert plain("Before\n```\ncode\n```\nAfter", keep_code=False) == "Before\nAfter"


def test_sections_know_the_headings_above_them():
    sections = outline("Intro\n\n# A\n\n### B\n\n```\n# no\n```\n\nC\n---\n\n# D\n")
    assert [section.path for section in sections] == [(), ("A",), ("A", "B"), ("A", "C"), ("D",)]


def test_anchors_are_the_authors_or_else_githubs():
    sections = outline('# Set `up`!\n# Set up\n# Named {#mine}\n# Old <a name="old-one"></a>\n')
    assert [section.anchor for section in sections] == ["set-up", "set-up-1", "mine", "old-one"]
    assert [section.path for section in sections[2:]] == [("Named",), ("Old",)]


def test_a_long_paragraph_above_a_rule_is_no_heading():
    assert [section.path for section in outline("word " * 100 + "\n---\n")] == [()]


@pytest.mark.parametrize(
    ("markdown", "title"), [("Note\n\n# Top\n", "Top"), ("## Opens\n", "Opens"), ("Text\n\n## Late\n", ""), ("", "")]
)
def test_the_title_is_the_top_heading_or_the_opening_one(markdown, title):
    assert title_of(outline(markdown)) == title
