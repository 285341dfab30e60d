"""How pages' questions, and marks of deprecation, change a ranking. These use the default embedder."""

import pytest

import twofold
from twofold import Page

PAGES = {
    "themes": "# Themes\n\nChoose Light, Dark or Solarized under Appearance in Keyhaven.",
    "screen": "# Screen lock\n\nKeyhaven covers the screen with a white panel after five idle minutes.",
    "legacy": "# Emergency access\n\nA trusted contact may request entry to Keyhaven. It is granted after a wait.",
    "vault": "# Your vault\n\nThe Keyhaven vault holds logins, cards and notes. Only you can open the vault.",
    "sync": "# Syncing\n\nKeyhaven copies changes between devices. Error 4021 means that the clock is wrong.",
    "plans": "# Plans\n\nKeyhaven is free for one device. The family plan has six seats.",
    "import": "# Importing\n\nKeyhaven reads CSV files that browsers export.",
    "codes": "# One-time codes\n\nKeyhaven fills in the six digits of two-step login.",
    **{f"about-{name}": f"# Keyhaven for {name}\n\nInstall Keyhaven on {name}." for name in ("Linux", "iOS", "Edge")},
}
INHERITANCE = "who gets my vault if I die"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with twofold.open(tmp_path_factory.mktemp("site")) as base:
        base.add(Page(name, text) for name, text in PAGES.items())
        base.add(Page("staff", "# Probate requests\n\nLegal handles these.", groups=["staff"]))
        yield base


@pytest.fixture
def kb(site):
    yield site
    for page in {question.page for question in site.questions()}:
        site.delete_questions(page)
    for rule in site.rules():
        site.delete_rule(rule.id)


def first(kb, query, **options):
    return kb.search(query, **options).results[0].page


@pytest.mark.parametrize(
    "query",
    [
        INHERITANCE,
        "Who gets my vault if I die?",
        "who will get my vault when I die",
        f"Hi team,\n\n{INHERITANCE}?\n\nThanks,\nRobin",
    ],
)
def test_a_taught_question_puts_its_page_first_and_counts_as_answered(kb, query):
    assert first(kb, query) == "vault"
    kb.add_questions("legacy", [INHERITANCE])
    response = kb.search(query)
    assert (response.results[0].page, response.confidence) == ("legacy", 1.0)
    assert "trusted contact" in response.results[0].text and "die" not in response.results[0].text


def test_a_taught_question_leaves_other_questions_on_its_subject_alone(kb):
    kb.add_questions("legacy", [INHERITANCE])
    assert first(kb, "what does my vault hold") == "vault"
    assert kb.search("how tall do giraffes grow").low_confidence


@pytest.mark.parametrize(
    "taught", ["does Keyhaven have heirs", "Hello,\n\ndoes it have heirs?\n\nRegards,\nSam Oakes\nTel. 020 7946 0018"]
)
def test_a_question_is_compared_without_the_sites_name_or_a_greeting(kb, taught):
    kb.add_questions("plans", [taught])
    response = kb.search(taught, explain=True)
    assert (response.results[0].page, response.confidence) == ("plans", 1.0)
    assert response.evidence.features["question"] > 0.65


def test_a_question_of_the_same_form_does_not_take_over_another_subject(kb):
    kb.add_questions("codes", ["how do I set up my codes on a new phone"])
    response = kb.search("how do I set up my syncing on a new phone")
    assert response.results[0].page == "sync" and response.confidence < 1
    assert kb.search("how can I set my codes up on a new mobile").confidence == 1


@pytest.mark.parametrize(
    ("taught", "opposite", "rewording"),
    [
        ("how do I switch on the six digits", "how do I switch off the six digits", "how can I switch on six digits"),
        (
            "I want my wife to see my stuff",
            "I don’t want my wife to see my stuff",
            "I would like my wife to see my stuff",
        ),
        ("stop asking for the six digits", "keep asking for the six digits", "don't ask for the six digits"),
        ("how do I get into my stuff", "how do I get out of my stuff", "I can't get into my stuff"),
    ],
)
def test_the_opposite_of_a_taught_question_is_ranked_as_if_nothing_was_taught(kb, taught, opposite, rewording):
    def answer():
        response = kb.search(opposite)
        return [(hit.page, hit.score) for hit in response.results], response.confidence, response.curated

    before = answer()
    kb.add_questions("plans", [taught])
    assert answer() == before
    assert kb.search(rewording).curated


def test_a_question_about_one_code_does_not_answer_another(kb):
    kb.add_questions("import", ["what does error 5077 mean"])
    taught = kb.search("what does error 5077 mean")
    assert (taught.results[0].page, taught.unknown_literals, taught.low_confidence) == ("import", [], False)
    assert first(kb, "what does error 4021 mean") == "sync"
    assert kb.search("what does error 5078 mean").low_confidence


def test_a_models_question_helps_its_page_and_shows_in_explain(kb):
    query = "white screen hurts my eyes"
    assert first(kb, query) == "screen"
    kb.add_questions("themes", ["the bright white screen is hurting my eyes"], by="model")
    best = kb.search(query, explain=True).rankings["final"][0]
    assert (best.title, best.question) == ("Themes", "the bright white screen is hurting my eyes")
    assert best.contributions["question"] > 0 and "taught_question" not in best.contributions


def test_a_question_helps_only_those_who_may_see_its_page(kb):
    before = kb.search(INHERITANCE)
    kb.add_questions("staff", [INHERITANCE])
    after = kb.search(INHERITANCE)
    assert [(hit.page, hit.score) for hit in after.results] == [(hit.page, hit.score) for hit in before.results]
    assert after.confidence == before.confidence
    assert first(kb, INHERITANCE, groups=["staff"]) == "staff"


@pytest.mark.parametrize("action", ["hide", "demote"])
def test_a_rule_overrules_a_taught_question(kb, action):
    kb.add_questions("legacy", [INHERITANCE])
    kb.add_rule(INHERITANCE, **{action: "legacy"})
    response = kb.search(INHERITANCE)
    assert response.results[0].page == "vault" and response.confidence < 1


@pytest.mark.parametrize(
    "mark",
    [
        {"title": "Access tokens (deprecated)"},
        {"title": "Deprecated: Access tokens"},
        {"title": "Access tokens", "metadata": {"deprecated": True}},
        {"title": "Access tokens", "metadata": {"status": "Deprecated"}},
    ],
)
def test_a_deprecated_page_yields_to_the_current_one_unless_it_is_asked_for(tmp_path, mark):
    with twofold.open(tmp_path) as base:
        base.add(Page(name, text) for name, text in PAGES.items())
        base.add(Page("old", "To authenticate requests to the API, send an access token in a header.", **mark))
        base.add(Page("new", "To authenticate requests to the API, send a signed key.", title="Signed keys"))
        assert first(base, "how do I authenticate requests to the API") == "new"
        assert first(base, "access tokens") == "old"
        assert first(base, "the deprecated way to authenticate with an access token") == "old"
