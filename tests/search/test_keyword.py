"""What the keyword leg makes of a query."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from twofold import InvalidInput, Page

PAGES = [
    Page("calendar", "# Calendar\n\nShare a calendar with your team."),
    Page("colander", "# Colander\n\nA colander drains. Colander care: rinse the colander."),
    Page("login", "# Signing in\n\nTurn on two-factor authentication under Security."),
    Page("crash", "# Crashes\n\nThe log ends in Internal Server Error when the queue is full of stale jobs."),
]


@pytest.fixture
def find(kb):
    kb.add(PAGES)
    return lambda query, **options: [hit.page for hit in kb.search(query, **{"mode": "keyword"} | options).results]


def test_a_typo_is_forgiven_and_a_known_word_is_left_alone(kb, find):
    assert find("claendar") == ["calendar"]
    assert find("authenticaton") == ["login"]
    assert find("calendar") == ["calendar"]
    kb.configure(typos="off")
    assert find("claendar") == []


def test_any_word_makes_a_candidate_unless_min_match_is_set(kb, find):
    assert find("share photos videos music") == ["calendar"]
    kb.configure(min_match=0.5)
    assert find("share photos videos music") == []
    assert find("share team videos music") == ["calendar"]
    assert find("share music") == []


@pytest.mark.parametrize("mode", ["keyword", "vector"])
@pytest.mark.parametrize("rule", [{"min_tokens": 100}, {"exclude_phrases": ["internal server error"]}])
def test_the_articles_exclusions_apply_to_both_legs(kb, find, mode, rule):
    assert "crash" in find("stale queue", mode=mode)
    kb.configure(**rule)
    assert "crash" not in find("stale queue", mode=mode)


def test_synonyms_match_both_ways(kb, find):
    assert kb.search("2FA").unknown_literals == ["2FA"]
    assert find("2FA") == []
    kb.configure(synonyms=["2fa = two-factor authentication", "sieve = colander"])
    assert find("2FA") == ["login"]
    assert not kb.search("2FA", mode="keyword").low_confidence
    assert find("sieves") == ["colander"]


def test_boosts_decide_between_title_and_text(kb):
    kb.add([Page("title", "Nothing else here.", title="Otters"), Page("text", "Otters swim.", title="Rivers")])
    kb.configure(boost_title=50)
    assert kb.search("otters", mode="keyword").results[0].page == "title"
    kb.configure(boost_title=0)
    assert kb.search("otters", mode="keyword").results[0].page == "text"


@pytest.mark.parametrize(
    ("query", "kind"),
    [
        ("reset my password", "lexical"),
        ("why does my export stall at night", "descriptive"),
        ("why can't my export finish at night", "descriptive"),
        ('why does it say "stalled" at night', "lexical"),
        ("why does export 12 stall at night", "lexical"),
    ],
)
def test_queries_are_classified(kb, query, kind):
    assert kb.search(query).kind == kind


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.text(st.sampled_from("ab1 \"'`-_./:*^()[]{}\\+#\0\ud800\u200b密é\n") | st.characters(), min_size=1))
def test_only_a_blank_query_is_an_error(kb, find, query):
    if query.strip():
        assert kb.search(query).degraded == []
    else:
        with pytest.raises(InvalidInput, match="empty"):
            kb.search(query)


def test_a_pasted_log_finds_the_code_at_its_end(kb, find):
    kb.add(Page("code", "# Fault ZK-4410\n\nRestart the broker."))
    log = " ".join(f"worker{n % 7} step_{n} share calendar done" for n in range(2000))
    assert find(f"{log} fatal ZK-4410", mode="hybrid")[0] == "code"


def test_one_word_of_a_synonym_is_no_evidence_and_a_code_with_a_synonym_stays_exact(kb, find):
    kb.add(Page("code", "Fault LB-204 needs a restart."))
    kb.configure(synonyms=["pto = calendar leave days", "LB-204 = stale jobs"])
    assert kb.search("pto", mode="keyword").low_confidence
    assert find("LB-204") == ["code", "crash"]


def test_a_long_word_with_a_typo_is_still_confident_and_a_stop_word_is_not(kb, find):
    assert not kb.search("claendar").low_confidence
    assert kb.search("the").low_confidence


def test_a_synonym_of_several_words_matches_as_a_phrase(kb, find):
    kb.add([Page("apart", "# Home\n\nWork at home is far from work."), Page("together", "Staff may work from home.")])
    kb.add(Page("itself", "# WFH\n\nAsk your manager."))
    kb.configure(synonyms=["wfh = work from home"])
    assert set(find("wfh")) == {"itself", "together"}


def test_a_short_word_of_a_long_question_is_not_corrected(kb):
    kb.add(Page("orders", "# Orders\n\nThe banner stays on the checkout page until customers accept cookies."))
    question = "The banner says something odd on the checkout page whenever customers accept cookies during payment"
    assert kb.search(question, mode="keyword").corrections == {}
    assert kb.search("banner says", mode="keyword").corrections == {"says": "stays"}
