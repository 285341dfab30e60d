"""How every store keeps, embeds and finds the questions that pages answer."""

from dataclasses import replace

import numpy as np
import pytest
from conformance.shelf import DIMENSION, OPEN, Shelf, pages_of, query, recipe, vector_of, where
from conformance.test_visibility import PAGES, SCOPES

from twofold import ALL
from twofold.stores.errors import Conflict, StaleGeneration
from twofold.stores.filters import Scope
from twofold.stores.lineage import Lineage, PageLineage, title_hash
from twofold.stores.protocol import ask
from twofold.stores.questions import Legs, Passages
from twofold.stores.values import Expected, NewQuestion, PageWrite, StoredQuestion


def digest_of(shelf, question, model="model"):
    return shelf.digest(f"query: {question}", model)


def answering(shelf, page_id, questions_by_text, by="person", **fields):
    """A page with a chunk for each text, and the given questions on each chunk."""
    write = shelf.page(page_id, *questions_by_text, **fields)
    stored, chunks = [], []
    for new, questions in zip(write.chunks, questions_by_text.values(), strict=True):
        stored += [StoredQuestion(text, by, "basis", new.fingerprint, "Section") for text in questions]
        chunks.append(
            new._replace(questions=tuple(NewQuestion(text, by, digest_of(shelf, text)) for text in questions))
        )
    return PageWrite(replace(write.stored, questions=tuple(stored)), chunks)


def put(shelf, page_id, questions_by_text, **fields):
    write = answering(shelf, page_id, questions_by_text, **fields)
    shelf.put_all([write])
    return write


def waiting(shelf, generation=None):
    return sorted(text for _, text in shelf.store.unembedded_questions(generation or shelf.generation, "", 10_000))


def embed_questions(shelf):
    queue = shelf.store.unembedded_questions(shelf.generation, "", 10_000)
    vectors = {digest: vector_of(text, shelf.generation.dimension) for digest, text in queue}
    return shelf.store.put_question_vectors(shelf.generation, vectors)


def retrieve(shelf, asked, scope=OPEN, limit=24, pool=10, **options):
    legs = Legs(None, vector_of(asked, shelf.generation.dimension), pool, page_questions=limit, **options)
    retrieved = ask(shelf.store.reader(shelf.generation, scope), legs)
    if retrieved.knn.error:
        raise retrieved.knn.error
    return retrieved


def nearest(shelf, asked, scope=OPEN, limit=24):
    return list(retrieve(shelf, asked, scope, limit).page_questions)


def texts_of(found):
    return sorted(question.text for question in found)


def questions_of(write):
    """The questions of each chunk, with whether each has a vector."""
    return [[(*question[:3], question.vector is not None) for question in new.questions] for new in write.chunks]


def rechunked(shelf, generation):
    """Each unchunked page as one chunk, which has all of the page's questions."""
    writes = []
    for stored in shelf.store.unchunked(generation, 100):
        questions = tuple(
            NewQuestion(question.text, question.by, digest_of(shelf, question.text, generation.embedder))
            for question in stored.questions
        )
        chunk = shelf.chunk(stored.page.text, model=generation.embedder)
        writes.append(PageWrite(stored, [chunk._replace(questions=questions)]))
    return writes


def test_a_page_keeps_its_questions_in_their_order(shelf):
    store = shelf.store
    write = put(shelf, "a", {"apple": ["why", 'is "Äpfel" 苹果?\\'], "plum": [], "pear": ["how"]}, groups=["staff"])
    shelf.put("plain", "nut")
    assert store.stored_pages(["a"]) == [write.stored]
    assert store.page_questions(None) == store.page_questions(["a", "plain", "gone"]) == {"a": write.stored.questions}
    assert store.page_questions(["plain"]) == store.page_questions([]) == {}
    dumped, plain = store.dump(shelf.generation, "", 9)
    assert (dumped.stored, questions_of(dumped)) == (write.stored, questions_of(write))
    assert (plain.stored.questions, questions_of(plain)) == ((), [[]])


