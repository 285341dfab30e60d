"""Services that cannot be run here. Each mock refuses and answers as that service's docs or source say."""

import math

import pytest
from fakes import WordEmbedder

import twofold
from twofold import InvalidInput, ModelError, Page
from twofold.models.registry import Models, as_embedder, as_writer


def vectors(body):
    rows = WordEmbedder(dimension=64).embed(body["input"]) + 0.01
    return [{"index": at, "embedding": row[: body.get("dimensions")]} for at, row in enumerate(rows.tolist())]


def openai(body):
    return 200, {"data": vectors(body)}


def gemini(body):
    first, *others = vectors(body)
    return 200, {"data": [{"embedding": first["embedding"]}, *others]}


def voyage(body):
    if body.get("encoding_format", "base64") != "base64" or "dimensions" in body:
        return 400, {"detail": "The request body is not valid."}
    return openai(body)


def vllm(body):
    if "dimensions" in body:
        return 400, {"object": "error", "message": 'Model "m" does not support matryoshka representation'}
    return openai(body)


@pytest.mark.parametrize(
    ("service", "size"), [(gemini, None), (voyage, None), (voyage, 64), (vllm, 64), (openai, 48), (gemini, 48)]
)
def test_a_knowledge_base_is_built_and_reopened_on_each_embedding_service(fake, tmp_path, pages, service, size):
    fake.answer, name = service, f"openai:m@{fake.url}" + (f"#dimensions={size}" if size else "")
    with twofold.open(tmp_path, embedder=name) as kb:
        kb.configure(language="en")
        assert kb.add(pages).embedded == 3
        assert kb.status().generation.dimension == (size or 64)
    with twofold.open(tmp_path) as kb:
        response = kb.search("invoices are sent monthly", mode="vector")
    assert (response.results[0].page, response.degraded) == ("billing", [])


def test_shorter_vectors_are_asked_for_once_the_whole_ones_prove_too_long(fake):
    fake.answer = openai
    embedder = as_embedder(f"openai:m@{fake.url}#dimensions=48")
    assert [len(embedder.embed_query(query)) for query in ("one", "two")] == [48, 48]
    assert [body.get("dimensions") for body in fake.bodies] == [None, 48, 48]


def test_a_model_that_cannot_shorten_its_vectors_says_so(fake):
    fake.answer = vllm
    with pytest.raises(ModelError, match="matryoshka"):
        as_embedder(f"openai:m@{fake.url}#dimensions=48").embed(["text"])


def said(text, reason="stop"):
    return 200, {"choices": [{"message": {"content": text}, "finish_reason": reason}]}


def openai_reasoning(body):
    if "max_tokens" in body or body.get("temperature", 1) != 1:
        return 400, {"error": {"message": "This is not supported with this model.", "code": "unsupported_parameter"}}
    return said("About zebras.")


def mistral(body):
    if "max_completion_tokens" in body:
        return 422, {"object": "error", "message": {"detail": [{"type": "extra_forbidden"}]}}
    return said("About zebras.")


def thinking(body):
    return said("", "length") if body.get("max_tokens", math.inf) < 500 else said("<think>Hm.</think>About zebras.")


@pytest.mark.parametrize("service", [openai_reasoning, mistral, thinking])
def test_each_chat_service_writes_contexts(fake, kb, pages, service):
    fake.answer = service
    kb.configure(writer=f"openai:m@{fake.url}")
    kb.add(pages)
    assert len(kb.search("zebras", mode="keyword").results) == 3


@pytest.mark.parametrize(("service", "options"), [(openai_reasoning, "temperature=0"), (thinking, "max_tokens=100")])
def test_a_writer_that_fails_on_everything_is_left_alone(fake, kb, clock, caplog, service, options):
    many = [Page(str(number), f"Note about kiwi{number}") for number in range(60)]
    fake.answer = service
    kb.configure(writer=f"openai:m@{fake.url}#{options}")
    assert kb.add(many).added == 60
    assert len(fake.bodies) <= 8
    assert "60 chunks will stay without context" in caplog.text
    fake.answer = mistral
    clock[0] += 100
    kb.add(many)
    assert len(kb.search("zebras", size=60, mode="keyword").results) == 60


def test_a_chunk_on_which_a_working_model_says_nothing_is_not_asked_about_again(fake, kb, pages):
    fake.answer = lambda body: said(None, "length") if "refunds" in str(body) else mistral(body)
    kb.configure(writer=f"openai:m@{fake.url}")
    kb.add(pages)
    assert sorted(hit.page for hit in kb.search("zebras", mode="keyword").results) == ["export", "login"]
    fake.bodies.clear()
    assert kb.add(pages).unchanged == 3
    assert not fake.bodies


def test_a_chunk_that_is_refused_costs_no_other_its_context(fake):
    fake.answer = lambda body: (400, "filtered") if "poison" in str(body) else mistral(body)
    writer = as_writer(f"openai:m@{fake.url}")
    for _ in range(5):
        with pytest.raises(ModelError, match="filtered"):
            writer.situate("Title", "poison", "poison")
    assert writer.situate("Title", "Page", "Page") == "About zebras."


def test_a_temperature_below_zero_is_refused(fake):
    with pytest.raises(InvalidInput, match="0 or more"):
        as_writer(f"openai:m@{fake.url}#temperature=-1")


def by_score(texts, field, convert):
    logits = sorted(((2.0 if "refunds" in text else -1.0, at) for at, text in enumerate(texts)), reverse=True)
    return [{"index": at, field: convert(logit)} for logit, at in logits]


def sigmoid(logit):
    return 1 / (1 + math.exp(-logit))


def tei(body):
    if "texts" not in body:
        return 422, "Failed to deserialize the JSON body into the target type: missing field `texts`"
    if not body.get("truncate") and max(map(len, body["texts"])) > 2000:
        return 413, {"error": "The input has too many tokens.", "error_type": "Validation"}
    return 200, by_score(body["texts"], "score", float if body.get("raw_scores") else sigmoid)


def cohere(body):
    if unknown := body.keys() - {"model", "query", "documents", "top_n", "max_tokens_per_doc"}:
        return 422, {"message": f"unknown field: {unknown}"}
    return 200, {"results": by_score(body["documents"], "relevance_score", sigmoid)}


@pytest.mark.parametrize(("kind", "service"), [("tei", tei), ("cohere", cohere)])
def test_each_rerank_service_gives_logits_in_the_order_of_the_passages(fake, kind, service):
    fake.answer = service
    reranker = Models(None, None).reranker(f"{kind}:m@{fake.url}", "en", "cpu")
    assert reranker.score("q", ["word " * 900, "On refunds.", "Other."], None) == pytest.approx([-1, 2, -1])
