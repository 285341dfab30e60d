"""What twofold asks of a model. `onnx/` runs models in this process, and `remote/` calls servers."""

from collections.abc import Sequence
from typing import Protocol

from twofold.records import Vector


class Embedder(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def revision(self) -> str:
        """Changes whenever the same text would get another vector."""

    @property
    def dimension(self) -> int: ...

    @property
    def window(self) -> int:
        """The most tokens of a passage that the model reads, after its own prompt and special tokens."""

    def load(self) -> None:
        """Get ready to run, so that no deadline pays for it."""

    def count_tokens(self, texts: Sequence[str]) -> list[int]: ...

    def embed(self, passages: Sequence[str]) -> Vector:
        """A row of unit length for each passage."""

    def embed_query(self, query: str) -> Vector: ...


class Reranker(Protocol):
    @property
    def name(self) -> str: ...

    def load(self) -> None:
        """Get ready to run, so that no deadline pays for it."""

    def score(self, query: str, passages: Sequence[str], seconds: float | None) -> list[float]:
        """Logits for as many of the leading passages as fit in `seconds`."""


class Writer(Protocol):
    @property
    def name(self) -> str: ...

    def situate(self, title: str, page: str, chunk: str) -> str:
        """A sentence or two of context for a chunk. It may be called from several threads at once."""