def test_pages_are_chosen_by_who_gave_them_a_question(shelf):
    model, person = StoredQuestion('is {"by": "person"} valid', "model"), StoredQuestion("why", "person")
    given = {"written": (model,), "both": (model, person), "taught": (person,)}
    writes = (shelf.page(page, "apple") for page in given)
    shelf.put_all([one._replace(stored=replace(one.stored, questions=given[one.stored.page.id])) for one in writes])
    assert shelf.store.page_questions(None, "person") == {"both": (model, person), "taught": (person,)}
    assert shelf.store.page_questions(["written", "taught"], "model") == {"written": (model,)}


def test_a_fingerprint_keeps_all_its_bits(shelf):
    write = shelf.page("a", "apple")
    questions = tuple(StoredQuestion("why", "model", "", fingerprint) for fingerprint in (2**63 - 1, -(2**63)))
    shelf.put_all([write._replace(stored=replace(write.stored, questions=questions))])
    assert shelf.store.page_questions(["a"]) == {"a": questions}


def test_an_authors_question_is_on_its_chunk_alone(shelf):
    write = answering(shelf, "a", {"apple": ["why"]}, by="author")
    shelf.put_all([write._replace(stored=replace(write.stored, questions=()))])
    embed_questions(shelf)
    assert shelf.store.page_questions(None) == {}
    assert [(question.text, question.by) for question in nearest(shelf, "why")] == [("why", "author")]


def test_whole_pages_are_those_that_exist_as_a_dump_gives_them(shelf):
    lineage = Lineage(7, "1.9", 11, 21, "abc")
    write = answering(shelf, "a", {"apple": ["why"], "pear": ["how", "when"]}, groups=["hr"])._replace(lineage=lineage)
    shelf.put_all([write, shelf.page("b", "nut"), shelf.page("empty")])
    shelf.embed()
    shelf.store.put_question_vectors(shelf.generation, {digest_of(shelf, "how"): vector_of("how")})
    whole = {found.stored.page.id: found for found in shelf.store.whole_pages(shelf.generation, ["empty", "gone", "a"])}
    assert (whole.keys(), list(whole["empty"].chunks)) == ({"a", "empty"}, [])
    assert (whole["a"].stored, whole["a"].lineage) == (write.stored, lineage)
    assert questions_of(whole["a"]) == questions_of(shelf.store.dump(shelf.generation, "", 1)[0])
    pear = whole["a"].chunks[1]
    assert np.allclose(pear.vector, vector_of("pear"), atol=1e-3)
    assert np.allclose(pear.questions[0].vector, vector_of("how"), atol=1e-3)
    assert pear.questions[1].vector is None
    assert shelf.store.whole_pages(shelf.generation, []) == []


def test_a_dump_can_be_put_into_another_knowledge_base(shelf, connect):
    put(shelf, "a", {"apple": ["why", "how"]})
    shelf.store.put_question_vectors(shelf.generation, {digest_of(shelf, "how"): vector_of("how")})
    other = Shelf(connect("-other"))
    dumped = shelf.store.dump(shelf.generation, "", 9)
    shelf.store.delete_pages(["a"])
    other.put_all(dumped)
    assert (waiting(other), texts_of(nearest(other, "how"))) == (["why"], ["how"])
    assert other.store.page_questions(None) == {"a": dumped[0].stored.questions}


def test_the_queue_has_each_question_once_in_the_order_of_digests(shelf):
    put(shelf, "a", {"apple": ["why", "how"], "pear": ["when"]})
    put(shelf, "b", {"nut": ["why", "who"]}, groups=["hr"])
    queue = sorted((digest_of(shelf, text), text) for text in ("why", "how", "when", "who"))
    assert shelf.store.unembedded_questions(shelf.generation, "", 3) == queue[:3]
    assert shelf.store.unembedded_questions(shelf.generation, queue[2][0], 3) == queue[3:]
    assert nearest(shelf, "why") == []
    vectors = {digest_of(shelf, text): vector_of(text) for text in ("why", "unknown")}
    assert shelf.store.put_question_vectors(shelf.generation, vectors) == 2
    assert shelf.store.put_question_vectors(shelf.generation, vectors) == 0
    assert waiting(shelf) == ["how", "when", "who"]
    assert texts_of(nearest(shelf, "why", Scope(groups=ALL))) == ["why", "why"]


