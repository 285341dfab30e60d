import numpy as np
import pytest
from models.tiny import MODERNBERT, ROBERTA, Tiny, gelu, ids_of

from twofold.models.onnx.local import load_embedder, load_reranker

# Shorter than the sliding window's radius, longer than it, and long enough to be laid out in blocks.
TEXTS = ["a", "b c d e f g h a c e g b", " ".join("abcdefgh"[n * n % 7] for n in range(101))]
# With the two special tokens: just too long to be packed, and two whole blocks.
TEXTS += [TEXTS[2][: 2 * words] for words in (63, 94)]
SCORER = {"architectures": ["TinyForSequenceClassification"]}

pytestmark = pytest.mark.usefixtures("float32")


def pooled(rows, pooling):
    return rows[0] if pooling == "cls" else rows.mean(axis=0)


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.mark.parametrize("pooling", ["cls", "mean"])
@pytest.mark.parametrize("config", [ROBERTA, MODERNBERT], ids=lambda config: config["model_type"])
def test_a_folder_s_embedder_equals_a_plain_forward_pass(tmp_path, config, pooling):
    model = Tiny()
    expected = [pooled(getattr(model, config["model_type"])(ids_of(text)), pooling) for text in TEXTS]
    embedder = load_embedder(model.save(tmp_path / "model", config, pooling))
    np.testing.assert_allclose(embedder.embed(TEXTS), unit(expected), atol=1e-4)


@pytest.mark.parametrize("pooling", ["cls", "mean"])
def test_packed_sequences_equal_a_plain_forward_pass_of_each(tmp_path, pooling):
    model, texts = Tiny(), [TEXTS[1], "", TEXTS[2][:121], "a"]
    expected = [pooled(model.modernbert(ids_of(text)), pooling) for text in texts]
    embedder = load_embedder(model.save(tmp_path / "model", MODERNBERT, pooling))
    np.testing.assert_allclose(embedder._loaded().run_packed(list(map(embedder._encode, texts))), expected, atol=1e-3)


def test_a_dense_layer_follows_the_pooling(tmp_path):
    model, dense = Tiny(), Tiny()
    expected = [np.tanh(dense.linear(model.roberta(ids_of(text)).mean(axis=0), "linear", 5)) for text in TEXTS]
    embedder = load_embedder(model.save(tmp_path / "model", ROBERTA, dense=dense))
    assert embedder.dimension == 5
    np.testing.assert_allclose(embedder.embed(TEXTS), unit(expected), atol=1e-4)


@pytest.mark.parametrize("pooling", ["cls", "mean"])
def test_a_modernbert_reranker_equals_a_plain_forward_pass(tmp_path, pooling):
    model = Tiny()
    rows = np.array([pooled(model.modernbert(ids_of("a b", text)), pooling) for text in TEXTS])
    expected = model.linear(model.norm(gelu(model.linear(rows, "head.dense")), "head.norm"), "classifier", 1)
    reranker = load_reranker(model.save(tmp_path / "model", MODERNBERT | SCORER | {"classifier_pooling": pooling}))
    assert reranker.score("a b", TEXTS, None) == pytest.approx(expected[:, 0], abs=1e-3)


def test_a_roberta_reranker_with_two_labels_scores_by_their_difference(tmp_path):
    model = Tiny()
    rows = np.array([model.roberta(ids_of("a b", text))[0] for text in TEXTS])
    no, yes = model.linear(np.tanh(model.linear(rows, "classifier.dense")), "classifier.out_proj", 2).T
    reranker = load_reranker(model.save(tmp_path / "model", ROBERTA | SCORER))
    assert reranker.score("a b", TEXTS, None) == pytest.approx(yes - no, abs=1e-3)
    assert len(reranker.score("a " * 500, ["b " * 500], None)) == 1


def test_the_window_is_exactly_what_the_model_reads(tiny_folder):
    embedder = load_embedder(str(tiny_folder))
    full, last_differs, longer = embedder.embed(["a " * 126, "a " * 125 + "b", "a " * 126 + "b"])
    assert (embedder.window, embedder.count_tokens(["a " * 200, ""])) == (126, [200, 0])
    assert np.array_equal(full, longer)
    assert not np.array_equal(full, last_differs)
