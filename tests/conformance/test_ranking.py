import math
import random

import pytest
from conformance.asking import Asking
from conformance.shelf import OPEN, pages_of, query, vector_of

from twofold.stores.values import KeywordQuery

BOOSTS = {"text": 3.0, "title": 2.0}


def textbook_bm25(corpus, asked):
    """Lucene's idf. Engines round lengths over 40 terms, so the corpus has none."""

    def in_field(page, field):
        terms, score = corpus[page][field], 0
        mean_length = sum(len(fields[field]) for fields in corpus.values()) / len(corpus)
        for term, weight in (pair for word in asked.words for pair in word.items()):
            holders, count = sum(term in fields[field] for fields in corpus.values()), terms.count(term)
            idf = math.log(1 + (len(corpus) - holders + 0.5) / (holders + 0.5))
            score += weight * idf * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * len(terms) / mean_length))
        return score

    combine = max if asked.best_field_only else sum
    scores = {page: combine(boost * in_field(page, field) for field, boost in asked.boosts.items()) for page in corpus}
    return {page: score for page, score in scores.items() if score}


@pytest.mark.parametrize("best_field_only", [False, True])
@pytest.mark.parametrize("words", [[{"w1": 1.0}], [{"w1": 1.0}, {"w2": 1.0, "w3": 0.4}, {"w1": 1.0}, {"absent": 1.0}]])
def test_keyword_scores_are_textbook_bm25(shelf, words, best_field_only):
    chance, terms = random.Random(1), [f"w{n}" for n in range(30)]
    corpus = {
        f"p{n}": {"text": chance.choices(terms, k=chance.randint(3, 30)), "title": chance.choices(terms, k=1 + n % 5)}
        for n in range(150)
    }
    shelf.put_all([shelf.page(page, " ".join(f["text"]), title=" ".join(f["title"])) for page, f in corpus.items()])
    asked = KeywordQuery(words, BOOSTS, best_field_only)
    found = shelf.bm25(asked, pool=200)
    assert {one.page: one.score for one in found} == pytest.approx(textbook_bm25(corpus, asked), rel=0.02)
    assert [one.score for one in found] == sorted((one.score for one in found), reverse=True)
    assert pages_of(shelf.bm25(asked, pool=5)) == pages_of(found[:5])


def test_a_field_without_a_boost_makes_no_candidate(shelf):
    shelf.put("a", "pear", title="apple")
    assert shelf.bm25(query("apple", {"text": 1.0, "title": 0.0})) == []
    assert pages_of(shelf.bm25(query("apple", BOOSTS))) == ["a"]


@pytest.mark.parametrize("term", ["c++", "--force", "a:b", "3.1", "or", "it's", "*", '"', "\\", "重置"])
def test_a_term_is_matched_whole_and_is_never_syntax(shelf, term):
    shelf.put_all([shelf.page("a", f"x {term}"), shelf.page("b", "x c force a b 3 1 it s 重")])
    assert pages_of(shelf.bm25(term)) == pages_of(shelf.matches(term)) == ["a"]


def test_a_query_without_words_finds_nothing(shelf):
    shelf.put("a", "apple")
    assert shelf.bm25("") == []


def test_min_words_counts_words_and_leaves_scores_alone(shelf):
    shelf.put_all([shelf.page("a", "red crimson"), shelf.page("b", "crimson", title="apple"), shelf.page("c", "apple")])
    words = [{"red": 1.0, "crimson": 0.5}, {"apple": 1.0}]
    scores = {one.page: one.score for one in shelf.bm25(KeywordQuery(words, BOOSTS))}
    [found] = shelf.bm25(KeywordQuery(words, BOOSTS, min_words=2))
    assert (len(scores), found.page, found.score) == (3, "b", pytest.approx(scores["b"]))