def test_chunks_and_questions_have_separate_queues(shelf):
    put(shelf, "a", {"apple": ["why"]})
    assert [text for _, text in shelf.store.unembedded(shelf.generation, "", 9)] == ["apple"]
    assert shelf.store.put_vectors(shelf.generation, {digest_of(shelf, "why"): vector_of("why")}) == 0
    assert shelf.store.put_question_vectors(shelf.generation, {shelf.digest("apple"): vector_of("apple")}) == 0
    assert (shelf.counts().pending, waiting(shelf)) == (1, ["why"])


@pytest.mark.parametrize("is_chunk_first", [True, False])
def test_embedding_a_chunk_or_a_question_keeps_the_others_vectors(shelf, is_chunk_first):
    put(shelf, "a", {"apple": ["why", "how"]})
    steps = [
        shelf.embed,
        lambda: shelf.store.put_question_vectors(shelf.generation, {digest_of(shelf, "why"): vector_of("why")}),
        lambda: embed_questions(shelf),
    ]
    for step in steps if is_chunk_first else [*steps[1:], steps[0]]:
        assert step() == 1
        nearest(shelf, "why")
    assert (pages_of(shelf.knn("apple")), texts_of(nearest(shelf, "why"))) == (["a"], ["how", "why"])


def test_a_failed_chunk_keeps_its_questions(shelf):
    put(shelf, "a", {"apple": ["why"]})
    embed_questions(shelf)
    shelf.store.fail_vectors(shelf.generation, [shelf.digest("apple")], "too long")
    assert (shelf.counts().failed, texts_of(nearest(shelf, "why"))) == (1, ["why"])


def test_a_question_is_embedded_once(shelf):
    put(shelf, "a", {"apple": ["why", "how"]})
    embed_questions(shelf)
    put(shelf, "a", {"new apple": ["why", "when"]})
    assert waiting(shelf) == ["when"]
    put(shelf, "b", {"pear": ["why"]})
    assert waiting(shelf) == ["when"]
    found = nearest(shelf, "why")
    assert [(question.chunk.page, question.text) for question in found] == [("a", "why"), ("b", "why")]
    assert [question.chunk.score for question in found] == pytest.approx([1, 1], abs=2e-3)


@pytest.mark.parametrize(("model", "queue"), [("model", []), ("next", ["why"])])
def test_questions_outlast_a_generation_and_their_vectors_do_for_the_same_model(shelf, model, queue):
    write = put(shelf, "a", {"apple": ["why"]})
    embed_questions(shelf)
    begun = shelf.store.begin_generation(recipe(model))
    shelf.store.put_chunks(begun, rechunked(shelf, begun))
    assert (waiting(shelf, begun), waiting(shelf)) == (queue, [])
    assert texts_of(nearest(shelf, "why")) == ["why"]
    assert shelf.store.activate(begun, shelf.generation)
    rebuilt = Shelf(shelf.store)
    assert len(nearest(rebuilt, "why")) == 1 - len(queue)
    assert embed_questions(rebuilt) == len(queue)
    assert texts_of(nearest(rebuilt, "why")) == ["why"]
    assert shelf.store.page_questions(None) == {"a": write.stored.questions}


