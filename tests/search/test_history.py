from types import SimpleNamespace

import pytest

from twofold import InvalidInput, Page
from twofold.search import confidence, conversation

PAGES = {
    "export": "# Export invoices\n\nTo export invoices, open the ledger and choose a spreadsheet.",
    "export-phone": "# Export invoices from a phone\n\nOn a phone, export invoices from the share sheet.",
    "photos-phone": "# Upload photos from a phone\n\nOn a phone, upload photos from the gallery.",
    "password": "# Reset a password\n\nTo reset a password, follow the emailed link. You can undo the reset.",
    "jam": "# ERR-4021\n\nThe tray is jammed. To fix the tray, pull the lever.",
    "toner": "# ERR-5100\n\nThe toner is empty. Fix: replace the cartridge, and fix the lid.",
}


def said(*questions):
    return [turn for text in questions for turn in ({"role": "user", "content": text}, REPLY)]


REPLY = {"role": "assistant", "content": "Reset a password by the emailed link.", "name": "bot"}


@pytest.fixture
def site(kb):
    kb.add([Page(name, text, metadata={"kind": name}) for name, text in PAGES.items()])
    return kb


@pytest.mark.parametrize("options", [{}, {"mode": "keyword"}, {"mode": "vector"}, {"rerank": "off"}])
def test_a_follow_up_finds_its_page(site, options):
    for earlier, page in {"how do I export invoices?": "export-phone", "can I upload photos?": "photos-phone"}.items():
        response = site.search("and on my phone?", history=said(earlier), **options)
        assert (response.results[0].page, response.query, response.degraded) == (page, "and on my phone?", [])
        assert not response.low_confidence


@pytest.mark.parametrize(
    ("earlier", "question", "page"),
    [
        (["how do I export invoices?"], "reset a password", "password"),
        (["how do I export invoices?", "thanks!", "ok, great"], "and on my phone?", "export-phone"),
        (["how do I export invoices?", "as a spreadsheet?"], "and on my phone?", "export-phone"),
        (["reset a password", "how do I export invoices?"], "and on my phone?", "export-phone"),
        (
            ["Hi team, this is Ana from Birch Toys. How do I export invoices? Thanks, Ana"],
            "on my phone?",
            "export-phone",
        ),
        (["how do I export invoices?", "and on my phone?"], "and on my phone?", "export-phone"),
        (["what is ERR-4021?"], "how do I fix it?", "jam"),
        (["what is ERR-4021?"], "why?", "jam"),
        (["what is ERR-4021?"], "reset a password", "password"),
        (["ERR-4021 tray jammed, which lever?"], "and ERR-5100?", "toner"),
    ],
)
def test_a_conversation_leads_to_the_page_of_its_last_question(site, earlier, question, page):
    response = site.search(question, history=said(*earlier))
    assert (response.results[0].page, response.low_confidence) == (page, False)
    assert site.context(question, history=said(*earlier)).passages[0].page == page


@pytest.mark.parametrize("question", ["best hiking boots for wide feet", "will it snow tomorrow?", "and ERR-9999?"])
def test_an_earlier_question_does_not_make_another_look_answered(site, question):
    assert site.search(question, history=said("how do I export invoices?")).low_confidence


def test_a_follow_up_takes_the_joined_confidence_even_if_that_is_flagged_too(site, monkeypatch):
    """`ask` lets its model read a doubtful question, but not one with next to no confidence."""
    estimate, doubtful = confidence.estimate, confidence.LOW - 0.01
    joined = SimpleNamespace(LOW=confidence.LOW, estimate=lambda *given: estimate(*given)._replace(confidence=doubtful))
    monkeypatch.setattr(conversation, "confidence", joined)
    response = site.search("why?", history=said("what is ERR-4021?"))
    assert (response.confidence, response.low_confidence) == (pytest.approx(doubtful), True)


def test_an_earlier_unknown_code_is_not_reported_again(site):
    response = site.search("reset a password", history=said("what is ERR-9999?"))
    assert (response.unknown_literals, response.low_confidence) == ([], False)


@pytest.mark.parametrize("history", [None, [], [REPLY], said("thanks!", " ")])
def test_a_history_without_a_question_changes_nothing(site, history):
    assert site.search("phone", history=history).results == site.search("phone").results


