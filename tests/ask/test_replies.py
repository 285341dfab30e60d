import random
import re

import pytest
from markdown_it import MarkdownIt

from twofold import Citation, Context
from twofold.ask.reply import ReplyReader, quotation
from twofold.settings import Settings

KNOWN, OWN = "https://docs.test/guide", "https://docs.test/export#steps"
PASSAGES = [
    Citation(1, "export", "Export", "Steps", "steps", OWN, f"Open the vault. See [the guide]({KNOWN}). Use rows[0]."),
    Citation(2, "mail", "Mail", "", "", "", "Write to help@docs.test. ![Menu](https://docs.test/menu.png)"),
    Citation(3, "bad", "Bad", "", "", "", "[Click](javascript:steal)"),
]
CONTEXT = Context("how?", "", 0, PASSAGES, False, [], [])


def read(*pieces):
    reader = ReplyReader(CONTEXT)
    shown = "".join(map(reader.feed, pieces)) + reader.finish()
    answer = reader.answer(Settings())
    assert shown == (answer.text if answer.answered else "")
    return answer


@pytest.mark.parametrize(
    ("marks", "shown", "pages"),
    [
        ("[2]", "[1]", ["mail"]),
        ("[2][9][1]", "[1][2]", ["mail", "export"]),
        ("[2, 9, 1]", "[1][2]", ["mail", "export"]),
        ("[2] [9] and [2]", "[1] and [1]", ["mail"]),
        ("[2-3]", "[1][2]", ["mail", "bad"]),
        ("【2】【9】", "[1]", ["mail"]),
        ("【2:1†source 3】", "[1]", ["mail"]),
        ("[^2][^9]", "[1]", ["mail"]),
        ("[[2]]", "[1]", ["mail"]),
        (r"\[2\]", "[1]", ["mail"]),
        ("[Passage 2]", "[1]", ["mail"]),
        ("[2](https://evil.test)", "[1]", ["mail"]),
    ],
)
def test_citations_are_renumbered_and_unknown_ones_removed(marks, shown, pages):
    answer = read(f"Do it {marks}. Then wait [0].")
    assert answer.text == f"Do it {shown}. Then wait."
    assert [(citation.number, citation.page) for citation in answer.citations] == list(enumerate(pages, 1))


def test_a_citation_may_touch_its_word():
    assert read("Open the vault[2].").text == "Open the vault [1]."
    assert read("打开设置[2]。然后【9】导出。").text == "打开设置[1]。然后导出。"


@pytest.mark.parametrize(
    "reply",
    [
        "Just do it.",
        "Do it [9].",
        "[1]",
        "NO_ANSWER",
        "NO_ANSWER. The closest is [1].",
        "Read argv[1].",
        "Try `[1]`.",
        "Try:\n```\nx = [1]\n```",
        "Do it.\n\n[1]: https://evil.test",
    ],
)
def test_a_reply_that_cites_no_passage_is_a_no(reply):
    answer = read(reply)
    assert (answer.text, answer.answered, answer.citations) == (Settings().no_answer_text, False, [])


def test_text_is_held_until_the_first_valid_citation_and_then_flows():
    reader = ReplyReader(CONTEXT)
    pieces = ["First [9] this. ", "Then that [2]. ", "And more "]
    assert list(map(reader.feed, pieces)) == ["", "First this. Then that [1].", " And more"]