def test_the_nearest_questions_come_best_first_with_their_chunks(shelf):
    asked_of = {
        f"page{n}": {f"text {n} {at}": [f"q {n} {at} {k}" for k in range(3)] for at in range(3)} for n in range(9)
    }
    shelf.put_all([answering(shelf, page, texts, by="model", title=page) for page, texts in asked_of.items()])
    shelf.embed()
    embed_questions(shelf)
    chunks = {(chunk.page, chunk.position): chunk for chunk in shelf.bm25("text")}
    cosines = {
        (page, position, question): float(vector_of(question) @ vector_of("q 4 1 2"))
        for page, texts in asked_of.items()
        for position, questions in enumerate(texts.values())
        for question in questions
    }
    expected = sorted(cosines, key=cosines.get, reverse=True)[:12]
    found = nearest(shelf, "q 4 1 2", limit=12)
    assert [(question.chunk.page, question.chunk.position, question.text) for question in found] == expected
    assert [question.chunk.score for question in found] == pytest.approx([cosines[key] for key in expected], abs=2e-3)
    for chunk, _, by in found:
        assert (chunk, by) == (chunks[chunk.page, chunk.position]._replace(score=chunk.score), "model")


def test_ties_break_by_page_position_and_text(shelf):
    for page in "bca":
        put(shelf, page, {"apple": ["z", "y"], "pear": ["x"]})
    shelf.store.put_question_vectors(shelf.generation, {digest_of(shelf, text): vector_of("same") for text in "xyz"})
    expected = [(page, position, text) for page in "abc" for position, text in ((0, "y"), (0, "z"), (1, "x"))]
    found = nearest(shelf, "same")
    assert [(question.chunk.page, question.chunk.position, question.text) for question in found] == expected


def test_no_questions_come_unless_they_are_asked_for_with_a_vector(shelf):
    shelf.put("plain", "apple")
    assert nearest(shelf, "why") == []
    put(shelf, "a", {"apple": ["why"]})
    embed_questions(shelf)
    assert nearest(shelf, "why", limit=0) == []
    retrieved = ask(shelf.store.reader(shelf.generation, OPEN), Legs(query("apple"), None, 10, page_questions=24))
    assert (pages_of(retrieved.bm25.found), list(retrieved.page_questions)) == (["a", "plain"], [])


def test_a_vector_of_the_wrong_size_fails_the_vector_leg_alone(shelf):
    put(shelf, "a", {"apple": ["why"]})
    shelf.embed()
    embed_questions(shelf)
    legs = Legs(query("apple"), vector_of("why", DIMENSION + 1), 10, page_questions=24)
    retrieved = ask(shelf.store.reader(shelf.generation, OPEN), legs)
    assert retrieved.knn.error
    assert (pages_of(retrieved.bm25.found), list(retrieved.page_questions)) == (["a"], [])


def test_a_questions_passage_is_volunteered_where_a_read_costs_a_round_trip(shelf):
    shelf.put("near", "why")
    put(shelf, "a", {"apple": [], "pear": ["why"]}, metadata={"team": "x"})
    shelf.embed()
    embed_questions(shelf)
    retrieved = retrieve(shelf, "why", pool=1, with_passages=1, with_metadata=True)
    [question] = retrieved.page_questions
    reader = shelf.store.reader(shelf.generation, OPEN)
    passages = ask(reader, Passages((question.chunk.key,)))
    assert (pages_of(retrieved.knn.found), passages[question.chunk.key].chunk.text) == (["near"], "pear")
    if reader.is_remote:
        assert retrieved.passages[question.chunk.key] == passages[question.chunk.key]
        assert retrieved.metadata["a"] == {"team": "x"}


def test_a_question_is_visible_exactly_when_its_page_is(shelf):
    shelf.put_all([answering(shelf, page, {"apple": [f"about {page}"]}, **fields) for page, fields in PAGES.items()])
    embed_questions(shelf)
    assert "about withheld" in texts_of(nearest(shelf, "why"))
    shelf.store.withhold(["withheld"], "broken front matter")
    seen = {name: texts_of(nearest(shelf, "why", scope)) for name, (scope, _) in SCOPES.items()}
    assert seen == {name: sorted(f"about {page}" for page in pages.split()) for name, (_, pages) in SCOPES.items()}


