from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

import twofold
from twofold import ModelError, Page
from twofold.models.registry import Models, as_chat, as_embedder, as_writer

PROSE = "Set `max_wal_size = 4GB` in postgresql.conf (v16.2), or see ERR-4021 and 9f86d081884c7d65. Größe, 数据库."


def test_llama_server_gives_the_vectors_of_the_local_model(llama_embedder):
    texts = ["Reset your password from the sign-in screen.", "Invoices are sent monthly."]
    remote = as_embedder(f"openai:minilm@{llama_embedder.url}/v1").embed(texts)
    local = as_embedder("sentence-transformers/all-MiniLM-L6-v2").embed(texts)
    assert (remote * local).sum(axis=1) == pytest.approx([1, 1], abs=0.02)


def test_a_kb_reopens_from_the_stored_name_and_finds_other_words(llama_embedder, tmp_path, pages):
    name = f"openai:minilm@{llama_embedder.url}/v1#window=256&query_timeout=30"
    with twofold.open(tmp_path, embedder=name) as kb:
        kb.configure(language="en", leg_timeout_ms=0)
        assert kb.add([*pages, Page("long", PROSE * 8)]).failed == 0
    with twofold.open(tmp_path) as kb:
        assert (kb.status().generation.embedder, kb.status().generation.dimension) == (name, 384)
        assert kb.search("I want my money back", mode="vector").results[0].page == "billing"
        assert kb.search("refund " * 900).degraded == []


def test_the_estimate_is_no_lower_than_the_count_of_llama_server(llama_embedder, pages):
    texts = [PROSE, "Не удаётся войти", *(page.text for page in pages)]
    estimates = as_embedder(f"openai:minilm@{llama_embedder.url}/v1").count_tokens(texts)
    with httpx.Client(base_url=llama_embedder.url, trust_env=False) as client:
        counts = [len(client.post("/tokenize", json={"content": text}).json()["tokens"]) for text in texts]
    assert all(count <= estimate <= 2 * count for count, estimate in zip(counts, estimates, strict=True))


def test_an_input_too_long_for_llama_server_costs_only_itself(llama_embedder, tmp_path, pages, waits):
    with twofold.open(tmp_path, embedder=f"openai:minilm@{llama_embedder.url}/v1#window=4000") as kb:
        kb.configure(language="en", chunk_tokens=4000)
        report = kb.add([*pages, Page("long", "word " * 900)])
    assert (report.embedded, report.failed) == (3, 1)


def test_llama_server_reranks_in_the_order_of_the_passages(llama_reranker):
    reranker = Models(None, f"cohere:ms-marco@{llama_reranker.url}/v1#scores=logits&batch=2").reranker("", "en", "cpu")
    passages = ["Reset your password here.", "Invoices are monthly.", "Bananas are yellow."]
    scores = reranker.score("how do I reset my password", passages, None)
    assert len(set(scores)) == 3
    assert reranker.score("how do I reset my password", passages[::-1], 60) == pytest.approx(scores[::-1], abs=0.01)
    as_tei = Models(None, f"tei:ms-marco@{llama_reranker.url}").reranker("", "en", "cpu")
    assert as_tei.score("how do I reset my password", passages, None) == pytest.approx(scores, abs=0.01)


def test_llama_server_writes_a_context_and_refuses_what_it_cannot_hold(llama_writer, pages):
    writer = as_writer(f"openai:smollm@{llama_writer.url}/v1#temperature=0&max_tokens=100")
    context = writer.situate("Billing", pages[1].text, "refunds take five days.")
    assert any(word in context.lower() for word in ("billing", "refund", "invoice"))
    with pytest.raises(ModelError, match="context"):
        writer.situate("Numbers", "1 2 3 " * 900, "1 2 3")


def test_llama_server_streams_a_reply_and_refuses_what_it_cannot_hold(llama_writer):
    chat = as_chat(f"openai:smollm@{llama_writer.url}/v1#temperature=0&max_tokens=12")
    assert len(list(chat.stream([{"role": "user", "content": "Name three fruits."}], is_reply=bool))) > 1
    with pytest.raises(ModelError, match="context"):
        list(chat.stream([{"role": "user", "content": "1 2 3 " * 900}], is_reply=bool))


def test_llama_server_writes_the_questions_of_pages(llama_writer, kb, pages):
    kb.configure(chat=f"openai:smollm@{llama_writer.url}/v1#temperature=0&max_tokens=80", write_questions=True)
    report = kb.add(pages)
    assert report.questions_written == len(kb.questions()) > 0
    assert {question.page for question in kb.questions()} | set(report.warnings) == {page.id for page in pages}
    assert kb.add(pages).questions_written == 0


def test_triton_embeds_1024_dimensions_in_batches_that_it_accepts(triton):
    embedder = as_embedder(f"triton:words@{triton.url}#query_timeout=30")
    vectors = embedder.embed([f"größe{number}" for number in range(10)])
    assert vectors.shape == (10, 1024)
    assert vectors @ embedder.embed_query("größe7") == pytest.approx([0] * 7 + [1, 0, 0], abs=0.01)


def test_triton_names_what_it_does_not_have(triton):
    with pytest.raises(ModelError, match="unknown model"):
        as_embedder(f"triton:other@{triton.url}").embed(["text"])
    with pytest.raises(ModelError, match="one of VECTOR"):
        as_embedder(f"triton:words@{triton.url}#output=POOLED").embed(["text"])


@pytest.mark.parametrize(("harm", "heal"), [("kill", "start"), ("hang", "resume")])
@pytest.mark.parametrize(("fixture", "form"), [("llama_embedder", "openai:m@{}/v1"), ("triton", "triton:words@{}")])
def test_searches_outlive_the_embedder_and_recover(request, tmp_path, pages, clock, fixture, form, harm, heal):
    server = request.getfixturevalue(fixture)
    with twofold.open(tmp_path, embedder=form.format(server.url)) as kb, ThreadPoolExecutor(4) as pool:
        kb.configure(language="en", leg_timeout_ms=0)
        kb.add(pages)
        during = [pool.submit(kb.search, "refunds") for _ in range(12)]
        getattr(server, harm)()
        try:
            after = list(pool.map(kb.search, ["refunds"] * 12))
            with twofold.open(tmp_path) as reopened:
                after.append(reopened.search("refunds"))
        finally:
            getattr(server, heal)()
        assert {search.result().results[0].page for search in during} == {"billing"}
        assert {(one.results[0].page, *one.degraded) for one in after} == {("billing", "knn")}
        assert "left alone" in next(stage.detail for stage in after[-1].stages if stage.name == "knn")
        clock[0] += 31
        recovered = kb.search("refunds")
        assert (recovered.degraded, recovered.results[0].match_via) == ([], ["bm25", "knn"])
