"""Which models a knowledge base uses: the caller's, its own stored ones, or the defaults for its language."""

import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

from twofold.errors import EmbedderMismatch, ModelError
from twofold.models import Embedder, Reranker, Writer
from twofold.models.adapters import OWN, CrossEncoder, EmbedFunction, Encoder, OwnEmbedder, OwnReranker, RerankFunction
from twofold.models.options import without_options
from twofold.models.remote.address import Role, is_remote, parse
from twofold.records import Generation
from twofold.settings import Settings

if TYPE_CHECKING:
    from twofold.models.remote.chat import ChatModel

Named = str | os.PathLike[str]
AnyEmbedder = Named | Embedder | Encoder | EmbedFunction
AnyReranker = Named | Reranker | CrossEncoder | RerankFunction
ENGLISH_EMBEDDER = "ibm-granite/granite-embedding-small-english-r2"
MULTILINGUAL_EMBEDDER = "ibm-granite/granite-embedding-97m-multilingual-r2"
ENGLISH_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
Model = TypeVar("Model", bound=Embedder | Reranker)


def default_embedder(language: str) -> str:
    return ENGLISH_EMBEDDER if language == "en" else MULTILINGUAL_EMBEDDER


def check_name(name: str, role: Role) -> str:
    """Call it before a name is stored or shown: it refuses a remote one that is malformed or holds credentials."""
    if is_remote(name) or (name and role == "chat"):
        parse(name, role)
    return name


def as_embedder(
    embedder: str | Embedder, revision: str | None = None, dimension: int | None = None, fail_fast: bool = False
) -> Embedder:
    """`revision` and `dimension` are those of vectors that are already stored."""
    if not isinstance(embedder, str):
        return embedder
    if embedder.startswith(OWN):
        raise ModelError(
            f"This knowledge base was embedded with your own {embedder.removeprefix(OWN)}. Pass that to "
            "`twofold.open(embedder=…)`, or switch with `twofold reembed --embedder NAME`."
        )
    if is_remote(embedder):
        from twofold.models.remote import loading

        return loading.load_embedder(embedder, dimension) if dimension else loading.new_embedder(embedder)
    from twofold.models.onnx.local import load_embedder

    return load_embedder(embedder, revision, fail_fast)


def check_settings(settings: Settings) -> None:
    """Refuse settings that name a model wrongly, or a device that this machine lacks."""
    check_name(settings.reranker, "reranker")
    check_name(settings.writer, "writer")
    check_name(settings.chat, "chat")
    check_device(settings.device)


def check_device(device: str) -> None:
    if device != "cpu":
        from twofold.models.onnx.gpu import require_gpu

        require_gpu()


def on_device(model: Model, device: str) -> Model:
    """A remote model, or a caller's own, is returned as it is."""
    if device == "cpu":
        return model
    from twofold.models.onnx.gpu import on_gpu

    return cast(Model, on_gpu(model))


def as_writer(writer: str) -> Writer:
    from twofold.models.remote.loading import load_writer

    return load_writer(writer)


def as_chat(chat: str) -> "ChatModel":
    from twofold.models.remote.loading import load_chat

    return load_chat(chat)


