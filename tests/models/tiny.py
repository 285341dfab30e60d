"""Tiny random models, each with a plain NumPy forward pass to hold its graph to."""

import json
import math

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

WIDTH, HEADS, REACH = 16, 2, 4
VOCABULARY = {word: number for number, word in enumerate(["[CLS]", "[PAD]", "[SEP]", "[UNK]", *"abcdefgh"])}
ROBERTA = {"model_type": "roberta", "num_hidden_layers": 2, "hidden_act": "gelu", "layer_norm_eps": 1e-5}
MODERNBERT = {
    "model_type": "modernbert",
    "num_hidden_layers": 6,
    "hidden_activation": "gelu",
    "classifier_activation": "gelu",
    "norm_eps": 1e-5,
    "local_attention": 2 * REACH,
    "global_attn_every_n_layers": 3,
    "global_rope_theta": 1000.0,
    "local_rope_theta": 10.0,
}


def ids_of(*texts):
    return [0, *(VOCABULARY[word] for text in texts for word in [*text.split(), "[SEP]"])]


def gelu(x):
    return x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2


def attend(query, key, value, reach=math.inf, theta=None):
    query, key, value = (x.reshape(len(x), HEADS, -1).swapaxes(0, 1) for x in (query, key, value))
    places, size = np.arange(query.shape[1]), WIDTH // HEADS
    if theta:
        angles = np.tile(np.outer(places, theta ** -(np.arange(0, size, 2) / size)), 2)
        signs = np.repeat([-1, 1], size // 2)
        query, key = (x * np.cos(angles) + signs * np.roll(x, size // 2, -1) * np.sin(angles) for x in (query, key))
    shares = np.exp(query @ key.swapaxes(1, 2) / math.sqrt(size)) * (abs(places[:, None] - places) <= reach)
    return (shares / shares.sum(-1, keepdims=True) @ value).swapaxes(0, 1).reshape(-1, WIDTH)


class Tiny:
    """A weight is drawn when a forward pass first asks for it, and `save` writes those."""

    def __init__(self):
        self.weights, self._chance = {}, np.random.default_rng(0)

    def weight(self, name, *shape):
        return self.weights.setdefault(name, self._chance.normal(0, 0.25, shape).astype(np.float32))

    def linear(self, x, name, size=WIDTH):
        return x @ self.weight(f"{name}.weight", size, x.shape[-1]).T + self.weight(f"{name}.bias", size)

    def norm(self, x, name):
        scale = self.weights.setdefault(f"{name}.weight", self._chance.uniform(0.8, 1.2, WIDTH).astype(np.float32))
        return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * scale

    def roberta(self, ids):
        x = self.weight("embeddings.word_embeddings.weight", len(VOCABULARY), WIDTH)[ids]
        x = x + self.weight("embeddings.position_embeddings.weight", 130, WIDTH)[2 : 2 + len(ids)]
        x = self.norm(x + self.weight("embeddings.token_type_embeddings.weight", 1, WIDTH), "embeddings.LayerNorm")
        for name in ("encoder.layer.0", "encoder.layer.1"):
            mixed = attend(*(self.linear(x, f"{name}.attention.self.{part}") for part in ("query", "key", "value")))
            mixed = self.linear(mixed, f"{name}.attention.output.dense")
            x = self.norm(x + mixed, f"{name}.attention.output.LayerNorm")
            inner = gelu(self.linear(x, f"{name}.intermediate.dense", 24))
            x = self.norm(x + self.linear(inner, f"{name}.output.dense"), f"{name}.output.LayerNorm")
        return x

    def modernbert(self, ids):
        x = self.norm(self.weight("embeddings.tok_embeddings.weight", len(VOCABULARY), WIDTH)[ids], "embeddings.norm")
        for layer in range(6):
            name = f"layers.{layer}"
            parts = self.linear(self.norm(x, f"{name}.attn_norm") if layer else x, f"{name}.attn.Wqkv", 3 * WIDTH)
            mixed = attend(*np.split(parts, 3, -1), *((REACH, 10.0) if layer % 3 else (math.inf, 1000.0)))
            x = x + self.linear(mixed, f"{name}.attn.Wo")
            opened, gate = np.split(self.linear(self.norm(x, f"{name}.mlp_norm"), f"{name}.mlp.Wi", 48), 2, -1)
            x = x + self.linear(gelu(opened) * gate, f"{name}.mlp.Wo")
        return self.norm(x, "final_norm")

    def save(self, folder, config, pooling="mean", dense=None):
        shared = {"hidden_size": WIDTH, "num_attention_heads": HEADS, "pad_token_id": 1, "max_position_embeddings": 130}
        modules = {"Transformer": "", "Pooling": "1_Pooling"} | ({"Dense": "2_Dense"} if dense else {})
        files = {
            "config.json": shared | config,
            "modules.json": [{"type": f"models.{kind}", "path": path} for kind, path in modules.items()],
            "1_Pooling/config.json": {"pooling_mode": pooling},
        } | ({"2_Dense/config.json": {"activation_function": "torch.nn.modules.activation.Tanh"}} if dense else {})
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(json.dumps(content))
        save_file(self.weights, folder / "model.safetensors")
        if dense:
            save_file(dense.weights, folder / "2_Dense/model.safetensors")
        tokenizer = Tokenizer(models.WordLevel(VOCABULARY, "[UNK]"))
        tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
        tokenizer.post_processor = processors.TemplateProcessing(
            "[CLS] $A [SEP]", "[CLS] $A [SEP] $B:0 [SEP]:0", [("[CLS]", 0), ("[SEP]", 2)]
        )
        tokenizer.enable_truncation(4)  # As in many repositories. twofold must switch both off.
        tokenizer.enable_padding(length=20)
        tokenizer.save(str(folder / "tokenizer.json"))
        return str(folder)
