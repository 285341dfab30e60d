"""Queries that write a thing differently from its page, or in characters that are no letters."""

import pytest

from twofold import Page

ENGLISH = {
    "spaceship": "# Sorting\n\nThe `<=>` operator orders two values.",
    "fallback": "# Fallbacks\n\nWrite `size ?? 1` for a default.",
    "operators": "# Operator list\n\nEach operator takes two values. Really??",
    "bell": "# Reminders\n\nA 🔔 shows that one is set.",
    "ignore": "# Skipping files\n\nList them in `.ignore`, under `$root`.",
    "ignoring": "# Ignore a sender\n\nIgnore mail from the root of a domain.",
    "hex": "# Driver crash\n\nIt stops with 0xC01E0437.",
    "checkout": "# Checkout\n\nPay for the basket.",
    "checks": "# Health check\n\nA check runs hourly. Each check may time out.",
    "cards": "# Gift card\n\nRedeem it online.",
    "when": "# When\n\nRuns a branch on a condition.",
    "blocks": "# Block types\n\nA block holds steps. Drag a block when you need it.",
    "disk": "# Attach an SSD\n\nPick a size.",
    "stack": "# class Stack\n\nHolds items.\n\n## peek()\n\nShows the top one.\n\n## JSON\n\nIt can be saved.",
    "heap": "# class Heap\n\nIs sorted.\n\n## peek()\n\nShows the least one.\n\n## meld()\n\nJoins two.",
    "news": "# News\n\n`Heap.meld` is quicker, and so is `Stack.peekAll`. Set `app.cache.disk.size` to 0.",
}


@pytest.fixture
def ask(kb):
    kb.add([Page(name, text) for name, text in ENGLISH.items()])
    return lambda query: kb.search(query, mode="keyword", snippets=True)


def test_each_query_finds_its_page_with_confidence(ask):
    wanted = {
        "<=>": "spaceship",
        "what is ??": "fallback",
        "?? operator": "fallback",
        "🔔": "bell",
        ".ignore": "ignore",
        "$root": "ignore",
        "ignore": "ignoring",
        "c01e0437": "hex",
        "check out": "checkout",
        "giftcard": "cards",
        "when block": "when",
        "when": "when",
        "ssds": "disk",
        "Stack.peek": "stack",
        "lib::Heap::peek": "heap",
        "Heap.meld": "heap",
        "cache.disk": "news",
    }
    responses = {query: ask(query) for query in wanted}
    assert {query: one.results[0].page for query, one in responses.items()} == wanted
    assert [query for query, one in responses.items() if one.low_confidence or one.unknown_literals] == []


def test_punctuation_and_an_emoji_that_no_page_has_change_nothing(ask):
    def told(query):
        response = ask(query)
        return [hit.page for hit in response.results], response.low_confidence, response.unknown_literals

    assert told("basket ??") == told("basket??") == told("basket 🙏") == told("basket")


def test_a_member_of_another_class_is_unknown(ask):
    assert [ask(name).unknown_literals for name in ("Stack.meld", "stack.json")] == [["Stack.meld"], ["stack.json"]]


@pytest.mark.parametrize(
    ("language", "written", "typed"),
    [
        ("de", "Die Lieferadresse steht im Konto.", "Adresse"),
        ("de", "Die Lieferadresse steht im Konto.", "Adressen"),
        ("nl", "De fietsverzekering loopt een jaar.", "fiets"),
        ("pt", "As instalações ficam abertas.", "instalação"),
        ("ar", "رمز الخطأ 5208", "٥٢٠٨"),
        ("fa", "کد خطا ۵۲۰۸", "5208"),
        ("hi", "यह ज़रूरी है", "जरूरी"),
        ("ja", "申し込みは無料です。", "申込"),
        ("ja", "申込は無料です。", "申し込み"),
        ("ja", "メールを送ります。", "めーる"),
    ],
)
def test_another_spelling_matches(kb, language, written, typed):
    kb.configure(language=language, hide_junk=False)
    kb.add([Page("wanted", written), Page("other", "1 2 3")])
    response = kb.search(typed, mode="keyword")
    assert ([hit.page for hit in response.results], response.low_confidence) == (["wanted"], False)


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("请先修改密码再登录。", "密码"),
        ("请修改密码再登录。", "密码"),
        ("先にメールアドレスを確認。", "メールアドレス"),
        ("Use a ?? b here.", "??"),
    ],
)
def test_the_whole_word_and_no_more_is_highlighted(kb, text, query):
    kb.configure(hide_junk=False)
    kb.add(Page("page", text))
    snippet = kb.search(query, mode="keyword", snippets=True).results[0].snippet
    assert [snippet.text[start:end] for start, end in snippet.highlights] == [query]
