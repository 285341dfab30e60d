"""The promises that rest on the default models."""

import pytest

import twofold
from twofold import Page
from twofold.models.registry import MULTILINGUAL_EMBEDDER

HELP = {
    "late": "# Delayed deliveries\n\nIf a shipment has not arrived within five days, we trace it with the courier.",
    "refund": "# Refunds\n\nSend an item back within thirty days and we repay the full price.",
    "password": "# Resetting a password\n\nChoose Reset on the sign-in screen and follow the emailed link.",
    "close": "# Closing an account\n\nDeleting your profile erases your order history for good.",
    "voucher": "# Gift vouchers\n\nEnter the voucher at checkout. Vouchers expire after a year.",
    "address": "# Changing an address\n\nEdit the destination before the order leaves the warehouse.",
    "sizes": "# Size guide\n\nMeasure your chest and waist, and compare them with the chart.",
    "mail": "# Newsletters\n\nUnsubscribe with the link at the foot of any marketing message.",
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with twofold.open(tmp_path_factory.mktemp("shop")) as base:
        base.add(Page(name, text) for name, text in HELP.items())
        yield base


@pytest.mark.parametrize("rerank", ["light", "full"])
@pytest.mark.parametrize(
    ("query", "page"),
    [("my parcel never came", "late"), ("I want my money returned", "refund"), ("forgot my login details", "password")],
)
def test_a_paraphrase_finds_its_page(shop, query, page, rerank):
    response = shop.search(query, rerank=rerank)
    assert (response.results[0].page, response.low_confidence, response.degraded) == (page, False, [])


@pytest.mark.parametrize("mode", ["hybrid", "vector", "keyword"])
@pytest.mark.parametrize(
    "query", ["who discovered penicillin", "how tall do giraffes grow in a year", "chess openings"]
)
def test_an_unrelated_question_is_flagged(shop, query, mode):
    assert shop.search(query, mode=mode).low_confidence


def test_min_cosine_overrides_the_calibration(shop):
    shop.configure(min_cosine=0.25)
    flagged = shop.search("who discovered penicillin").low_confidence
    shop.configure(min_cosine=None)
    assert not flagged


def test_a_sentence_after_long_repetition_is_found_by_meaning(shop, tmp_path):
    log = "".join(f"Node {n} passed its nightly disk check. " for n in range(90))
    with twofold.open(tmp_path) as base:
        base.add([Page("log", f"{log}Puppies need vaccinations, worming tablets and gentle walks. {log}")])
        base.add(Page("plants", "Office plants are watered on Mondays."))
        assert "Puppies" in base.search("caring for a young dog", mode="vector").results[0].text


def test_a_german_kb_picks_its_own_stemmer_and_embedder_and_no_english_reranker(tmp_path):
    pages = [
        Page(
            "zahlung", "# Zahlung fehlgeschlagen\n\nDie Bank hat die Abbuchung verweigert. Prüfen Sie das Ablaufdatum."
        ),
        Page("rechnung", "# Rechnungen\n\nAlle Rechnungen stehen im Kundenkonto als PDF bereit."),
        Page("versand", "# Versand\n\nWir liefern innerhalb von drei Werktagen in alle Länder der EU."),
    ]
    with twofold.open(tmp_path) as base:
        base.add(pages)
        generation = base.status().generation
        assert (generation.language, generation.embedder) == ("de", MULTILINGUAL_EMBEDDER)
        assert base.search("Land", mode="keyword").results[0].page == "versand"
        response = base.search("meine Kreditkarte wurde abgelehnt", rerank="full")
        assert (response.results[0].page, response.results[0].rerank_score) == ("zahlung", None)
        assert (response.low_confidence, response.degraded) == (False, [])
        assert base.search("Wie hoch werden Giraffen?").low_confidence


def test_a_word_such_as_not_is_no_new_subject_though_no_page_has_it(tmp_path):
    with twofold.open(tmp_path) as small:
        small.add(Page(name, HELP[name]) for name in ("refund", "password", "voucher"))
        response = small.search("and if not?", history=[{"role": "user", "content": "can I get a refund?"}])
    assert (response.results[0].page, response.low_confidence) == ("refund", False)


@pytest.mark.parametrize("question", ["where is the forum?", "weekend work?", "client status"])
def test_a_short_question_about_something_that_no_page_has_is_no_follow_up(shop, question):
    assert shop.search(question, history=[{"role": "user", "content": "can I get a refund?"}]).low_confidence
