"""The snapshot's answers, after any history of writes, against plain Python over the same pages."""

import math
import random
import shutil
from collections import Counter

import pytest
from conformance.shelf import OPEN, vector_of, where
from rapidfuzz.distance import OSA

from twofold.stores.embedded import database
from twofold.stores.embedded.snapshot import arrays, bm25, inverting, keeper, pairs, parts, postings, views
from twofold.stores.filters import Scope
from twofold.stores.values import KeywordQuery

_letters = random.Random(0)
WORDS = sorted(
    {"".join(_letters.choices("abcdé", k=_letters.randint(2, 5))) for _ in range(400)}, key=lambda w: w[::-1]
)
_letters.shuffle(WORDS)
ZIPF = [1 / rank for rank in range(1, len(WORDS) + 1)]
SCOPES = [
    (OPEN, lambda page: not page["groups"]),
    (Scope(groups=("hr",)), lambda page: True),
    (where({"n": 1}), lambda page: page["metadata"]["n"] == 1 and not page["groups"]),
]


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    """So that a few hundred chunks take every path that a million do."""
    limits = {
        arrays: {"_MOST_MAPPED_BYTES": 50_000, "_BYTES_A_CALL": 24},
        bm25: {
            "_FEW_ROWS": 8,
            "_FEW_LISTS": 12,
            "_NARROW": 0.25,
            "_WIDE": 0.7,
            "_MAX_PAIRS": 500,
            "_MAXSCORE_FROM_ROWS": 50,
            "_GROUPS_A_ROW": 2,
        },
        inverting: {"_DENSE_FROM": 30, "_ROWS_A_BUCKET": 50},
        pairs: {"FROM_ROWS": 10},
        postings: {"_SHORT_LIST": 6, "_CALL_COST": 3, "_SEARCH_COST": 1, "_FIRST_SCAN": 3},
        parts: {"_TINY": 2, "_RATIO": 2},
        keeper: {"_TAIL": 12},
        views: {"_FIRST_BATCH": 2},
        database: {"_BATCH": 64},
    }
    for module, values in limits.items():
        for name, value in values.items():
            monkeypatch.setattr(module, name, value)


def random_page(chance, longest):
    texts = [chance.choices(WORDS, ZIPF, k=chance.randint(1, longest)) for _ in range(chance.randint(1, 3))]
    return {
        "texts": texts * chance.choice([0, 1, 1, 1, 1, 2, 2]),
        "title": chance.choices(WORDS, ZIPF, k=chance.randint(0, 3)),
        "groups": chance.choice([[], [], [], ["hr"]]),
        "metadata": {"n": chance.randrange(4)},
    }


def random_query(chance):
    words = [
        {term: chance.choice([1.0, 0.3]) for term in chance.choices(WORDS, ZIPF, k=chance.randint(1, 2))}
        for _ in range(chance.randint(1, 8))
    ]
    boosts = chance.choice([{"text": 3.0, "title": 0.5}, {"text": 1e-3, "title": 40.0}, {"title": 1.0}])
    return KeywordQuery(words, boosts, chance.random() < 0.25, chance.choice([1, 1, 2]))


def textbook_bm25(chunks, asked):
    scores = {place: Counter() for place in chunks}
    for field, boost in asked.boosts.items():
        average = sum(len(chunk[field]) for chunk in chunks.values()) / len(chunks)
        for term, weight in (pair for word in asked.words for pair in word.items()):
            holders = {place: chunk[field] for place, chunk in chunks.items() if term in chunk[field]}
            idf = math.log(1 + (len(chunks) - len(holders) + 0.5) / (len(holders) + 0.5))
            for place, terms in holders.items():
                count, norm = terms.count(term), 0.25 + 0.75 * len(terms) / average
                scores[place][field] += boost * weight * idf * count * 2.2 / (count + 1.2 * norm)

    def words_in(chunk):
        return sum(any(term in chunk[field] for term in word for field in asked.boosts) for word in asked.words)

    combine = max if asked.best_field_only else sum
    return {place: combine(by.values()) for place, by in scores.items() if words_in(chunks[place]) >= asked.min_words}


