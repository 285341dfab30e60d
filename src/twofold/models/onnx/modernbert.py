"""ModernBERT: norms before each block, a gated MLP, and sliding-window (local) attention in two layers of three.

Its residual stream is held in a randomly rotated basis, as in QuaRot. That changes no result, but spreads outliers over
all channels, so what leaves a norm is near Gaussian and one fixed scale quantises it. The stream is also kept
centred, so a norm has no mean to take out.
"""

import numpy as np

from twofold.models.onnx.attention import Attention
from twofold.models.onnx.files import ModelFiles
from twofold.models.onnx.graph import Array, Graph, Weights, layer_of
from twofold.models.onnx.packing import Layout

Layer = tuple[Array, Array]
# Where quantisation clips a norm's output, and attention's, in standard deviations of a Gaussian stream.
_NORM_LIMIT = 4.7
_VALUE_LIMIT = 4.0
# GELU(x) is near SiLU(1.702 x) / 1.702, which takes under half the time. Only some models bear the difference.
_GELU_SLOPE = 1.702


def _rotation(size: int) -> Array:
    """An orthogonal matrix that leaves a row of ones as it is, and so commutes with layer normalisation."""
    one, other = np.random.default_rng(0).normal(size=(2, size, size))
    one[:, 0] = other[:, 0] = 1
    return np.asarray(np.linalg.qr(one).Q @ np.linalg.qr(other).Q.T, dtype=np.float32)


class _Builder:
    def __init__(self, graph: Graph, files: ModelFiles, weights: Weights) -> None:
        self.graph, self.config, self.weights = graph, files.config, weights
        self.width = self.config["hidden_size"]
        self.rotation = _rotation(self.width)
        self.ids = graph.input("input_ids", 2)
        self.attention = Attention(graph, files, self.ids)

    def layer(self, name: str) -> Layer:
        weight, bias = layer_of(self.weights, name)
        return weight, np.zeros(len(weight), np.float32) if bias is None else bias

    def normalised(self, x: str) -> str:
        ones = np.ones(self.width, np.float32)
        return self.graph.op("SimplifiedLayerNormalization", x, ones, epsilon=self.config["norm_eps"])

    def reading(self, norm: str, weight: Array, bias: Array) -> Layer:
        """A linear layer that reads the rotated stream, with the scale and shift of the norm before it folded in."""
        scale, shift = self.layer(norm)
        return (weight * scale) @ self.rotation, bias + weight @ shift

    def writing(self, name: str) -> Layer:
        """A linear layer that writes to the rotated stream, and leaves it centred."""
        weight, bias = self.layer(name)
        return self.rotation.T @ (weight - weight.mean(axis=0)), (bias - bias.mean()) @ self.rotation

    def embeddings(self) -> Array:
        table, (scale, shift) = self.weights["embeddings.tok_embeddings.weight"], self.layer("embeddings.norm")
        table = table - table.mean(axis=1, keepdims=True)
        table *= scale / np.sqrt(table.var(axis=1, keepdims=True) + self.config["norm_eps"])
        return np.asarray((table + shift) @ self.rotation)

    def attended(self, x: str, layer: int, layout: Layout, largest: float) -> str:
        """`largest` bounds the embeddings, which the first layer reads with no norm of its own."""
        graph, name, width = self.graph, f"layers.{layer}", self.width
        weight, bias = self.layer(f"{name}.attn.Wqkv")
        if f"{name}.attn_norm.weight" in self.weights:
            read, limit, (weight, bias) = (
                self.normalised(x),
                _NORM_LIMIT,
                self.reading(f"{name}.attn_norm", weight, bias),
            )
        else:
            read, limit, weight = x, largest, weight @ self.rotation
            x = graph.op("Sub", x, graph.op("ReduceMean", x, [-1]))
        # Channels that rotate together become neighbours, and all channels of the values get one spread.
        pairs = np.arange(2 * width).reshape(2 * self.config["num_attention_heads"], 2, -1).swapaxes(1, 2).ravel()
        spread = np.hypot(np.linalg.norm(weight[2 * width :], axis=1) * limit / _NORM_LIMIT, bias[2 * width :]) + 1e-12
        weight = np.concatenate([weight[pairs], weight[2 * width :] / spread[:, None]])
        bias = np.concatenate([bias[pairs], bias[2 * width :] / spread])
        query, key, value = graph.linears(read, weight, bias, 3, limit)
        x, mixed = self.attention(x, query, key, value, layout)
        weight, bias = self.writing(f"{name}.attn.Wo")
        return graph.op("Add", x, *graph.linears(mixed, weight * spread, bias, 1, _VALUE_LIMIT))

    def mlp(self, x: str, layer: int) -> str:
        graph, name = self.graph, f"layers.{layer}"
        weight, bias = self.reading(f"{name}.mlp_norm", *self.layer(f"{name}.mlp.Wi"))
        activation = self.config["hidden_activation"]
        if activation == "gelu" and graph.is_rough:
            factors = np.repeat(np.array([_GELU_SLOPE, 1 / _GELU_SLOPE], np.float32), len(bias) // 2)
            activation, weight, bias = "silu", weight * factors[:, None], bias * factors
        up, gate = graph.linears(self.normalised(x), weight, bias, 2, _NORM_LIMIT)
        inner = graph.op("Mul", graph.activation(up, activation), gate)
        return graph.op("Add", x, graph.linear_per_token(inner, *self.writing(f"{name}.mlp.Wo")))

    def pooled(self, first_token_only: bool) -> str:
        graph, table = self.graph, self.embeddings()
        x, largest = graph.lookup(table, self.ids), float(np.abs(table).max())
        for layer, layout in enumerate(self.attention.layouts(first_token_only)):
            x = self.mlp(self.attended(x, layer, layout, largest), layer)
        x = self.normalised(x) if first_token_only else graph.mean(self.normalised(x))
        scale, shift = self.layer("final_norm")
        return graph.float_linear(x, scale[:, None] * self.rotation, shift)


def pooled(graph: Graph, files: ModelFiles, weights: Weights, first_token_only: bool) -> str:
    return _Builder(graph, files, weights).pooled(first_token_only)


def classifier(graph: Graph, files: ModelFiles, weights: Weights) -> str:
    x = pooled(graph, files, weights, files.config.get("classifier_pooling", "cls") == "cls")
    x = graph.activation(graph.float_linear(x, *layer_of(weights, "head.dense")), files.config["classifier_activation"])
    x = graph.norm(x, *layer_of(weights, "head.norm"), files.config["norm_eps"])
    return graph.float_linear(x, *layer_of(weights, "classifier"))
