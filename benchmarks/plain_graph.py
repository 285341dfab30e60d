"""The baseline of the embedder's tuning: ModernBERT as a plain int8 graph.

Its weights are int8 by channel, through DynamicQuantizeMatMul, and only the first token passes the last layer.
Attention and rotary positions are standard operators, and local attention is a mask over the whole length.
"""

import numpy as np

from twofold.models.onnx.build import read_weights
from twofold.models.onnx.graph import Graph


def build_plain(files, path):
    graph, config, weights = Graph("float32"), files.config, read_weights(files.folder)
    op, heads, width = graph.op, config["num_attention_heads"], config["hidden_size"]
    size = width // heads

    def linear(x, name):
        rows = weights[f"{name}.weight"]
        scale = np.abs(rows).max(axis=1) / 127
        steps = np.ascontiguousarray(np.rint(rows.T / scale).astype(np.int8))
        return graph.fused("DynamicQuantizeMatMul", x, steps, scale)

    def split(x, parts):
        return graph.ops("Split", (x,), parts, axis=-1, num_outputs=parts)

    def norm(x, name):
        weight = weights.get(f"{name}.weight")
        return x if weight is None else graph.norm(x, weight, None, config["norm_eps"])

    def waves(theta):
        angles = np.tile(np.outer(np.arange(files.window), float(theta) ** -(np.arange(0, size, 2) / size)), 2)
        return [op("Slice", wave(angles).astype(np.float32), [0], length, [0]) for wave in (np.cos, np.sin)]

    def rotate(x, cos, sin):
        first, second = split(x, 2)
        return op("Add", op("Mul", x, cos), op("Mul", op("Concat", op("Neg", second), first, axis=-1), sin))

    ids = graph.input("input_ids", 2)
    length = op("Shape", ids, start=1)
    positions = op("Slice", np.arange(files.window), [0], length, [0])
    distance = op("Abs", op("Sub", op("Unsqueeze", positions, [1]), positions))
    mask = op("Where", op("Greater", distance, config["local_attention"] // 2), np.float32(-1e9), np.float32(0))
    angles = {True: waves(config["local_rope_theta"]), False: waves(config["global_rope_theta"])}

    x = norm(graph.lookup(weights["embeddings.tok_embeddings.weight"], ids), "embeddings.norm")
    for layer in range(config["num_hidden_layers"]):
        name, local = f"layers.{layer}", bool(layer % config["global_attn_every_n_layers"])
        parts = split(linear(norm(x, f"{name}.attn_norm"), f"{name}.attn.Wqkv"), 3)
        query, key, value = (op("Transpose", op("Reshape", one, [-1, heads, size]), perm=[1, 0, 2]) for one in parts)
        query, key, bias = rotate(query, *angles[local]), rotate(key, *angles[local]), mask
        if layer == config["num_hidden_layers"] - 1:
            x, query, bias = graph.leading(x, 1), graph.leading(query, 1), op("Slice", mask, [0], [1], [0])
        scores = op("Mul", op("MatMul", query, op("Transpose", key, perm=[0, 2, 1])), np.float32(size**-0.5))
        mixed = op("MatMul", op("Softmax", op("Add", scores, bias) if local else scores), value)
        mixed = op("Reshape", op("Transpose", mixed, perm=[1, 0, 2]), [1, -1, width])
        x = op("Add", x, linear(mixed, f"{name}.attn.Wo"))
        opened, gate = split(linear(norm(x, f"{name}.mlp_norm"), f"{name}.mlp.Wi"), 2)
        x = op("Add", x, linear(op("Mul", graph.fused("Gelu", opened), gate), f"{name}.mlp.Wo"))
    graph.save(path, op("ReduceMean", norm(x, "final_norm"), [1]))
