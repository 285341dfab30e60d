import threading
from datetime import date

import pytest
from fakes import WordEmbedder

import twofold
from twofold import EmbedderMismatch, InvalidInput, ModelError, Page

PAGES = [Page("a", "Crisp apples."), Page("b", "Yellow bananas."), Page("c", "Sour cherries.")]


def first(kb, query, mode):
    return kb.search(query, mode=mode).results[0].page


@pytest.mark.parametrize("bad", [Page("", "Text"), Page("x", None), Page("x", "Text", groups=[""]), {"id": "x"}])
def test_one_bad_page_stops_an_add_before_any_is_written(kb, bad):
    with pytest.raises(InvalidInput):
        kb.add([*PAGES, bad])
    assert kb.page_ids() == []


def test_new_metadata_is_stored_as_json_and_needs_no_new_vector(kb):
    kb.add(PAGES)
    report = kb.add([Page("a", PAGES[0].text, metadata={"day": date(2026, 1, 31)}), PAGES[1]])
    assert (report.updated, report.unchanged, report.embedded) == (1, 1, 0)
    assert kb.page("a").metadata == {"day": "2026-01-31", "language": "en"}


def test_delete_counts_the_pages_that_existed(kb):
    kb.add(PAGES)
    assert (kb.delete("a", ["b", "none"]), kb.page_ids()) == (2, ["c"])


def test_a_failed_chunk_costs_only_itself_is_found_by_keyword_and_is_retried(kb, embedder):
    embedder.poison = "bananas"
    report = kb.add(PAGES)
    assert (report.embedded, report.failed, kb.status().error) == (2, 1, "the model is down")
    assert first(kb, "bananas", "keyword") == "b"
    embedder.poison = None
    assert kb.add([]).embedded == 1
    assert kb.status().embeddings == {"ok": 3, "pending": 0, "failed": 0}


def test_a_model_that_is_down_is_not_asked_for_every_chunk(kb, embedder, monkeypatch):
    monkeypatch.setattr("twofold.ingest.embedding.usable_cores", lambda: 1)
    embedder.poison = "Note"
    kb.add([Page(str(n), f"Note {n}") for n in range(60)])
    assert kb.status().embeddings == {"ok": 0, "pending": 12, "failed": 48}


def test_without_waiting_keywords_work_at_once_and_an_edit_gets_no_stale_vector(kb, embedder, monkeypatch):
    entered, released, embed = threading.Event(), threading.Event(), embedder.embed

    def held(passages):
        entered.set()
        released.wait(30)
        return embed(passages)

    monkeypatch.setattr(embedder, "embed", held)
    kb.add(PAGES, wait=False)
    assert entered.wait(30)
    assert (kb.status().embeddings["pending"], first(kb, "bananas", "keyword")) == (3, "b")
    kb.add(Page("b", "Green limes."), wait=False)
    released.set()
    kb.add([])
    best = kb.search("Green limes.", mode="vector").results[0]
    assert (best.page, best.knn_score) == ("b", pytest.approx(1, abs=0.01))


def test_another_embedder_is_refused_until_reembed_switches_to_it(kb, tmp_path):
    kb.add(PAGES)
    other = WordEmbedder("other", dimension=128)
    with pytest.raises(EmbedderMismatch, match="reembed"):
        twofold.open(tmp_path / "store", embedder=other)
    assert kb.reembed(other).embedded == 3
    assert (kb.status().generation.dimension, first(kb, "bananas", "vector")) == (128, "b")


def test_a_failed_reembed_changes_nothing_and_resumes(kb):
    kb.add(PAGES)
    other = WordEmbedder("other")
    other.poison = "bananas"
    with pytest.raises(ModelError, match="unchanged"):
        kb.reembed(other)
    assert (kb.status().generation.embedder, first(kb, "bananas", "vector")) == ("words", "b")
    other.poison = None
    assert kb.reembed(other).embedded == 1


def test_reembed_catches_up_with_writes(kb):
    kb.add(PAGES)
    late = [Page("d", "Green limes.")]

    def write_meanwhile(stage, done, total):
        if stage == "Embedding" and late:
            kb.add(late.pop())

    kb.reembed(WordEmbedder("other"), progress=write_meanwhile)
    assert first(kb, "limes", "vector") == "d"


GERMAN = Page("de", "Die Rechnungen für Ihre Häuser werden jeden Monat verschickt und können hier geladen werden.")


def test_the_detected_language_chooses_the_stemmer(tmp_path, embedder):
    with twofold.open(tmp_path, embedder=embedder) as kb:
        kb.add(GERMAN)
        assert (kb.status().generation.language, first(kb, "Haus", "keyword")) == ("de", "de")


def test_a_new_language_changes_the_stemmer_and_keeps_the_vectors(kb):
    kb.add(Page("de", "Häuser"))  # Too short to tell its own.
    assert kb.search("Haus", mode="keyword").corrections == {"Haus": "hauser"}  # It is only the start of a word.
    kb.configure(language="de")
    assert (kb.reembed().embedded, first(kb, "Haus", "keyword")) == (0, "de")
    assert not kb.search("Haus", mode="keyword").corrections