@pytest.mark.parametrize("rerank", ["light", "off"])
def test_paging_facets_and_explain_follow_the_combined_ranking(site, rerank):
    options = {"history": said("how do I export invoices?"), "rerank": rerank}
    whole = site.search("on my phone?", 6, facets=["kind"], explain=True, snippets=True, **options)
    paged = [hit.id for page in (1, 2, 3) for hit in site.search("on my phone?", 2, page, **options).results]
    assert paged == [hit.id for hit in whole.results] == [ranked.id for ranked in whole.rankings["final"]]
    assert set(whole.facets["kind"]) == {hit.page for hit in whole.results}
    best = whole.rankings["final"][0]
    assert best.contributions["history"] > 0
    assert sum(best.contributions.values()) == pytest.approx(best.score)


def test_rules_and_groups_hold_for_the_joined_question(site):
    site.add(Page("secret", "# Export invoices on a phone\n\nExport invoices on a phone.", groups=["staff"]))
    site.add_rule("on my phone?", hide="export-phone")
    site.add_rule("how do I export invoices?", pin="toner")
    pages = [hit.page for hit in site.search("on my phone?", history=said("how do I export invoices?")).results]
    assert {"secret", "export-phone"}.isdisjoint(pages)
    assert pages[0] != "toner"


def test_a_named_version_holds_until_another_is_named(kb):
    text = "# Backups\n\nSchedule backups in the console. Restore backups from the archive, which keeps {} copies."
    kb.add([Page(f"docs/v{number}/backups.md", text.format(number)) for number in (1, 2, 3)])
    history = said("schedule backups in v1")
    assert [hit.page for hit in kb.search("how do I restore them?", history=history).results] == ["docs/v1/backups.md"]
    assert [hit.page for hit in kb.search("restore in v2", history=history).results] == ["docs/v2/backups.md"]


def test_all_versions_are_kept_where_they_are_not_folded(kb):
    kb.configure(collapse_identical=False)
    text = "# Backups\n\nSchedule backups in the console. Restore backups from the archive, which keeps {} copies."
    kb.add([Page(f"docs/v{number}/backups.md", text.format(number)) for number in (1, 2, 3)])
    assert len(kb.search("how do I restore them?", history=said("schedule backups")).results) == 3


def test_history_counts_for_less_the_more_a_question_says_by_itself(site):
    def share_of_history(question):
        ranked = site.search(question, history=said("how do I export invoices?"), explain=True).rankings["final"]
        return next(hit.contributions["history"] for hit in ranked if hit.id.startswith("export-phone"))

    questions = ["and on my phone?", "on my phone?", "phone share sheet gallery"]
    referring_back, short, long = map(share_of_history, questions)
    assert referring_back > 2 * short > 4 * long


def test_a_taught_question_keeps_its_page_in_a_conversation(site):
    site.add_questions("password", "I am locked out of it")
    response = site.search("I am locked out of it", history=said("how do I export invoices?"))
    assert (response.results[0].page, response.low_confidence) == ("password", False)
    assert (
        site.search("and on my phone?", history=said("I am locked out of it", "export invoices")).results[0].page
        == "export-phone"
    )


def test_the_question_is_counted_once(site):
    site.configure(analytics_days=30)
    site.search("and on my phone?", history=said("how do I export invoices?"))
    assert site.stats().searches == 1


def test_a_joined_ranking_that_loses_a_leg_is_reported(site, embedder, monkeypatch):
    embed = embedder.embed_query
    monkeypatch.setattr(embedder, "embed_query", lambda text: 1 / 0 if "invoices" in text else embed(text))
    response = site.search("and on my phone?", history=said("how do I export invoices?"))
    assert response.results
    assert response.degraded == ["history"]


@pytest.mark.parametrize(
    ("history", "message"),
    [
        ("how do I export?", "takes a list of turns"),
        (["how do I export?"], "Turn 1 of history needs a role and content"),
        ([REPLY, {"role": "user"}], "Turn 2 of history needs"),
        ([{"role": "human", "content": "x"}], "must be user, assistant or system"),
        ([{"role": "user", "content": None}], "must be text"),
        ([REPLY] * 101, "at most the last 100"),
    ],
)
def test_a_bad_history_is_refused(site, history, message):
    for call in (site.search, site.context):
        with pytest.raises(InvalidInput, match=message):
            call("phone", history=history)