@pytest.mark.parametrize("scope", [Scope(min_tokens=4), Scope(excluded_phrases=(("apple", "bolt"),))])
def test_a_question_is_hidden_with_its_chunk_whatever_its_own_words(shelf, scope):
    put(shelf, "a", {"red apple bolt": ["a long question about something else"], "bolt or red apple": ["apple bolt"]})
    embed_questions(shelf)
    assert texts_of(nearest(shelf, "why", scope)) == ["apple bolt"]


@pytest.mark.parametrize(
    ("crowd", "scope"),
    [
        ({"groups": ["hr"]}, OPEN),
        ({"junk": "a login wall"}, OPEN),
        ({"metadata": {"n": 1}}, where({"n": {"gt": 1}})),
        ({}, where({"$page": {"not": "crowd"}})),
        ({}, Scope(min_tokens=4)),
        ({}, Scope(excluded_phrases=(("apple", "bolt"),))),
    ],
)
def test_a_scope_applies_before_the_cut(shelf, crowd, scope):
    wanted = [answering(shelf, f"wanted{n}", {"bolts or red apple": [f"far {n}"]}, metadata={"n": 2}) for n in range(2)]
    near = {f"apple bolt {n}": ["why"] for n in range(250)}
    shelf.put_all([answering(shelf, "crowd", near, **crowd), *wanted])
    embed_questions(shelf)
    assert texts_of(nearest(shelf, "why", scope, limit=2)) == ["far 0", "far 1"]


def test_questions_follow_their_page_to_new_groups(shelf):
    put(shelf, "a", {"apple": ["why"]})
    embed_questions(shelf)
    assert len(nearest(shelf, "why")) == 1
    put(shelf, "a", {"apple": ["why"]}, groups=["hr"])
    assert (nearest(shelf, "why"), len(nearest(shelf, "why", Scope(groups=("hr",))))) == ([], 1)


def test_a_withheld_page_keeps_its_questions_and_shows_none(shelf):
    write = put(shelf, "a", {"apple": ["why", "how"]})
    shelf.store.put_question_vectors(shelf.generation, {digest_of(shelf, "why"): vector_of("why")})
    shelf.store.withhold(["a"], "in doubt")
    embed_questions(shelf)
    assert nearest(shelf, "why", Scope(groups=ALL, hide_junk=False, kept_pages=("a",))) == []
    assert shelf.store.page_questions(None) == {"a": write.stored.questions}
    shelf.put_all([write])
    assert texts_of(nearest(shelf, "why")) == ["how", "why"]


def test_a_questions_chunk_follows_a_change_of_lineage(shelf):
    write = put(shelf, "a", {"apple": ["why", "how"]}, title="Fruit")
    shelf.store.put_question_vectors(shelf.generation, {digest_of(shelf, "why"): vector_of("why")})
    assert [question.chunk.family for question in nearest(shelf, "why")] == [0]
    shelf.store.put_lineages(shelf.generation, [PageLineage("a", write.stored.digest, Lineage(7, "1.9", 11, 21, "x"))])
    assert embed_questions(shelf) == 1
    chunks = [question.chunk for question in nearest(shelf, "why")]
    assert [(chunk.family, chunk.version, chunk.title_hash) for chunk in chunks] == [
        (7, "1.9", title_hash("Fruit"))
    ] * 2
    assert shelf.store.page_questions(None) == {"a": write.stored.questions}


@pytest.mark.parametrize("is_maintained", [False, True])
def test_questions_go_when_their_page_is_replaced_or_deleted(shelf, is_maintained):
    shelf.put_all([answering(shelf, page, {"apple": [f"about {page}"]}) for page in "abcd"])
    embed_questions(shelf)
    put(shelf, "e", {"pear": ["never embedded"]})
    if is_maintained:
        shelf.store.maintain(shelf.generation)
    assert len(nearest(shelf, "why")) == 4
    shelf.store.delete_pages(["a", "e"])
    shelf.put("b", "apple")
    put(shelf, "c", {"apple": ["another"]})
    assert (waiting(shelf), texts_of(nearest(shelf, "why"))) == (["another"], ["about d"])
    shelf.put("a", "apple")
    assert shelf.store.page_questions(None).keys() == {"c", "d"}


