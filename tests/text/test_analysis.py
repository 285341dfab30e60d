import pytest

from twofold.text.analysis import analyser_for, form_of
from twofold.text.detection import detect
from twofold.text.literals import Shape, find_literals
from twofold.text.spelling import allowed_edits
from twofold.text.windows import best_window

english = analyser_for("en")


def terms(text, language="en"):
    return {term for token in analyser_for(language).tokens(text) for term in token.terms}


def forms(text):
    return {form for token in english.tokens(text) for form in token.forms}


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("Café", "cafe"),
        ("cafe\u0301", "CAFÉ"),
        ("Tromsø", "tromso"),
        ("Straße", "strasse"),
        ("ﬁle", "file"),
        ("ＶＰＮ", "vpn"),
        ("sub\u00adscription", "subscription"),
        ("doesn’t", "doesn't"),
        ("the admin's", "the admin"),
        ("renewing", "renewals renew"),
        ("Acme™", "acme"),
        ("12,500", "12500"),
    ],
)
def test_spellings_of_one_word_share_their_terms(written, typed):
    assert terms(written) <= terms(typed)


@pytest.mark.parametrize(
    ("page", "literal"),
    [
        ("see AUTH-7731.", "auth7731"),
        ("AUTH7731", "AUTH-7731"),
        ("AUTH‑7731", "AUTH-7731"),
        ("/errors/AUTH-7731.html", "AUTH-7731"),
        ("an AUTH-7731-like fault", "AUTH-7731"),
        ("AUTH-7731", "7731"),
        ("java.io.FileNotFoundException:", "FileNotFoundException"),
        ("https://example.com/v2/orders", "/v2/orders"),
        ("since v4.0.2-beta", "4.0.2"),
        ("at 2025-03-01T10:00", "2025-03-01"),
        ("(--dry-run)", "--dry-run"),
    ],
)
def test_a_literal_is_held_however_it_is_embedded(page, literal):
    assert form_of(literal) in forms(page)


@pytest.mark.parametrize(
    ("page", "literal"),
    [
        ("4.10.2", "4.1.02"),
        ("4.0.21", "4.0.2"),
        ("4.0.2", "4.0"),
        ("2025-01-03", "2025-03-01"),
        ("AUTH-77310", "AUTH-7731"),
        ("a dry run", "--dry-run"),
        ("listOrders", "listOrder"),
        ("F", "F#"),
    ],
)
def test_a_neighbouring_literal_is_not_held(page, literal):
    assert form_of(literal) not in forms(page)


def test_a_code_name_is_found_by_its_parts():
    assert terms("retry delay") <= terms("setRetryDelay()") & terms("RETRY_DELAY_MS")


def test_unspaced_text_matches_by_bigrams():
    assert terms("发票") <= terms("如何下载发票？")
    assert terms("パスワード") <= terms("パスワードを変更する")


@pytest.mark.parametrize(
    "entry", ["da:og", "de:und", "es:también", "fi:että", "fr:même", "hu:és", "it:perché", "nl:het", "no:ikke",
              "pt:não", "ru:что", "sv:och"]
)  # fmt: skip
def test_each_list_of_stop_words_is_found(entry):
    language, word = entry.split(":")
    assert analyser_for(language).is_stop_word(word)
    assert not analyser_for("pl").is_stop_word(word)


def test_a_language_has_its_own_stemmer_and_stop_words():
    assert terms("Rechnungen", "de") == terms("Rechnung", "de")
    assert terms("erreur", "fr") <= terms("l'erreur", "fr")
    assert analyser_for("de").is_stop_word("Für")
    assert not english.is_stop_word("die")
    assert english.is_stop_word("it")
    assert not english.is_stop_word("IT")


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Öffnen Sie die Einstellungen und wählen Sie ein neues Passwort.", "de"),
        ("打开设置页面，然后选择一个新的密码。保存之后重新登录即可。", "zh"),
        ("Open the settings and choose a new password.", "en"),
        ("XK-9", "en"),
        ("Lorem ipsum dolor sit amet", "en"),
    ],
)
def test_language_is_detected_and_doubt_means_english(text, language):
    assert detect(text) == language


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("I can't open my users' files and/or e.g. error 404", {}),
        ("insert fails with 23505", {"23505": Shape.CODE}),
        ("main.c:E0412 again", {"main.c:E0412": Shape.CODE, "E0412": Shape.CODE}),
        ("what is 'soft delete'?", {"soft delete": Shape.PHRASE}),
        ("it says “disk is full”", {"disk is full": Shape.PHRASE}),
        ("edit /etc/hosts with -v", {"etc/hosts": Shape.SYMBOL, "-v": Shape.SYMBOL}),
        ("getting ETIMEDOUT", {"ETIMEDOUT": Shape.SYMBOL}),
        ("PAYMENT DECLINED AGAIN", {}),
        ("20GB in 2024 on v2.1", dict.fromkeys(["20GB", "2024", "v2.1"], Shape.INCIDENTAL)),
    ],
)
def test_literals_of_a_query(query, expected):
    assert {literal.text: literal.shape for literal in find_literals(query, english)} == expected


def test_only_plain_words_may_be_corrected():
    words = ["cat", "pasword", "Subscriptoin", "AB1234", "getUser", "ENOENT"]
    assert [allowed_edits(word) for word in words] == [0, 1, 2, 0, 0, 0]


def test_the_best_window_opens_at_a_sentence_and_holds_the_most_terms():
    text = "Lamps glow. " * 20 + "The router drops packets. " + "Lamps glow. " * 20 + "A router hums."
    start, end = best_window(text, {"router": 1, "packet": 1}, english, 4)
    assert text[start:end] == "The router drops packets."
