"""A language that only a few pages have costs other queries nothing, and its pages are still found."""

import pytest

from twofold import Page
from twofold.search.query import multilingual

ENGLISH = [
    Page(f"en{n}", f"# Crate {n}\n\nThe installation of shelf {n} is quick when you plan it.") for n in range(80)
]
STRAYS = {
    "de": "Die alten Häuser werden im Winter mit Holz geheizt.",
    "fr": "Les chevaux sont nourris chaque matin, car ils ont faim.",
    "es": "Los niños cantaban canciones antiguas en la plaza del pueblo.",
    "it": "Le biciclette vengono riparate ogni settimana nella nostra officina.",
    "nl": "De boeken worden elke maandag naar de bibliotheek gebracht.",
}


@pytest.fixture
def parsed_in(kb, monkeypatch):
    """The languages, other than English, that queries have been parsed in."""
    kb.add(ENGLISH)
    kb.add(Page(code, text, metadata={"language": code}) for code, text in STRAYS.items())
    languages, read_query = set(), multilingual.read_query

    def noting(text, analyser, settings):
        languages.add(analyser.language)
        return read_query(text, analyser, settings)

    monkeypatch.setattr(multilingual, "read_query", noting)
    return languages


@pytest.mark.parametrize("query", ["shelf installation", "how do I plan a quick crate?", "xylophone shelf"])
def test_an_english_query_is_parsed_once(kb, parsed_in, query):
    assert kb.search(query, mode="keyword").results[0].page.startswith("en")
    assert not parsed_in


@pytest.mark.parametrize(
    ("query", "page"),
    [("Häusern", "de"), ("wo ist das alte Haus", "de"), ("chevaux", "fr"), ("cantar", "es"), ("bicicletta", "it")],
)
def test_a_stray_page_is_found_by_another_form_of_its_words(kb, parsed_in, query, page):
    response = kb.search(query, mode="keyword")
    assert (response.results[0].page, response.corrections) == (page, {})
    assert len(parsed_in) <= 2


def test_a_language_that_gains_pages_is_always_parsed(kb, parsed_in):
    kb.add(Page(f"fr{n}", f"{STRAYS['fr']} Page {n}.", metadata={"language": "fr"}) for n in range(6))
    kb.search("shelf installation", mode="keyword")
    assert parsed_in == {"fr"}