def test_always_scores_visible_chunks_below_the_pool(shelf):
    shelf.put_all([shelf.page(f"p{n}", "apple" + " filler" * n) for n in range(10)])
    everything = shelf.bm25("apple")
    shelf.store.withhold(["p8"], "broken")
    found = shelf.bm25(query("apple", always=[everything[n].key for n in (9, 8, 0)]), pool=2)
    assert pages_of(found) == ["p0", "p1", "p9"]
    assert found[-1].score == pytest.approx(shelf.bm25("apple")[-1].score)


def test_vector_scores_are_true_cosines_even_when_negative(shelf):
    texts = [f"text {n}" for n in range(40)]
    shelf.put_all([shelf.page(text, text) for text in texts])
    shelf.embed()
    cosines = {text: float(vector_of(text) @ vector_of("question")) for text in texts}
    assert {one.page: one.score for one in shelf.knn("question")} == pytest.approx(cosines, abs=1e-5)
    assert pages_of(shelf.knn("question", pool=7)) == sorted(texts, key=cosines.get, reverse=True)[:7]


def test_ties_break_by_page_then_position_even_at_the_cut(shelf):
    shelf.put_all([shelf.page(f"p{n:02}", "same", "same") for n in reversed(range(40))])
    shelf.embed()
    for found in (shelf.bm25("same", pool=3), shelf.knn("same", pool=3)):
        assert [(one.page, one.position) for one in found] == [("p00", 0), ("p00", 1), ("p01", 0)]


def test_a_leg_fails_alone(shelf):
    shelf.put("a", "apple")
    shelf.embed()
    bm25, knn = Asking(shelf.store.reader(shelf.generation, OPEN)).retrieve(
        query("apple"), vector_of("apple", 5), 10, None
    )
    assert (pages_of(bm25.found), bm25.error, knn.found) == (["a"], None, [])
    assert knn.error is not None


def test_a_phrase_is_held_side_by_side_in_order_and_in_one_field(shelf):
    shelf.put("in-order", "the seat count is wrong")
    shelf.put("reversed", "count seat")
    shelf.put("apart", "seat the count")
    shelf.put("inside", "loveseat counter count seat")
    shelf.put("split", "count", title="seat")
    shelf.put("titled", "other", title="seat count")
    assert pages_of(shelf.matches("seat count")) == ["in-order"]
    assert set(pages_of(shelf.matches("seat count", fields=("text", "title")))) == {"in-order", "titled"}


def test_a_long_page_does_not_crowd_out_other_holders(shelf):
    shelf.put_all([shelf.page("long", *["code"] * 150), *(shelf.page(name, "code and more words") for name in "ab")])
    assert set(pages_of(shelf.matches("code", pages=3))) == {"long", "a", "b"}


def test_frequencies_count_chunks_by_their_text(shelf):
    shelf.put_all([shelf.page("a", "apple apple", "pear", title="plum"), shelf.page("b", "apple", groups=["hr"])])
    assert shelf.frequencies(["apple", "pear", "plum"]) == (3, [2, 1, 0])


def test_similar_forms_lie_within_the_edits_and_a_swap_is_one(shelf):
    shelf.put("a", "invoice", "invoices", "voices")
    assert shelf.similar("invocie") == ["invoice"]
    assert shelf.similar("onvoice") == ["invoice"]
    assert set(shelf.similar("invocie", edits=2)) == {"invoice", "invoices"}


def test_completions_add_letters_and_the_commonest_visible_one_comes_first(shelf):
    shelf.put("a", "port", "portal", "portrait", "portrait", "port80", "sport", "porção")
    shelf.put("b", *["portal porter"] * 230, groups=["hr"])
    assert shelf.completions("port") == ["portrait", "portal"]
    assert shelf.completions("porc") + shelf.completions("porç") in (["porcao"], ["porção"])
    assert shelf.completions("portrait") == []


def test_the_commonest_similar_form_comes_first_however_late_it_was_added(shelf):
    shelf.put_all([shelf.page("a", *["bolt"] * 25), shelf.page("b", *["boot"] * 60), shelf.page("c", "bout")])
    assert shelf.similar("boxt") == ["boot", "bolt", "bout"]
