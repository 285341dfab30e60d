"""Embedders and cross-encoders that run in this process, from a hub name or a folder."""

import os
import shlex
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from functools import cache, cached_property
from itertools import takewhile
from typing import TYPE_CHECKING

import numpy as np
from tokenizers import Encoding, Tokenizer, normalizers

from twofold.cores import model_threads
from twofold.errors import ModelError
from twofold.models.batching import Batcher
from twofold.models.onnx import samples
from twofold.models.onnx.counting import TokenCounter
from twofold.models.onnx.files import ModelFiles, locate
from twofold.models.onnx.packing import SHORT
from twofold.models.onnx.recipe import Recipe, implied_recipe, revision_of, stated_recipe
from twofold.models.options import options_of, without_options
from twofold.records import Vector

if TYPE_CHECKING:
    from twofold.models.onnx.runtime import Session

# Embedding takes most of the time of a long query, and tokens beyond this limit do not improve its ranking.
_QUERY_TOKENS = 256
# Beyond this many queries, a larger batch saves nothing more and keeps the first waiting.
_QUERIES_A_BATCH = 16
_RERANK_QUERY_TOKENS = 64


@cache
def _pool(process: int, is_reranker: bool) -> ThreadPoolExecutor:
    """A forked process inherits no threads, and a rerank must not queue behind a batch of embeddings."""
    return ThreadPoolExecutor(model_threads(), thread_name_prefix="twofold-model")


class _LocalModel:
    def __init__(self, files: ModelFiles, is_reranker: bool, lower_case: bool = False) -> None:
        self.files, self._is_reranker, self._lower_case = files, is_reranker, lower_case
        self.name, self.revision = files.name, files.revision
        self._loading = threading.Lock()
        self._session: Session | None = None

    @property
    def _workers(self) -> ThreadPoolExecutor:
        return _pool(os.getpid(), self._is_reranker)

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        try:
            tokenizer = Tokenizer.from_file(str(self.files.folder / "tokenizer.json"))
        except Exception as error:
            raise self._damaged(error) from error
        if self._lower_case:
            tokenizer.normalizer = normalizers.Sequence(
                [normalizers.Lowercase(), *filter(None, [tokenizer.normalizer])]
            )
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    def _damaged(self, error: Exception) -> ModelError:
        return ModelError(f"Cannot load the model in {self.files.folder} ({error!r}). Download it again.")

    def _tokens(self, text: str, limit: int) -> Encoding:
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        encoding.truncate(limit)
        return encoding

    def _samples(self) -> list[Encoding]:
        raise NotImplementedError

    def _loaded(self) -> "Session":
        with self._loading:
            if self._session is None:
                from twofold.models.onnx.runtime import open_session

                try:
                    self._session = open_session(self.files, self._is_reranker, self._samples())
                except ModelError:
                    raise
                except Exception as error:
                    raise self._damaged(error) from error
            return self._session

    def load(self) -> None:
        self._loaded()


