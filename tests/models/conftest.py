import pytest
from models.tiny import ROBERTA, Tiny

from twofold.models.onnx import runtime


@pytest.fixture
def graphs(tmp_path, monkeypatch):
    """An empty graph cache."""
    monkeypatch.setenv("TWOFOLD_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "graphs"


@pytest.fixture
def float32(graphs, monkeypatch):
    """No quantised graph is good enough."""
    monkeypatch.setattr(runtime, "_LARGEST_ERROR", 0)


@pytest.fixture
def tiny_folder(tmp_path, graphs):
    model = Tiny()
    model.roberta([0])
    model.save(tmp_path / "tiny", ROBERTA)
    return tmp_path / "tiny"
