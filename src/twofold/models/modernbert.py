"""ModernBERT: rotary positions, a gated MLP, and local attention in two layers of three."""

import numpy as np

from twofold.models.bands import band_bias
from twofold.models.files import ModelFiles
from twofold.models.graph import FLOAT, Graph, Weights, layer_of


class _Builder:
    def __init__(self, graph: Graph, files: ModelFiles, weights: Weights) -> None:
        self.graph, self.config, self.weights = graph, files.config, weights
        self.heads = self.config["num_attention_heads"]
        self.reach = self.config["local_attention"] // 2
        self.ids = graph.input("input_ids", 2)
        self.length = graph.op("Shape", self.ids, start=1)
        self.band_queries, self.band_keys = graph.input("band_queries", 2), graph.input("band_keys", 2)
        self.band_bias = graph.input("band_bias", 4, FLOAT)
        self.angles = {local: self._angles(local, files.window) for local in (True, False)}

    def _angles(self, local: bool, window: int) -> tuple[str, str]:
        stated = self.config.get("rope_parameters", {}).get("sliding_attention" if local else "full_attention", {})
        theta = stated.get("rope_theta") or (local and self.config["local_rope_theta"])
        size = self.config["hidden_size"] // self.heads
        speeds = float(theta or self.config["global_rope_theta"]) ** -(np.arange(0, size, 2) / size)
        angles = np.outer(np.arange(window), speeds)
        cos, sin = (self.graph.constant(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin))
        return cos, sin

    def is_local(self, layer: int) -> bool:
        if kinds := self.config.get("layer_types"):
            return bool(kinds[layer] == "sliding_attention")
        return bool(layer % self.config["global_attn_every_n_layers"])

    def tokens_needed(self, first_token_only: bool) -> list[int | None]:
        """How many leading tokens each layer must output. A local layer reads only a little past them."""
        needed: list[int | None] = []
        tokens = 1 if first_token_only else None
        for layer in reversed(range(self.config["num_hidden_layers"])):
            needed.insert(0, tokens)
            tokens = tokens + self.reach if tokens and self.is_local(layer) else None
        return needed

    def norm(self, x: str, name: str) -> str:
        if f"{name}.weight" not in self.weights:  # The first layer takes the embeddings' norm for its own.
            return x
        return self.graph.norm(x, *layer_of(self.weights, name), self.config["norm_eps"])

    def attention(self, x: str, layer: int, tokens: int | None) -> str:
        graph, local = self.graph, self.is_local(layer)
        query, key, value = graph.linears(x, *layer_of(self.weights, f"layers.{layer}.attn.Wqkv"), 3)
        query, key = (
            graph.fused("RotaryEmbedding", part, [0], *self.angles[local])
            for part in (graph.leading(query, tokens), key)
        )
        if not local:
            return self._attend(query, key, value)
        if tokens is None:
            return self._attend_in_bands(query, key, value)
        bias = band_bias(np.arange(tokens)[None], np.arange(tokens + self.reach)[None], self.reach)
        ends = graph.op("Concat", self.length, self.length, axis=0)
        return self._attend(query, key, value, "", "", graph.op("Slice", bias, [0, 0], ends, [2, 3]))

    def _attend(self, *inputs: str) -> str:
        return self.graph.fused("MultiHeadAttention", *inputs, num_heads=self.heads)

    def _attend_in_bands(self, query: str, key: str, value: str) -> str:
        graph = self.graph
        query, key, value = (
            graph.op("Gather", graph.op("Squeeze", part, [0]), positions)
            for part, positions in ((query, self.band_queries), (key, self.band_keys), (value, self.band_keys))
        )
        blocks = self._attend(query, key, value, "", "", self.band_bias)
        joined = graph.op("Reshape", blocks, [1, -1, self.config["hidden_size"]])
        return graph.op("Slice", joined, [0], self.length, [1])

    def mlp(self, x: str, layer: int) -> str:
        opened, gate = self.graph.linears(x, *layer_of(self.weights, f"layers.{layer}.mlp.Wi"), 2)
        inner = self.graph.op("Mul", self.graph.activation(opened, self.config["hidden_activation"]), gate)
        return self.graph.linear_by_token(inner, *layer_of(self.weights, f"layers.{layer}.mlp.Wo"))

    def encoder(self, first_token_only: bool) -> str:
        graph = self.graph
        x = self.norm(graph.lookup(self.weights["embeddings.tok_embeddings.weight"], self.ids), "embeddings.norm")
        for layer, tokens in enumerate(self.tokens_needed(first_token_only)):
            mixed = self.attention(self.norm(x, f"layers.{layer}.attn_norm"), layer, tokens)
            mixed = graph.linear(mixed, *layer_of(self.weights, f"layers.{layer}.attn.Wo"))
            x = graph.op("Add", graph.leading(x, tokens), mixed)
            x = graph.op("Add", x, self.mlp(self.norm(x, f"layers.{layer}.mlp_norm"), layer))
        return self.norm(x, "final_norm")


def encoder(graph: Graph, files: ModelFiles, weights: Weights, first_token_only: bool) -> str:
    return _Builder(graph, files, weights).encoder(first_token_only)


def classifier(graph: Graph, files: ModelFiles, weights: Weights) -> str:
    builder = _Builder(graph, files, weights)
    x = graph.op("ReduceMean", builder.encoder(files.config.get("classifier_pooling", "cls") == "cls"), [1])
    x = graph.activation(graph.exact_linear(x, *layer_of(weights, "head.dense")), files.config["classifier_activation"])
    return graph.exact_linear(builder.norm(x, "head.norm"), *layer_of(weights, "classifier"))
