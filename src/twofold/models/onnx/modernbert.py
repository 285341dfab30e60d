"""ModernBERT: rotary positions, a gated MLP, and sliding-window (local) attention in two layers of three."""

from functools import cached_property

import numpy as np

from twofold.models.onnx.files import ModelFiles
from twofold.models.onnx.graph import BOOL, Graph, Weights, layer_of


class _Builder:
    def __init__(self, graph: Graph, files: ModelFiles, weights: Weights) -> None:
        self.graph, self.config, self.weights = graph, files.config, weights
        self.heads = self.config["num_attention_heads"]
        self.radius = self.config["local_attention"] // 2
        self.ids = graph.input("input_ids", 2)
        self.length = graph.op("Shape", self.ids, start=1)
        self.angles = {local: self._angles(local, files.window) for local in (True, False)}

    def _angles(self, local: bool, window: int) -> tuple[str, str]:
        stated = self.config.get("rope_parameters", {}).get("sliding_attention" if local else "full_attention", {})
        theta = stated.get("rope_theta") or (local and self.config["local_rope_theta"])
        size = self.config["hidden_size"] // self.heads
        frequencies = float(theta or self.config["global_rope_theta"]) ** -(np.arange(0, size, 2) / size)
        angles = np.outer(np.arange(window), frequencies)
        cos, sin = (self.graph.constant(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin))
        return cos, sin

    def mask_bias(self, masked: str) -> str:
        # A larger penalty makes denormal weights, which are slow on Intel. What -50 lets through is below int8's error.
        penalty = np.float32(-1e9 if self.graph.precision == "float32" else -50)
        return self.graph.op("Where", masked, penalty, np.float32(0))

    @cached_property
    def window_inputs(self) -> tuple[str, str, str, str]:
        """The inputs that `sliding_window.window_inputs` gives."""
        take = self.graph.input
        bias = self.mask_bias(take("band_hidden", 3, BOOL))
        return take("band_padding", 1), take("band_shape", 1), take("band_keys", 2), bias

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
            tokens = tokens + self.radius if tokens and self.is_local(layer) and not self.graph.mask else None
        return needed

    def norm(self, x: str, name: str) -> str:
        if f"{name}.weight" not in self.weights:  # The first layer has none, as the embeddings were just normalised.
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
            return graph.attend(query, key, value, self.heads)
        if tokens is None and not graph.mask:
            return self._sliding_window_attention(query, key, value)
        return graph.attend(query, key, value, self.heads, self._local_bias(query, key))

    def _local_bias(self, query: str, key: str) -> str:
        op = self.graph.op
        rows, columns = (op("Range", 0, op("Gather", op("Shape", part), 1), 1) for part in (query, key))
        distance = op("Abs", op("Sub", op("Reshape", rows, [1, 1, -1, 1]), columns))
        return self.mask_bias(op("Greater", distance, self.radius))

    def _sliding_window_attention(self, *parts: str) -> str:
        graph, size = self.graph, self.config["hidden_size"] // self.heads
        padding, shape, key_blocks, bias = self.window_inputs

        def some_heads(query: str, key: str, value: str) -> str:
            key, value = (
                graph.op("Reshape", graph.op("Gather", part, key_blocks, axis=1), [0, 0, -1, size])
                for part in (key, value)
            )
            scores = graph.fused("FusedMatMul", query, key, transB=1, alpha=size**-0.5)
            return graph.op("MatMul", graph.op("Softmax", graph.op("Add", scores, bias)), value)

        folded = (graph.op("Reshape", graph.op("Pad", part, padding), shape) for part in parts)
        blocks = graph.scan(some_heads, 4, *(graph.op("Transpose", part, perm=[2, 3, 0, 1, 4]) for part in folded))
        blocks = graph.op("Transpose", blocks, perm=[2, 3, 0, 1, 4])
        return graph.op("Slice", graph.op("Reshape", blocks, [1, -1, self.heads * size]), [0], self.length, [1])

    def mlp(self, x: str, layer: int) -> str:
        up, gate = self.graph.linears(x, *layer_of(self.weights, f"layers.{layer}.mlp.Wi"), 2)
        inner = self.graph.op("Mul", self.graph.activation(up, self.config["hidden_activation"]), gate)
        return self.graph.linear_per_token(inner, *layer_of(self.weights, f"layers.{layer}.mlp.Wo"))

    def encoder(self, first_token_only: bool) -> str:
        graph = self.graph
        x = self.norm(graph.lookup(self.weights["embeddings.tok_embeddings.weight"], self.ids), "embeddings.norm")
        for layer, tokens in enumerate(self.tokens_needed(first_token_only)):
            attended = self.attention(self.norm(x, f"layers.{layer}.attn_norm"), layer, tokens)
            attended = graph.linear(attended, *layer_of(self.weights, f"layers.{layer}.attn.Wo"))
            x = graph.op("Add", graph.leading(x, tokens), attended)
            x = graph.op("Add", x, self.mlp(self.norm(x, f"layers.{layer}.mlp_norm"), layer))
        return self.norm(x, "final_norm")


def encoder(graph: Graph, files: ModelFiles, weights: Weights, first_token_only: bool) -> str:
    return _Builder(graph, files, weights).encoder(first_token_only)


def classifier(graph: Graph, files: ModelFiles, weights: Weights) -> str:
    builder = _Builder(graph, files, weights)
    first_token_only = files.config.get("classifier_pooling", "cls") == "cls"
    x = graph.mean(builder.encoder(first_token_only), first_token_only)
    x = graph.activation(graph.float_linear(x, *layer_of(weights, "head.dense")), files.config["classifier_activation"])
    return graph.float_linear(builder.norm(x, "head.norm"), *layer_of(weights, "classifier"))