class Models:
    def __init__(self, embedder: AnyEmbedder | None, reranker: AnyReranker | None) -> None:
        self.given_embedder = None if embedder is None else _given_embedder(embedder)
        self.given_reranker = None if reranker is None else _given_reranker(reranker)

    def embedder_of(self, generation: Generation) -> Embedder:
        """The model that made the generation's vectors, run as it was then. A stalled hub is not waited for."""
        return _as_stored(self._embedder_of(generation, fail_fast=True), generation)

    def _embedder_of(self, generation: Generation, fail_fast: bool) -> Embedder:
        """Load the generation's embedder, and raise if it is not the model that made the stored vectors."""
        self.refuse_another(generation)
        name = self.given_embedder or generation.embedder
        embedder = as_embedder(name, generation.revision, generation.dimension, fail_fast)
        if _as_stored(embedder, generation).revision != generation.revision:
            raise _mismatch(generation, f"another revision of {embedder.name}", embedder.name)
        return embedder

    def is_missing(self, generation: Generation) -> bool:
        """Whether its embedder is out of reach for now, as when it is not cached and the hub stalls."""
        try:
            self.embedder_of(generation)
        except ModelError as error:
            return not isinstance(error, EmbedderMismatch)
        return False

    def refuse_another(self, generation: Generation) -> None:
        """Raise if the caller gave another embedder than the generation's. Nothing is downloaded."""
        if (given := self.given_embedder) is None:
            return
        name = given if isinstance(given, str) else given.name
        # A folder may have moved, so its weights are compared, and not its path.
        place, is_same = without_options(name), name == generation.embedder
        if isinstance(given, str) and not is_remote(given) and Path(place).expanduser().is_dir():
            is_same = name.removeprefix(place) == generation.embedder.removeprefix(without_options(generation.embedder))
            is_same &= _as_stored(as_embedder(given), generation).revision == generation.revision
        if not is_same:
            raise _mismatch(generation, name, name)

    def next_embedder(self, current: Generation | None, language: str) -> Embedder:
        """For a new generation. A default follows the language, and a model that was chosen stays."""
        if current is None:
            return as_embedder(self.given_embedder or default_embedder(language))
        was_default = self.given_embedder is None and current.embedder == default_embedder(current.language)
        if was_default and default_embedder(language) != current.embedder:
            return as_embedder(default_embedder(language))
        return self._embedder_of(current, fail_fast=False)

    def token_counter(self, generation: Generation | None) -> Callable[[str], int]:
        """The embedder's count. Without one, a count that errs high, so that a budget still holds."""
        try:
            embedder = generation and self.embedder_of(generation)
        except ModelError:
            embedder = None
        return lambda text: embedder.count_tokens([text])[0] if embedder else len(text.encode()) // 2

    def reranker(self, configured: str, language: str, device: str) -> Reranker | None:
        """None if no reranker was chosen and the language is not English, which is all that the default reads."""
        chosen = self.given_reranker or configured or (ENGLISH_RERANKER if language == "en" else None)
        if not isinstance(chosen, str):
            return chosen
        if is_remote(chosen):
            from twofold.models.remote import loading

            return loading.load_reranker(chosen)
        from twofold.models.onnx.local import load_reranker

        return on_device(load_reranker(chosen), device)


def _as_stored(embedder: Embedder, generation: Generation) -> Embedder:
    """Only a local model can be run in more than one way."""
    if as_stored := getattr(embedder, "as_stored", None):
        return cast(Embedder, as_stored(generation.embedder, generation.revision))
    return embedder


def _given_embedder(given: AnyEmbedder) -> str | Embedder:
    if isinstance(given, str | os.PathLike):
        return check_name(os.fspath(given), "embedder")
    if hasattr(given, "embed_query") and hasattr(given, "count_tokens"):
        return cast(Embedder, given)
    return OwnEmbedder(cast(Encoder, given))


def _given_reranker(given: AnyReranker) -> str | Reranker:
    if isinstance(given, str | os.PathLike):
        return check_name(os.fspath(given), "reranker")
    if hasattr(given, "score") and hasattr(given, "name"):
        return cast(Reranker, given)
    return OwnReranker(cast(CrossEncoder, given))


def _mismatch(generation: Generation, other: str, name: str) -> EmbedderMismatch:
    switch = "kb.reembed(embedder)" if name.startswith(OWN) else f"twofold reembed --embedder {shlex.quote(name)}"
    return EmbedderMismatch(
        f"This knowledge base was embedded with {generation.embedder}, not {other}. "
        f"Leave the embedder out, or switch with `{switch}`."
    )
