"""A small builder of ONNX graphs, whose linear layers come in the precision asked for."""

from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from twofold.errors import ModelError

Array = NDArray[Any]
Weights = Mapping[str, Array]
Precision = Literal["int8", "int7", "float32"]
FLOAT, BOOL = TensorProto.FLOAT, TensorProto.BOOL
_FUSED = "com.microsoft"
# Without VNNI, x86 adds pairs of products in 16 bits. Weights up to 64 cannot overflow them.
_LARGEST_WEIGHT = {"int8": 127, "int7": 64}


def layer_of(weights: Weights, name: str) -> tuple[Array, Array | None]:
    return weights[f"{name}.weight"], weights.get(f"{name}.bias")


class Graph:
    """Each method adds nodes and returns the name of their output.

    A `padded` graph takes a batch with a mask. An unpadded one takes one sequence.
    """

    def __init__(self, precision: Precision, padded: bool = False) -> None:
        self.precision = precision
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._names = (f"n{number}" for number in count())
        self.mask = self.input("attention_mask", 2) if padded else ""

    def input(self, name: str, rank: int, kind: int = TensorProto.INT64) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, [None] * rank))
        return name

    def constant(self, value: Any) -> str:
        name = f"c{len(self._constants)}"
        array = np.asarray(value)
        self._constants.append(numpy_helper.from_array(array.astype(np.int64) if array.dtype == int else array, name))
        return name

    def ops(self, kind: str, inputs: tuple[Any, ...], results: int, domain: str = "", **attributes: Any) -> list[str]:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        outputs = [next(self._names) for _ in range(results)]
        self._nodes.append(helper.make_node(kind, names, outputs, domain=domain, **attributes))
        return outputs

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        return self.ops(kind, inputs, 1, **attributes)[0]

    def fused(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        return self.ops(kind, inputs, 1, _FUSED, **attributes)[0]

    def scan(self, body: Callable[..., str], rank: int, *inputs: str) -> str:
        """Run `body` on each slice of the inputs, and stack what it gives. Slices and results are of one `rank`."""
        outer, self._nodes = self._nodes, []
        slices = [next(self._names) for _ in inputs]
        names = (*slices, body(*slices))
        *takes, gives = (helper.make_tensor_value_info(name, FLOAT, [None] * rank) for name in names)
        inner, self._nodes = helper.make_graph(self._nodes, "body", takes, [gives]), outer
        return self.op("Scan", *inputs, body=inner, num_scan_inputs=len(inputs))

    def leading(self, x: str, tokens: int | None) -> str:
        """The first `tokens` of a sequence, or all of it."""
        return x if tokens is None else self.op("Slice", x, [0], [tokens], [1])

    def mean(self, x: str, first_token_only: bool) -> str:
        """Over the tokens that are not padding."""
        if first_token_only or not self.mask:
            return self.op("ReduceMean", x, [1])
        real = self.op("Unsqueeze", self.op("Cast", self.mask, to=FLOAT), [1])
        return self.op("Div", self.op("MatMul", real, x), self.op("ReduceSum", real, [2]))

    def attend(self, query: str, key: str, value: str, heads: int, bias: str = "") -> str:
        mask = self.mask and self.op("Cast", self.mask, to=TensorProto.INT32)
        return self.fused("MultiHeadAttention", query, key, value, "", mask, bias, num_heads=heads)

    def lookup(self, table: Array, ids: str) -> str:
        if self.precision == "float32":
            return self.op("Gather", table, ids)
        return self.op("Cast", self.op("Gather", table.astype(np.float16), ids), to=FLOAT)

    def norm(self, x: str, weight: Array, bias: Array | None, epsilon: float) -> str:
        return self.op("LayerNormalization", x, weight, *([] if bias is None else [bias]), epsilon=epsilon)

    def float_linear(self, x: str, weight: Array, bias: Array | None) -> str:
        """`x @ weight.T + bias` in float32."""
        product = self.op("MatMul", x, np.ascontiguousarray(weight.T))
        return product if bias is None else self.op("Add", product, bias)

    def linears(self, x: str, weight: Array, bias: Array | None, parts: int) -> list[str]:
        """A linear layer's output in equal parts. The input is quantised once, and each channel has its own scale."""
        layers = zip(np.split(weight, parts), [None] * parts if bias is None else np.split(bias, parts), strict=True)
        if self.precision == "float32":
            return [self.float_linear(x, rows, shift) for rows, shift in layers]
        x_quantised, x_scale, x_zero = self.ops("DynamicQuantizeLinear", (x,), 3)
        outputs = []
        for rows, shift in layers:
            scale = np.maximum(np.abs(rows).max(axis=1), 1e-12) / _LARGEST_WEIGHT[self.precision]
            quantised = np.ascontiguousarray(np.rint(rows.T / scale).astype(np.int8))
            optional = [] if shift is None else ["", shift]
            outputs.append(
                self.fused("MatMulIntegerToFloat", x_quantised, quantised, x_scale, scale, x_zero, *optional)
            )
        return outputs

    def linear(self, x: str, weight: Array, bias: Array | None) -> str:
        return self.linears(x, weight, bias, 1)[0]

    def linear_per_token(self, x: str, weight: Array, bias: Array | None) -> str:
        """A linear layer with a quantisation scale for each token, so that outlier tokens cost others no precision."""
        if self.precision == "float32":
            return self.float_linear(x, weight, bias)
        size = self.op("Add", self.op("ReduceMax", self.op("Abs", x), [-1]), np.float32(1e-12))
        product = self.op("Mul", self.linear(self.op("Mul", x, self.op("Reciprocal", size)), weight, None), size)
        return product if bias is None else self.op("Add", product, bias)

    def activation(self, x: str, name: str) -> str:
        match name.rpartition(".")[2].lower():
            case "gelu":
                return self.fused("Gelu", x)
            case "gelu_new" | "gelu_pytorch_tanh":
                return self.fused("FastGelu", x)
            case "silu" | "swish":
                return self.fused("QuickGelu", x, alpha=1.0)
            case "relu" | "tanh" as plain:
                return self.op(plain.title(), x)
            case "identity":
                return x
        raise ModelError(f"twofold cannot run the activation {name}. Pick another model.")

    def save(self, path: Path, output: str) -> None:
        """Weights go in a file beside the graph, which ONNX Runtime maps instead of reading."""
        result = helper.make_tensor_value_info(output, FLOAT, None)
        graph = helper.make_graph(self._nodes, "twofold", self._inputs, [result], self._constants)
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid(_FUSED, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
        onnx.save(model, path, save_as_external_data=True, location=f"{path.stem}.weights")
