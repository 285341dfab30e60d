"""A model for Triton's Python backend, of 1,024 dimensions. Texts are close when they share words."""

import re
import zlib

import numpy as np
import triton_python_backend_utils as triton


class TritonPythonModel:
    def execute(self, requests):
        return [self.answer(request) for request in requests]

    def answer(self, request):
        texts = triton.get_input_tensor_by_name(request, "TEXT").as_numpy().ravel()
        vectors = np.full((len(texts), 1024), 0.001, dtype=np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for word in re.findall(r"\w+", text.decode().lower()):
                vector[zlib.crc32(word.encode()) % 1024] = 1
        return triton.InferenceResponse([triton.Tensor("VECTOR", vectors)])
