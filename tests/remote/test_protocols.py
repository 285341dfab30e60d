import math

import pytest
from remote.fake_server import embeddings

import twofold
from twofold import ModelError, Page
from twofold.models.registry import Models, as_embedder, as_writer
from twofold.models.remote.writer import excerpt


def ranked(*scores):
    return 200, {"results": [{"index": index, "relevance_score": one} for index, one in enumerate(scores)][::-1]}


def said(text):
    return 200, {"choices": [{"message": {"content": text}}]}


def reranker(fake, options=""):
    return Models(None, None).reranker(f"cohere:m@{fake.url}#{options}", "en", "cpu")


def test_passages_go_in_batches_with_their_prompt_and_come_back_in_order(fake):
    embedder = as_embedder(f"openai:org/m:v1@{fake.url}#batch=2&passage_prompt=p:+&query_prompt=q:+")
    vectors = embedder.embed(["apples", "bananas", "cherries"])
    assert (vectors @ embedder.embed_query("bananas")).argmax() == 1
    assert [body["input"] for body in fake.bodies] == [["p: apples", "p: bananas"], ["p: cherries"], ["q: bananas"]]
    assert fake.bodies[0]["model"] == "org/m:v1"


@pytest.mark.parametrize(
    ("items", "cause"),
    [
        ([(0, [1, 0])], "1 result for 2"),
        ([(0, [1, 0]), (0, [0, 1])], "indexes"),
        ([(0, [1, 0, 0]), (1, [0, 1, 0])], "shape"),
        ([(0, [1, 0]), (1, [1])], "cannot be used"),
        ([(0, [1, 0]), (1, [math.nan, 1])], "not a number"),
        ([(0, [1, 0]), (1, [0, 0])], "zero"),
    ],
)
def test_a_wrong_reply_is_refused(fake, items, cause):
    wrong, right = [{"index": index, "embedding": row} for index, row in items], [{"index": 0, "embedding": [1, 0]}]
    fake.answer = lambda body: (200, {"data": wrong if len(body["input"]) == 2 else right})
    with pytest.raises(ModelError, match=cause):
        as_embedder(f"openai:m@{fake.url}#dimensions=2").embed(["a", "b"])


def test_a_poisoned_batch_is_split(fake, tmp_path, pages):
    fake.answer = lambda body: (500, "too long") if "refunds" in str(body) else embeddings(body)
    with twofold.open(tmp_path, embedder=f"openai:m@{fake.url}") as kb:
        kb.configure(language="en")
        report = kb.add(pages)
    assert (report.embedded, report.failed) == (2, 1)


@pytest.mark.parametrize(("status", "requests"), [(503, 4), (401, 1), (500, 4), (200, 2)])
def test_a_server_that_is_down_gets_no_split_and_costs_no_page(fake, tmp_path, pages, status, requests):
    with twofold.open(tmp_path, embedder=f"openai:m@{fake.url}") as kb:
        kb.configure(language="en")
        kb.add(pages)
    fake.bodies, fake.answer = [], lambda body: (status, "<html>")
    with twofold.open(tmp_path) as kb:
        assert kb.add([Page(str(number), f"Note about kiwi{number}") for number in range(40)]).embedded == 0
        assert len(fake.bodies) == requests
        response = kb.search("kiwi7")
        assert (response.results[0].page, response.degraded) == ("7", ["knn"])
        fake.answer = embeddings
        assert kb.add([]).embedded == 40


def test_probabilities_become_logits_whatever_an_earlier_search_got(fake):
    fake.queued = [ranked(0.5, 0.9, 0), ranked(3, 0.5), ranked(0.5, 1.0001), ranked(0.5)]
    assert reranker(fake).score("q", ["a", "b", "c"], None) == pytest.approx([0, math.log(9), -16.118], abs=1e-3)
    assert reranker(fake).score("q", ["a", "b"], None) == [3, 0.5]
    assert reranker(fake).score("q", ["a", "b"], None) == pytest.approx([0, 16.118], abs=1e-3)
    assert reranker(fake, "scores=logits").score("q", ["a"], None) == [0.5]


@pytest.mark.parametrize("reply", [ranked(0.5), ranked(0.5, math.nan), (200, [])])
def test_wrong_scores_are_refused(fake, reply):
    fake.queued = [reply]
    with pytest.raises(ModelError, match="cannot be used"):
        reranker(fake).score("q", ["a", "b"], 30)


def test_a_deadline_keeps_the_batches_that_were_scored(fake):
    fake.queued, fake.answer = [ranked(4, 2), ranked(4, 2)], fake.hang
    model = reranker(fake, "batch=2&timeout=30")
    model.score("q", ["a", "b"], None)
    assert model.score("q", ["a", "b", "c"], 1) == [4, 2]


def test_a_failing_reranker_is_named_and_the_search_answers(fake, kb, pages):
    fake.answer = lambda body: (503, {})
    kb.add(pages)
    kb.configure(reranker=f"cohere:m@{fake.url}", rerank_alone=True, rerank_deadline_ms=0)
    response = kb.search("when are refunds sent", rerank="full")
    assert (response.results[0].page, response.degraded) == ("billing", ["rerank"])


def test_the_writer_sends_an_excerpt_and_the_options_stated(fake):
    fake.queued = [said("<think>Hm.</think> About\nrefunds. ")]
    writer = as_writer(name := f"openai:m@{fake.url}#temperature=0&max_tokens=100")
    assert (writer.name, writer.situate("Billing", "x " * 50_000, "x")) == (name, "About refunds.")
    [body] = fake.bodies
    assert (body["temperature"], body["max_tokens"]) == (0, 100)
    assert len(body["messages"][0]["content"]) < 6500


@pytest.mark.parametrize("reply", [said(None), said("<think>Hm"), (200, {"choices": []}), (404, "")])
def test_the_writer_fails_rather_than_say_nothing(fake, reply):
    fake.answer = lambda body: reply
    with pytest.raises(ModelError):
        as_writer(f"openai:m@{fake.url}").situate("Title", "Page", "Page")


def test_an_excerpt_holds_the_opening_and_the_neighbours_of_the_chunk():
    page = "".join(f"Line {number}.\n" for number in range(1000))
    shown = excerpt(page, "Line 700.\nLine 701.", 400)
    assert [f"Line {number}." in shown for number in (0, 300, 695, 706, 999)] == [True, False, True, True, False]
