import random

import pytest
from conformance.shelf import Shelf, recipe, vector_of

from twofold.stores.protocol import PageWrite
from twofold.stores.scope import Scope

WORDS = ["ant", "bee", "cat", "dog", "eel"]
OPERATIONS = ["put"] * 4 + ["embed"] * 2 + ["delete", "withhold", "settle", "reopen", "rebuild"]


@pytest.mark.parametrize("seed", range(3))
def test_random_operations_on_two_handles_agree_with_a_dictionary(connect, seed):
    chance, stores = random.Random(seed), [connect(), connect()]
    pages, withheld, embedded = {}, set(), set()
    for step in range(50):
        shelf, page = Shelf(chance.choice(stores)), chance.choice("abcdef")
        match chance.choice(OPERATIONS):
            case "put":
                # The step makes each text new, so that none has a vector yet.
                texts = [f"{' '.join(chance.sample(WORDS, 2))} s{step}" for _ in range(chance.randrange(4))]
                pages[page] = (texts, chance.choice([[], [], ["hr"]]))
                shelf.put(page, *texts, groups=pages[page][1])
                withheld.discard(page)
            case "embed":
                shelf.embed()
                embedded |= {text for texts, _ in pages.values() for text in texts}
            case "delete":
                assert shelf.store.delete_pages([page]) == (pages.pop(page, None) is not None)
            case "withhold":
                shelf.store.withhold([page], "broken")
                withheld.add(page)
            case "settle":
                shelf.store.settle(shelf.generation)
            case "reopen":
                stores.pop(0).close()
                stores.append(connect())
            case "rebuild":
                begun = shelf.store.begin_generation(recipe())
                left = shelf.store.unchunked(begun, 100)
                shelf.store.put_chunks(begun, [PageWrite(s, list(map(shelf.chunk, pages[s.page.id][0]))) for s in left])
                assert shelf.store.activate(begun, shelf.generation)

        reader, word, groups = Shelf(chance.choice(stores)), chance.choice(WORDS), chance.choice([(), ("hr",)])
        chunks = {(page, at): text for page, (texts, _) in pages.items() for at, text in enumerate(texts)}
        allowed = {page for page, (_, needs) in pages.items() if page not in withheld and (groups or not needs)}
        visible = {place: text for place, text in chunks.items() if place[0] in allowed}
        cosines = {place: vector_of(text) @ vector_of(word) for place, text in visible.items() if text in embedded}
        by_keyword, by_vector = reader.bm25(word, Scope(groups=groups)), reader.knn(word, Scope(groups=groups))
        assert sorted(one[1:3] for one in by_keyword) == sorted(at for at, text in visible.items() if word in text)
        assert {one[1:3]: one.score for one in by_vector} == pytest.approx(cosines, abs=1e-5)
        counts, pending = reader.counts(), sum(text not in embedded for text in chunks.values())
        assert (counts.pages, counts.chunks, counts.pending) == (len(pages), len(chunks), pending)
