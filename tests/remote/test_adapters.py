import math
from types import SimpleNamespace

import pytest
from fakes import WordEmbedder

import twofold
from twofold import EmbedderMismatch, InvalidInput, ModelError
from twofold.models.adapters import OwnEmbedder, OwnReranker


def embed(texts):
    return (3 * WordEmbedder().embed(texts)).tolist()


class Transformer:
    max_seq_length = 128
    tokenizer = SimpleNamespace(name_or_path="org/model", tokenize=str.split)

    def encode(self, texts):
        return embed(texts)

    def __call__(self, features):
        raise AssertionError("a forward pass takes no text")


class CrossEncoder:
    def predict(self, pairs):
        return [0.9 if "spreadsheet" in passage else 0.1 for _, passage in pairs]


@pytest.mark.parametrize("own", [embed, lambda texts: embed(texts), Transformer()])
def test_a_kb_needs_its_own_embedder_again_for_vectors_but_not_for_keywords(tmp_path, pages, own):
    with twofold.open(tmp_path, embedder=own) as kb:
        kb.configure(language="en")
        assert kb.add(pages).embedded == 3
    with twofold.open(tmp_path, embedder=own) as kb:
        assert kb.search("refunds", mode="vector").results[0].page == "billing"
    with twofold.open(tmp_path) as kb:
        response = kb.search("refunds")
    assert (response.results[0].page, response.degraded) == ("billing", ["knn"])
    assert "twofold.open(embedder=" in next(stage.detail for stage in response.stages if stage.name == "knn")
    with pytest.raises(EmbedderMismatch, match=r"kb\.reembed"):
        twofold.open(tmp_path, embedder=lambda texts: sorted(texts))


def test_an_object_lends_its_name_window_and_tokenizer():
    own = OwnEmbedder(Transformer())
    assert (own.name, own.window, own.count_tokens(["internationalisation works"])) == ("python:org/model", 126, [2])


@pytest.mark.parametrize("own", [CrossEncoder(), lambda query, texts: [5 * ("spreadsheet" in one) for one in texts]])
def test_an_own_reranker_orders_the_results(tmp_path, pages, own):
    with twofold.open(tmp_path, embedder=embed, reranker=own) as kb:
        kb.configure(language="en", rerank_alone=True, rerank_deadline_ms=0)
        kb.add(pages)
        assert kb.search("refunds", rerank="full").results[0].page == "export"


def test_an_own_reranker_gives_logits_and_stops_at_the_deadline(monkeypatch):
    monkeypatch.setattr("twofold.models.adapters.monotonic", iter(range(9)).__next__)
    assert OwnReranker(CrossEncoder()).score("q", ["spreadsheet"] * 20, 1.5) == pytest.approx([math.log(9)] * 8)


@pytest.mark.parametrize("answer", [None, [], [[math.nan]], "text"])
def test_a_wrong_answer_is_a_model_error(answer):
    with pytest.raises(ModelError):
        OwnEmbedder(lambda texts: answer).embed(["a"])
    with pytest.raises(ModelError):
        OwnReranker(lambda query, texts: answer).score("q", ["a"], None)


@pytest.mark.parametrize("role", ["embedder", "reranker"])
def test_what_is_no_model_is_refused(tmp_path, role):
    with pytest.raises(InvalidInput, match="function"):
        twofold.open(tmp_path, **{role: 7})
