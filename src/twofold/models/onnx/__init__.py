"""Models that run in this process, on ONNX graphs that are built from their weights."""