def test_another_handle_sees_a_change_of_questions_at_once(shelf, connect):
    shelf.put("a", "apple")
    other = Shelf(connect())
    assert (nearest(other, "why"), other.store.page_questions(None)) == ([], {})
    write = put(shelf, "a", {"apple": ["why"]})
    assert (nearest(other, "why"), other.store.page_questions(None)) == ([], {"a": write.stored.questions})
    embed_questions(shelf)
    assert texts_of(nearest(other, "why")) == ["why"]


def test_a_write_goes_through_if_what_it_expects_holds(shelf):
    store = shelf.store
    first = answering(shelf, "a", {"apple": ["why"]}, metadata={"n": [1, 2.5]}, groups=["hr"], junk="a partial")
    store.put_pages(shelf.generation, [first], {"a": Expected(())})
    edited = answering(shelf, "a", {"new apple": ["why", "how"]}, metadata={"n": [1, 2.5]}, groups=["hr"])
    store.put_pages(shelf.generation, [edited], {"a": Expected(store.page_questions(["a"])["a"])})
    [read] = store.whole_pages(shelf.generation, ["a"])
    store.put_pages(shelf.generation, [shelf.page("a", "pear")], {"a": Expected(read.stored.questions, read.stored)})
    assert (shelf.texts("a"), store.page_questions(None)) == (["pear"], {})


CHANGES = {
    "questions": lambda shelf: put(shelf, "a", {"apple": ["why", "how"]}),
    "deleted": lambda shelf: shelf.store.delete_pages(["a"]),
    "text": lambda shelf: put(shelf, "a", {"apple": ["why"], "pear": []}),
    "groups": lambda shelf: put(shelf, "a", {"apple": ["why"]}, groups=["hr"]),
    "withheld": lambda shelf: shelf.store.withhold(["a"], "in doubt"),
}


@pytest.mark.parametrize(
    ("change", "relies_on_page"), [("questions", False), ("deleted", False), *((change, True) for change in CHANGES)]
)
def test_a_conflict_writes_nothing(shelf, connect, change, relies_on_page):
    store, read = shelf.store, put(shelf, "a", {"apple": ["why"]}).stored
    CHANGES[change](Shelf(connect()))
    before = store.stored_pages(["a"]), waiting(shelf), shelf.counts()
    writes = [answering(shelf, page, {"plum": ["lost"]}) for page in ("0", "a", "z")]
    with pytest.raises(Conflict):
        store.put_pages(shelf.generation, writes, {"a": Expected(read.questions, read if relies_on_page else None)})
    assert (store.stored_pages(["0", "a", "z"]), waiting(shelf), shelf.counts()) == before
    assert shelf.bm25("plum") == []


def test_a_write_that_expects_no_questions_does_not_lose_the_first_one(shelf, connect):
    shelf.put("a", "apple")
    taught = put(Shelf(connect()), "a", {"apple": ["why"]})
    with pytest.raises(Conflict):
        shelf.store.put_pages(shelf.generation, [shelf.page("a", "new apple")], {"a": Expected(())})
    assert shelf.store.page_questions(None) == {"a": taught.stored.questions}


@pytest.mark.parametrize("is_chunked_first", [False, True])
def test_a_rebuild_does_not_lose_a_change_of_questions(shelf, is_chunked_first):
    store = shelf.store
    put(shelf, "a", {"apple": ["why"]})
    begun = store.begin_generation(recipe("next"))
    writes = rechunked(shelf, begun)
    if is_chunked_first:
        store.put_chunks(begun, writes)
    taught = put(shelf, "a", {"apple": ["how"]})
    assert taught.stored.digest == writes[0].stored.digest
    store.put_chunks(begun, writes, [write.stored for write in writes])
    assert not store.activate(begun, shelf.generation)
    assert store.unchunked(begun, 9) == [taught.stored]
    store.put_chunks(begun, rechunked(shelf, begun))
    assert store.activate(begun, shelf.generation)
    assert (waiting(shelf, begun), store.page_questions(None)) == (["how"], {"a": taught.stored.questions})