def ask_everything(shelf, pages, chance):
    """Returns the answers, once each is found right."""
    chunks = {
        (name, at): {"text": text, "title": page["title"]}
        for name, page in sorted(pages.items())
        for at, text in enumerate(page["texts"])
    }
    answers = []
    for scope, may_see in SCOPES:
        visible = {place: chunk for place, chunk in chunks.items() if may_see(pages[place[0]])}
        for pool in (1, 5, 40):
            asked = random_query(chance)
            right = {place: score for place, score in textbook_bm25(chunks, asked).items() if place in visible}
            found = shelf.bm25(asked, scope, pool)
            assert [one.score for one in found] == pytest.approx(sorted(right.values(), reverse=True)[:pool], 1e-3)
            assert [one.score for one in found] == pytest.approx([right[one[1:3]] for one in found], 1e-3)
            answers.append(found)
        word, phrase = chance.choice(WORDS), chance.choices(WORDS[:6], k=chance.randint(1, 2))
        counts = Counter(form for chunk in visible.values() for form in set(chunk["text"]))
        commonest = sorted(counts, key=lambda form: (-counts[form], form))
        assert shelf.similar(word, scope, 2) == [form for form in commonest if OSA.distance(word, form) <= 2]
        assert shelf.completions(word[0], scope) == [form for form in commonest if form[0] == word[0]]
        holders = [at for at, chunk in visible.items() if f" {' '.join(phrase)} " in f" {' '.join(chunk['text'])} "]
        found = shelf.matches(" ".join(phrase), scope, pages=4)
        assert [one[1:3] for one in found] == holders[: len(found)]
        assert len({one.page for one in found}) >= min(4, len({page for page, _ in holders}))
        values = Counter(str(page["metadata"]["n"]) for page in pages.values() if may_see(page))
        assert shelf.store.facet_counts(None, scope) == shelf.store.facet_counts(["n"], scope) == {"n": values}
        answers += [found, shelf.knn(word, scope, 5)]
    everyone = Counter(term for chunk in chunks.values() for term in set(chunk["text"]))
    public = {term for (name, _), chunk in chunks.items() if not pages[name]["groups"] for term in chunk["text"]}
    assert shelf.frequencies(WORDS) == (len(chunks), [everyone[term] * (term in public) for term in WORDS])
    return [[one[:4] for one in found] for found in answers], [[one.score for one in found] for found in answers[:3]]


@pytest.mark.parametrize("seed", range(3))
def test_any_history_answers_as_the_textbook_does_and_as_a_new_snapshot_does(open_shelf, folder, seed):
    chance, writer, searcher, pages = random.Random(seed), open_shelf(), open_shelf(), {}
    for step, size in enumerate([150, 20, 4, 1, 8, 1, 2, 30, 1]):
        longest = chance.choice([4, 20, 60])  # So that segments differ in their average lengths.
        new = {f"p{chance.randrange(300)}": random_page(chance, longest) for _ in range(size)}
        writer.put_all(
            [
                writer.page(name, *map(" ".join, page["texts"]), title=" ".join(page["title"]), **fields)
                for name, page in new.items()
                for fields in [{"groups": page["groups"], "metadata": page["metadata"]}]
            ]
        )
        gone = chance.sample(sorted(pages := pages | new), chance.randint(0, 3))
        writer.store.delete_pages(gone)
        pages = {name: page for name, page in pages.items() if name not in gone}
        waiting = writer.store.unembedded(writer.generation, "", chance.choice([0, 5, 1000]))  # Some split a page.
        writer.store.put_vectors(writer.generation, {digest: vector_of(text) for digest, text in waiting})
        if chance.random() < 0.7:
            writer.store.maintain(writer.generation)
        answers = ask_everything(searcher, pages, random.Random(10 * seed + step))
    assert writer.store.check() == []
    shutil.rmtree(folder / "indexes")
    assert ask_everything(open_shelf(), pages, random.Random(10 * seed + step)) == answers


def test_every_frequency_is_scored_exactly_in_short_and_long_chunks(open_shelf):
    """A posting's byte holds the frequency only up to about ten, and fewer in a chunk of unusual length."""
    shelf = open_shelf()
    texts = {f"p{count}-{others}": ["ab"] * count + ["cd"] * others for count in range(1, 40) for others in (0, 9, 300)}
    texts |= {f"rare{count}": ["ba"] * count for count in (3, 30, 255)}
    shelf.put_all([shelf.page(name, " ".join(text)) for name, text in texts.items()])
    asked = KeywordQuery([{"ab": 1.0}, {"ba": 1.0}], {"text": 1.0})
    right = textbook_bm25({name: {"text": text} for name, text in texts.items()}, asked)
    assert {one.page: one.score for one in shelf.bm25(asked, OPEN, 200)} == pytest.approx(right, 1e-6)


def test_a_common_term_that_is_only_looked_up_still_decides_the_best(open_shelf):
    shelf = open_shelf()
    texts = {f"other{at}": "cd " * 9 + ("ab" if at % 5 < 2 else "cd") for at in range(380)}
    texts |= {f"rare{at}": "ba " * 3 + "cd " * 7 for at in range(19)} | {"both": "ba " * 2 + "ab " * 8}
    shelf.put_all([shelf.page(name, text) for name, text in texts.items()])
    asked = KeywordQuery([{"ab": 1.0}, {"ba": 1.0}], {"text": 1.0})
    assert [one.page for one in shelf.bm25(asked, OPEN, 2)] == ["both", "rare0"]
