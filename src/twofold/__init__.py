"""Hybrid search for help centres and docs: the right passage first, or an honest "I don't know"."""

import os
from typing import TYPE_CHECKING, Any

from twofold.errors import (
    EmbedderMismatch,
    InvalidInput,
    ModelError,
    NotFound,
    SearchFailed,
    SourceError,
    StoreError,
    TwofoldError,
)
from twofold.records import ALL, Citation, Context, Hit, IndexReport, Page, Response, Stage, Status
from twofold.settings import Settings

if TYPE_CHECKING:
    from twofold.kb import KnowledgeBase
    from twofold.models import Embedder, Reranker

__all__ = [
    "ALL",
    "Citation",
    "Context",
    "EmbedderMismatch",
    "Hit",
    "IndexReport",
    "InvalidInput",
    "KnowledgeBase",
    "ModelError",
    "NotFound",
    "Page",
    "Response",
    "SearchFailed",
    "Settings",
    "SourceError",
    "Stage",
    "Status",
    "StoreError",
    "TwofoldError",
    "open",
]


def open(
    store: str | os.PathLike[str] = ".twofold",
    kb: str = "default",
    *,
    create: bool = True,
    embedder: "str | os.PathLike[str] | Embedder | None" = None,
    reranker: "str | os.PathLike[str] | Reranker | None" = None,
) -> "KnowledgeBase":
    """Open a knowledge base, and create it unless `create` is false. A model is a hub name, a folder or an object."""
    from twofold.kb import KnowledgeBase
    from twofold.models.choice import Models
    from twofold.stores import open_store

    return KnowledgeBase(open_store(store, kb, create), Models(embedder, reranker))


def __getattr__(name: str) -> Any:
    # The engine is imported on first use, which keeps `twofold --help` quick.
    if name == "KnowledgeBase":
        from twofold.kb import KnowledgeBase

        return KnowledgeBase
    raise AttributeError(f"module 'twofold' has no attribute {name!r}")