def test_a_rebuild_that_changes_metadata_keeps_the_questions(shelf):
    read = put(shelf, "a", {"apple": ["why"]}).stored
    embed_questions(shelf)
    begun = shelf.store.begin_generation(recipe())
    [write] = rechunked(shelf, begun)
    changed = replace(read, page=replace(read.page, metadata={"team": "x"}))
    shelf.store.put_chunks(begun, [write._replace(stored=changed)], [read])
    assert shelf.store.activate(begun, shelf.generation)
    assert shelf.store.stored_pages(["a"]) == [changed]
    assert texts_of(nearest(Shelf(shelf.store), "why", where({"team": "x"}))) == ["why"]


def test_a_replaced_generation_is_stale(shelf, connect):
    put(shelf, "a", {"apple": ["why"]})
    other = connect()
    begun = other.begin_generation(recipe("next"))
    other.put_chunks(begun, rechunked(shelf, begun))
    assert other.activate(begun, shelf.generation)
    for use in (
        lambda: waiting(shelf),
        lambda: nearest(shelf, "why"),
        lambda: shelf.store.whole_pages(shelf.generation, ["a"]),
        lambda: shelf.store.put_question_vectors(shelf.generation, {digest_of(shelf, "why"): vector_of("why")}),
    ):
        with pytest.raises(StaleGeneration):
            use()


def test_questions_change_nothing_else_that_a_store_says(shelf, connect):
    texts = {"a": ["red apple", "green pear"], "b": ["apple apple pie"], "c": ["nut"]}
    questions = ["apple", "zebra apple"]
    plain = Shelf(connect("-plain"))
    plain.put_all([plain.page(page, *own, metadata={"team": "x"}) for page, own in texts.items()])
    shelf.put_all(
        [answering(shelf, page, dict.fromkeys(own, questions), metadata={"team": "x"}) for page, own in texts.items()]
    )

    def answers(asked):
        legs = asked.bm25("apple zebra"), retrieve(asked, "apple").knn.found
        return (
            [[(chunk.page, chunk.position, round(chunk.score, 4)) for chunk in leg] for leg in legs],
            (asked.counts(), asked.store.counts(asked.generation, OPEN), asked.store.facet_counts(None, OPEN)),
            (asked.frequencies(["apple", "zebra"]), asked.matches("zebra"), asked.texts("a")),
            (asked.similar("zebre"), asked.completions("zeb"), list(asked.store.page_versions([""]))),
        )

    assert answers(shelf) == answers(plain)
    assert (shelf.embed(), plain.embed(), embed_questions(shelf)) == (4, 4, 8)
    assert answers(shelf) == answers(plain)


def test_a_check_finds_nothing_wrong_with_questions(shelf):
    put(shelf, "a", {"apple": ["why", "how"], "pear": []})
    put(shelf, "b", {"nut": ["why"]})
    shelf.store.put_question_vectors(shelf.generation, {digest_of(shelf, "why"): vector_of("why")})
    shelf.store.maintain(shelf.generation)
    assert shelf.store.check() == []
    assert (waiting(shelf), texts_of(nearest(shelf, "why"))) == (["how"], ["why", "why"])


def test_questions_stay_in_their_knowledge_base_and_are_dropped_with_it(shelf, connect):
    sibling = Shelf(connect("-sibling"))
    kept = put(sibling, "a", {"apple": ["how"]})
    put(shelf, "a", {"apple": ["why"]})
    assert (embed_questions(shelf), embed_questions(sibling)) == (1, 1)
    assert texts_of(nearest(shelf, "how")) == ["why"]
    shelf.store.drop()
    anew = Shelf(connect())
    anew.put("a", "apple")
    assert (anew.store.page_questions(None), waiting(anew), nearest(anew, "why")) == ({}, [], [])
    assert sibling.store.page_questions(None) == {"a": kept.stored.questions}
    assert texts_of(nearest(sibling, "why")) == ["how"]