class LocalEmbedder(_LocalModel):
    def __init__(self, files: ModelFiles, options: str = "", recipe: Recipe | None = None, revision: str = "") -> None:
        """`options` is the end of its name, from the `#`."""
        self.options, self.recipe = options, recipe or stated_recipe(files, options_of(options))
        super().__init__(replace(files, pooling=self.recipe.pooling), False, self.recipe.lower_case)
        self.name += options
        self.revision = revision or revision_of(files, self.name, self.recipe)
        self._batcher, self.as_stored = cache(self._new_batcher), cache(self._as_stored)

    def _as_stored(self, name: str, revision: str) -> "LocalEmbedder":
        """These weights, run in the way that made the vectors which are stored under `name` and `revision`."""
        for recipe in (self.recipe, implied_recipe(self.files, name)):
            if revision_of(self.files, name, recipe) == revision:
                is_same = (recipe, revision) == (self.recipe, self.revision)
                return self if is_same else LocalEmbedder(self.files, self.options, recipe, revision)
        return self

    def _loaded(self) -> "Session":
        if not self.recipe.pooling:
            example = shlex.quote(f"{self.name}{'&' if self.options else '#'}pooling=mean")
            raise ModelError(
                f"{self.files.name} does not state its pooling. Find it in the model card, and add the option pooling "
                f"(mean or cls) to the name: `--embedder {example}`, with `twofold reembed` if it is in use."
            )
        return super()._loaded()

    @cached_property
    def _max_tokens(self) -> int:
        return self.files.window - int(self._tokenizer.num_special_tokens_to_add(False))

    @cached_property
    def window(self) -> int:
        return self._max_tokens - self.count_tokens([self.recipe.passage_prompt])[0]

    @cached_property
    def dimension(self) -> int:
        return len(self.embed_query(samples.QUERY))

    @cached_property
    def _token_counter(self) -> TokenCounter:
        return TokenCounter(self._tokenizer)

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return list(map(self._token_counter.count, texts))

    def embed(self, passages: Sequence[str]) -> Vector:
        session, prompt = self._loaded(), self.recipe.passage_prompt
        skipped = self._unpooled(prompt)
        rows = self._workers.map(lambda text: session.run(self._encode(prompt + text), None, skipped), passages)
        return np.array([row / np.linalg.norm(row) for row in rows])

    def embed_query(self, query: str) -> Vector:
        session, encoding = self._loaded(), self._encode(self.recipe.query_prompt + query, _QUERY_TOKENS)
        if session.packs and len(encoding) <= SHORT:
            vector = self._batcher(os.getpid())(encoding)
        else:
            vector = session.run(encoding, None, self._unpooled(self.recipe.query_prompt))
        return vector / np.float32(np.linalg.norm(vector))

    def _new_batcher(self, process: int) -> Batcher[Encoding, Vector]:
        """A short query's time goes on reading the weights, which a batch does once. A fork needs its own."""
        skipped = self._unpooled(self.recipe.query_prompt)
        return Batcher(
            lambda batch: list(self._loaded().run_packed(batch, None, skipped)), model_threads(), _QUERIES_A_BATCH
        )

    def _unpooled(self, prompt: str) -> int:
        """How many tokens the mean leaves out: none, or the prompt's and the special ones before it."""
        if self.recipe.pools_prompt or not prompt:
            return 0
        is_special = self._encode(prompt).special_tokens_mask
        return len(is_special) - int(is_special[-1])

    def _encode(self, text: str, limit: int | None = None) -> Encoding:
        return self._tokenizer.post_process(self._tokens(text, min(limit or self._max_tokens, self._max_tokens)))

    def _samples(self) -> list[Encoding]:
        return [self._encode(sample) for sample in samples.PASSAGES]


class LocalReranker(_LocalModel):
    def __init__(self, files: ModelFiles) -> None:
        super().__init__(files, is_reranker=True)
        if not any(name.endswith("ForSequenceClassification") for name in files.config.get("architectures", [])):
            raise ModelError(f"{files.name} is not a cross-encoder. Pick a model made for reranking.")

    def score(self, query: str, passages: Sequence[str], seconds: float | None) -> list[float]:
        from twofold.models.onnx.runtime import onnxruntime

        session, options = self._loaded(), onnxruntime.RunOptions()
        runs = [
            self._workers.submit(lambda text: session.run(self._encode(query, text), options), passage)
            for passage in passages
        ]
        done = wait(runs, seconds).done
        for run in runs:
            run.cancel()
        options.terminate = True
        return [relevance(run.result()) for run in takewhile(done.__contains__, runs)]

    def _encode(self, query: str, passage: str) -> Encoding:
        first = self._tokens(query, _RERANK_QUERY_TOKENS)
        room = self.files.window - len(first) - self._tokenizer.num_special_tokens_to_add(True)
        return self._tokenizer.post_process(first, self._tokens(passage, room))

    def _samples(self) -> list[Encoding]:
        return [self._encode(samples.QUERY, sample) for sample in samples.PASSAGES]


def relevance(logits: Vector) -> float:
    """With two labels, the relevance logit is their difference."""
    return float(logits[-1] - logits[0] if len(logits) > 1 else logits[0])


_embedder = cache(LocalEmbedder)  # One for each set of files, however they were named.


@cache
def load_embedder(name: str, revision: str | None = None, fail_fast: bool = False) -> LocalEmbedder:
    place = without_options(name)
    options_of(name)  # A mistyped option is reported before anything is downloaded.
    return _embedder(locate(place, revision and revision.partition("+")[0], fail_fast), name[len(place) :])


@cache
def load_reranker(name: str) -> LocalReranker:
    return LocalReranker(locate(name, fail_fast=True))
