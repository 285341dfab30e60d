"""ModernBERT's attention: rotary positions, and a sliding window in the local layers."""

from functools import cache

import numpy as np

from twofold.models.onnx.files import ModelFiles
from twofold.models.onnx.graph import BOOL, FLOAT, Graph
from twofold.models.onnx.packing import Layout

# Queries in a block of local attention. With more, its keys, values and scores outgrow a core's cache.
_BLOCK = 48


class Attention:
    """Call it for each layer in turn. It follows the positions of the tokens that are left."""

    def __init__(self, graph: Graph, files: ModelFiles, ids: str) -> None:
        self._graph, self._config, self._window = graph, files.config, files.window
        self._heads, self._radius = self._config["num_attention_heads"], self._config["local_attention"] // 2
        self._size = self._config["hidden_size"] // self._heads
        self._waves, self._angles = cache(self._new_waves), cache(self._new_angles)
        self._blocks = cache(self._new_blocks)
        # A larger penalty makes denormal weights, which are slow on Intel. What -50 lets through is below int8's error.
        self._penalty = np.float32(-1e9 if graph.precision == "float32" else -50)
        if graph.mask:
            self._positions = graph.op("Range", 0, graph.op("Gather", graph.op("Shape", ids), 1), 1)
        else:
            self._positions = graph.input("positions", 1)
            self._is_long = graph.input("is_long", 0, BOOL)

    def layouts(self, first_token_only: bool) -> list[Layout]:
        """Towards the end, a local layer reads only a little past the tokens that it must give."""
        graph, count = self._graph, self._config["num_hidden_layers"]
        kinds = self._config.get("layer_types") or [
            "sliding_attention" if layer % self._config["global_attn_every_n_layers"] else "" for layer in range(count)
        ]
        margins = [self._radius if kind == "sliding_attention" else 0 for kind in kinds]
        most = [int(first_token_only)]
        for layer in reversed(range(count)):
            most.insert(0, most[0] + self._radius if most[0] and margins[layer] and layer and not graph.mask else 0)
        return list(map(Layout, margins, most, most[1:]))

    def __call__(self, x: str, query: str, key: str, value: str, layout: Layout) -> tuple[str, str]:
        """The rows of `x` that are kept, and their attention. Channels that rotate together must be neighbours."""
        graph, angles = self._graph, self._angles(self._positions, bool(layout.margin))
        query, key = (graph.fused("RotaryEmbedding", part, [0], *angles, interleaved=1) for part in (query, key))
        if graph.mask:
            return self._padded(x, query, key, value, layout)
        blocks, rows = self._blocks(layout), ""
        if layout.kept != layout.read:
            rows = graph.input(layout.name("kept"), 1)
            x, self._positions = graph.op("Gather", x, rows, axis=1), graph.op("Gather", self._positions, rows)

        def long() -> str:
            queries = graph.op("Gather", query, rows, axis=1) if rows else query
            if layout.margin:
                return self._sliding(queries, key, value, min(layout.kept or _BLOCK, _BLOCK))
            return graph.attend(queries, key, value, self._heads)

        def short() -> str:
            named = ((query, "queries"), (key, "keys"), (value, "keys"))
            parts = [graph.op("GatherND", part, blocks[name]) for part, name in named]
            return graph.op("GatherND", self._masked(*parts, blocks["bias"]), blocks["results"])

        return x, graph.branch(self._is_long, long, short)

    def _sliding(self, query: str, key: str, value: str, size: int) -> str:
        """Local attention over one sequence, `size` queries at a time. Each block reads only the keys in its reach."""
        graph, op, radius, width = self._graph, self._graph.op, self._radius, self._heads * self._size
        reach = size + 2 * radius
        band = self._penalty * (abs(np.arange(size)[:, None] + radius - np.arange(reach)) > radius)
        kept, read = (op("Shape", part, start=1, end=2) for part in (query, key))
        padded = op("Pad", query, op("Concat", [0], op("Mod", op("Neg", kept), size), axis=0), "", [1])
        origins = op("Sub", op("Unsqueeze", op("Range", 0, op("Squeeze", kept), size), [1]), radius)
        starts, ends = op("Max", origins, 0), op("Min", op("Add", origins, reach), read)

        def block(queries: str, start: str, end: str, *columns: str) -> str:
            keys, values = (op("Slice", part, start, end, [1]) for part in (key, value))
            # Shape inference takes Attention's unknown width for 0, which Scan would hold it to.
            return op("Reshape", self._masked(queries, keys, values, op("Slice", band, *columns, [1])), [size, width])

        columns = (op("Sub", edges, origins) for edges in (starts, ends))
        attended = graph.scan(block, op("Reshape", padded, [-1, 1, size, width]), starts, ends, *columns)
        return op("Slice", op("Reshape", attended, [1, -1, width]), [0], kept, [1])

    def _masked(self, *inputs: str) -> str:
        return self._graph.op("Attention", *inputs, q_num_heads=self._heads, kv_num_heads=self._heads)

    def _padded(self, x: str, query: str, key: str, value: str, layout: Layout) -> tuple[str, str]:
        graph, bias = self._graph, ""
        x, query = (graph.leading(part, layout.kept or None) for part in (x, query))
        if layout.margin:
            columns = graph.op("Reshape", self._positions, [1, -1])
            bias = self._bias(self._are_far(graph.leading(columns, layout.kept or None), columns, self._radius))
        return x, graph.attend(query, key, value, self._heads, bias)

    def _new_waves(self, local: bool) -> list[str]:
        config = self._config
        stated = config.get("rope_parameters", {}).get("sliding_attention" if local else "full_attention", {})
        theta = stated.get("rope_theta") or (local and config["local_rope_theta"]) or config["global_rope_theta"]
        angles = np.outer(np.arange(self._window), float(theta) ** -(np.arange(0, self._size, 2) / self._size))
        return [self._graph.constant(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin)]

    def _new_angles(self, positions: str, local: bool) -> list[str]:
        """For all heads at once, which is twice as fast as rotating each."""
        op = self._graph.op
        return [op("Tile", op("Gather", wave, positions), [1, self._heads]) for wave in self._waves(local)]

    def _new_blocks(self, layout: Layout) -> dict[str, str]:
        """The inputs that `packing.packed_inputs` gives, and the bias that masks keys."""
        graph, op = self._graph, self._graph.op
        blocks = {part: graph.input(layout.name(part), 3) for part in ("queries", "keys", "results")}
        positions = op("Reshape", self._positions, [1, -1])
        rows, columns = (op("GatherND", positions, blocks[part]) for part in ("queries", "keys"))
        are_far = self._are_far(rows, columns, self._radius if layout.margin else self._window)
        return blocks | {"bias": self._bias(op("Or", are_far, graph.input(layout.name("padding"), 4, BOOL)))}

    def _are_far(self, rows: str, columns: str, radius: int) -> str:
        op = self._graph.op
        return op(
            "Greater", op("Abs", op("Sub", op("Unsqueeze", rows, [1, 3]), op("Unsqueeze", columns, [1, 2]))), radius
        )

    def _bias(self, masked: str) -> str:
        return self._graph.op("Mul", self._graph.op("Cast", masked, to=FLOAT), self._penalty)