@pytest.mark.parametrize(
    "text",
    [
        "argv[2], rows[2]. m[2][9] and f()[2] in [2024]",
        "`a = [2, 9]` and ``[x](y) ` [9]`` and `cat <file> | wc`",
        '\n1. Run:\n   ```py\n   x = [9]\n\n     y = "<a href=//b.test>"\n   ```\n2. Stop.',
        f"[the guide]({KNOWN}), <{KNOWN}>, **{KNOWN}** and {OWN}.",
        "![Menu](https://docs.test/menu.png) or help@docs.test, if a < b and [x] is set",
        f"({KNOWN}), as [1]: says",
    ],
)
def test_code_and_known_addresses_stay(text):
    assert read(f"Yes [1]. {text}").text == f"Yes [1]. {text}"


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ('[a b](https://evil.test "c d")', "a b"),
        ("![a](//evil.test/x.png)", "a"),
        (f"[![a](https://evil.test)]({KNOWN})", f"[a]({KNOWN})"),
        (f"[a]({KNOWN}?secret=1)", "a"),
        ("[a](/admin)", "a"),
        ("[a](javascript:steal)", "a"),
        ('<a href="https://evil.test">a</a> <IMG SRC=//evil.test> b', "a b"),
        ("a\n~~~|b\n-|-\n![c](//evil.test)", "a\n\\~\\~\\~|b\n-|-\nc"),
        ("<script>", r"\<script>"),
        ("a\n[x]: //evil.test\nb", "a\n\nb"),
        ("<https://evil.test> www.evil.test evil.com/x me@evil.test", "… … … …"),
        (f"{KNOWN}.evil.test", "…"),
        ("www.[9]evil.test", "…"),
        ("https&#58;&#47;/evil.test", "…"),
        (f"{KNOWN}。evil", f"<{KNOWN}>。evil"),
    ],
)
def test_unknown_addresses_are_removed(text, left):
    assert read(*f"Yes [1]: {text}").text == f"Yes [1]: {left}"


FRAGMENTS = [
    *"[]()<>!`\\|:*\"'=\t\r。",
    *[" ", "\n"] * 5,
    *[
        "[1]",
        "[9]",
        "[2, 3]",
        "【2】",
        "[^1]",
        "word",
        "argv",
        "](",
        "]:",
        "[x]",
        "![x]",
        "``",
        "    ",
        "- ",
        "> ",
        "1. ",
    ],
    *["\n```\n", "\n  ```\n", "~~~", "\n-|-\n", "<img", "<a ", "src=", "<!--", "-->", "<div>", "</a>", "&lt;"],
    *[KNOWN, "https://evil.test", "//evil.test", "https:", "evil", "![x](//evil.test)", "[x](evil)", f"[x]({KNOWN})"],
]


def random_replies(count):
    chooser = random.Random(0)
    for _ in range(count):
        yield chooser, "".join(chooser.choices(FRAGMENTS, k=chooser.randint(1, 25)))


def test_every_splitting_of_a_reply_gives_the_same_answer():
    answered = 0
    for chooser, reply in random_replies(500):
        cuts = sorted(chooser.choices(range(len(reply)), k=chooser.randint(1, 12)))
        whole = read(reply)
        assert read(*(reply[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True))) == whole
        answered += whole.answered
    assert answered > 50


def test_a_markdown_renderer_finds_no_unknown_address_and_no_html():
    renderer = MarkdownIt("commonmark").enable("table")
    for _, reply in random_replies(3000):
        text = read(f"Yes [1].\n{reply}").text
        tokens = [token for block in renderer.parse(text) for token in (block, *(block.children or ()))]
        addresses = {token.attrs.get("href") or token.attrs.get("src") for token in tokens}
        assert addresses <= {None, KNOWN}, (reply, text)
        assert not any(token.type.startswith("html") for token in tokens), (reply, text)
        prose = " ".join(token.content for token in tokens if token.type == "text")
        assert not re.search(r"https://evil", prose), (reply, text)


def test_a_quotation_has_only_its_own_citation():
    passage = Citation(1, "a", "A", "", "", "", "Export it [2].\n\n```\nx = [2]")
    answer = quotation(Context("how?", "", 0, [passage], False, [], []), Settings(quotation_text="Closest:"))
    assert (answer.text, answer.quoted) == ("Closest:\n\n> Export it.\n>\n> ```\n> x = [2]\n> ```\n\n[1]", True)
