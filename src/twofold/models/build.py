"""Turns a model's configuration and weights into one ONNX file, pooling and head included."""

import json
import re
from pathlib import Path

import ml_dtypes  # noqa: F401  Teaches NumPy bfloat16, in which many weights are saved.
import numpy as np
from safetensors.numpy import load_file

from twofold.models import bert, modernbert
from twofold.models.files import BERT_TYPES, ModelFiles
from twofold.models.graph import Graph, Precision, Weights, layer_of


def build(files: ModelFiles, scorer: bool, precision: Precision, path: Path) -> None:
    architecture = bert if files.config["model_type"] in BERT_TYPES else modernbert
    graph, weights = Graph(precision), _read_weights(files.folder)
    if scorer:
        x = architecture.classifier(graph, files, weights)
    else:
        x = graph.op("ReduceMean", architecture.encoder(graph, files, weights, files.pooling == "cls"), [1])
        for folder in files.modules("Dense"):
            x = graph.exact_linear(x, *layer_of(_read_weights(folder), "linear"))
            x = graph.activation(x, json.loads((folder / "config.json").read_bytes())["activation_function"])
    graph.save(x, path)


def _read_weights(folder: Path) -> Weights:
    return {
        re.sub(r"^(bert|roberta|model)\.", "", name).replace(".gamma", ".weight").replace(".beta", ".bias"): (
            tensor.astype(np.float32)
        )
        for name, tensor in load_file(folder / "model.safetensors").items()
    }
