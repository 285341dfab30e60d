"""Words and names that are mistyped or not finished."""

import pytest

from twofold import Page

PAGES = [
    Page("thermostat", "# Thermostat\n\nTurn the dial to set the heat. The eco mode saves gas."),
    Page("radiators", "# Radiators\n\nBleed each one in autumn. A radio remote is optional."),
    Page("radio", "# Remote control\n\nThe radio link reaches thirty metres. Keep the radio dry."),
    Page("models", "# Boiler models\n\nThree sizes are sold."),
    Page("options", "# Options\n\nSet `burnerRetryPolicy` or `zone_a_limit`. Fault BX-7731 and ENOFLAME stop it."),
    Page("plans", "# Secret plans\n\nThe `quietRelaunchDate` is near.", groups=["board"]),
]


@pytest.fixture
def ask(kb):
    kb.add(PAGES)
    return lambda query, **options: kb.search(query, **{"mode": "keyword"} | options)


@pytest.mark.parametrize("mode", ["keyword", "hybrid"])
@pytest.mark.parametrize(
    ("query", "page", "corrections"),
    [
        ("thermo", "thermostat", {"thermo": "thermostat"}),
        ("bleed radia", "radiators", {"radia": "radiators"}),
        ("boiler mode", "models", {"mode": "models"}),
        ("eco mode", "thermostat", {}),
        ("dail", "thermostat", {"dail": "dial"}),
        ("burnerRetryPolcy", "options", {"burnerRetryPolcy": "burnerRetryPolicy"}),
        ("set burnerRet", "options", {"burnerRet": "burnerRetryPolicy"}),
    ],
)
def test_what_was_meant_is_found_with_confidence(ask, mode, query, page, corrections):
    response = ask(query, mode=mode)
    assert (response.results[0].page, response.corrections) == (page, corrections)
    assert (response.low_confidence, response.unknown_literals) == (False, [])


def test_a_whole_word_stands_above_its_completions(ask):
    response = ask("mode")
    assert ([hit.page for hit in response.results], response.corrections) == (["thermostat", "models"], {})


@pytest.mark.parametrize("query", ["BX-773", "BX-7732", "ENOFLAM", "zone_b_limit", '"burnerRetryPolcy"'])
def test_a_code_or_a_quotation_is_left_as_typed(ask, query):
    response = ask(query)
    assert (response.corrections, response.unknown_literals) == ({}, [query.strip('"')])


@pytest.mark.parametrize("query", ["thermo?", "thermo ", "thermo heat"])
def test_only_an_unfinished_last_word_is_completed(ask, query):
    assert ask(query).corrections == {}


@pytest.mark.parametrize("query", ["secr", "quietRel", "quietRelaunchDat"])
def test_hidden_pages_complete_nothing(ask, query):
    assert ask(query).corrections == {}
    assert ask(query, groups="board").results[0].page == "plans"
