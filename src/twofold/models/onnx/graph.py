"""A small builder of ONNX graphs, whose linear layers come in the precision asked for."""

from collections.abc import Callable, Iterable, Mapping, Sequence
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
FLOAT, INTEGER, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL
_FUSED = "com.microsoft"
# Without VNNI, x86 adds pairs of products in 16 bits. Weights up to 64 cannot overflow them.
_LARGEST_WEIGHT = {"int8": 127, "int7": 64}
_ZERO = np.uint8(128)
_SMALL = 1024


def layer_of(weights: Weights, name: str) -> tuple[Array, Array | None]:
    return weights[f"{name}.weight"], weights.get(f"{name}.bias")


def _split(weight: Array, bias: Array | None, parts: int) -> Iterable[tuple[Array, Array | None]]:
    return zip(np.split(weight, parts), [None] * parts if bias is None else np.split(bias, parts), strict=True)


class Graph:
    """Each method adds nodes and returns the name of their output.

    A `padded` graph takes a batch with a mask. An unpadded one takes one row of tokens. A `rough` one may
    approximate its activation.
    """

    def __init__(self, precision: Precision, padded: bool = False, rough: bool = False) -> None:
        self.precision, self.is_rough = precision, rough
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._small: dict[object, str] = {}
        self._inputs: list[onnx.ValueInfoProto] = []
        self._names = (f"n{number}" for number in count())
        self.mask = self.input("attention_mask", 2) if padded else ""

    def input(self, name: str, rank: int, kind: int = INTEGER) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, [None] * rank))
        return name

    def constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.int64) if array.dtype == int else array
        name = f"c{len(self._constants)}"
        if array.size <= _SMALL:  # These recur in every layer, and each copy would slow loading.
            known = self._small.setdefault((array.dtype, array.shape, array.tobytes()), name)
            if known != name:
                return known
        self._constants.append(numpy_helper.from_array(array, name))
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

    def branch(self, condition: str, then: Callable[[], str], otherwise: Callable[[], str]) -> str:
        return self.op("If", condition, then_branch=self._body(then), else_branch=self._body(otherwise))

    def scan(self, step: Callable[..., str], *inputs: str) -> str:
        """Run `step` on each slice of the inputs, and stack what it gives."""
        slices = [next(self._names) for _ in inputs]
        return self.op("Scan", *inputs, body=self._body(step, *slices), num_scan_inputs=len(inputs))

    def _body(self, build: Callable[..., str], *inputs: str) -> onnx.GraphProto:
        outer, self._nodes = self._nodes, []
        result = helper.make_tensor_value_info(build(*inputs), FLOAT, None)
        inner, self._nodes = self._nodes, outer
        return helper.make_graph(inner, "body", list(map(helper.make_empty_tensor_value_info, inputs)), [result])

    def leading(self, x: str, tokens: int | None) -> str:
        """The first `tokens` of a sequence, or all of it."""
        return x if tokens is None else self.op("Slice", x, [0], [tokens], [1])

    def mean(self, x: str) -> str:
        """The mean of each sequence's tokens, weighted by the input that `packing.shares` makes."""
        return self.op("MatMul", self.input("shares", 3, FLOAT), x)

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
        return self._plus(self.op("MatMul", x, np.ascontiguousarray(weight.T)), bias)

    def linears(self, x: str, weight: Array, bias: Array | None, parts: int, limit: float | None = None) -> list[str]:
        """A linear layer's output in equal parts. The input is quantised once: within ±`limit`, or to its own range."""
        if self.precision == "float32":
            return [self.float_linear(x, *layer) for layer in _split(weight, bias, parts)]
        if limit:
            step = np.float32(limit / 127)
            quantised: Sequence[Any] = (self.op("QuantizeLinear", x, step, _ZERO), step, _ZERO)
        else:
            quantised = self.ops("DynamicQuantizeLinear", (x,), 3)
        return [self._product(quantised, *layer) for layer in _split(weight, bias, parts)]

    def linear(self, x: str, weight: Array, bias: Array | None) -> str:
        return self.linears(x, weight, bias, 1)[0]

    def linear_per_token(self, x: str, weight: Array, bias: Array | None) -> str:
        """A linear layer with a quantisation scale for each token, so that no token's precision depends on another."""
        if self.precision == "float32":
            return self.float_linear(x, weight, bias)
        op = self.op
        largest = op("Max", op("ReduceMax", x, [-1]), op("Neg", op("ReduceMin", x, [-1])), np.float32(1e-12))
        steps = op("Mul", largest, np.float32(1 / 127))
        flat = op("Reshape", steps, [-1])
        quantised = op("QuantizeLinear", x, flat, op("Expand", _ZERO, op("Shape", flat)), axis=1)
        return self._plus(op("Mul", self._product((quantised, np.float32(1), _ZERO), weight, None), steps), bias)

    def _plus(self, x: str, bias: Array | None) -> str:
        return x if bias is None or not bias.any() else self.op("Add", x, bias)

    def _product(self, quantised: Sequence[Any], weight: Array, bias: Array | None) -> str:
        """`quantised` is the input, its scale and its zero point. Each channel of the weights has its own scale."""
        x, x_scale, x_zero = quantised
        scale = np.maximum(np.abs(weight).max(axis=1), 1e-12) / _LARGEST_WEIGHT[self.precision]
        steps = np.ascontiguousarray(np.rint(weight.T / scale).astype(np.int8))
        optional = [] if bias is None or not bias.any() else ["", bias]
        return self.fused("MatMulIntegerToFloat", x, steps, x_scale, scale, x_zero, *optional)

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
        # Attention came with opset 23, for which the CUDA provider may lack kernels.
        opsets = [helper.make_opsetid("", 18 if self.mask else 23), helper.make_opsetid(_FUSED, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        onnx.save(model, path, save_as_external_data=True, location=f"{path.stem}.weights")
