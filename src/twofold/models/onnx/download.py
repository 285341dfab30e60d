"""Downloads from the hub in the background, so that a hub which has gone silent holds up no search and no exit."""

import inspect
import os
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from twofold.errors import ModelError

# A caller in a hurry gives up after this long without a byte. After a failure, the hub is left alone for as long.
_SILENCE_SECONDS = 5.0
# A first try is short, so that a copied cache serves a search even when the hub is silent.
_LISTING_SECONDS = (4.0, 20.0)
_CHUNK_BYTES = 16_384
_WAY_ON = "Check its name and your connection to huggingface.co, or download it elsewhere and give its folder."

# Downloads the files that match some patterns, and gives the model's folder.
Fetch = Callable[[list[str]], Path]


class _Download:
    def __init__(self, name: str, revision: str | None, work: Callable[[Fetch], Path], is_retry: bool) -> None:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        from huggingface_hub import HfApi, constants

        # The library reports progress once a chunk. With its 10 MB, a slow line would look like a silent one.
        constants.DOWNLOAD_CHUNK_SIZE = _CHUNK_BYTES
        self._api = HfApi()
        self._blobs = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "blobs")
        self._name, self._revision, self.is_retry = name, revision, is_retry
        self._heard_at, self._size = time.monotonic(), self._size_on_disk()
        self.result: Future[Path] = Future()
        # Python waits at exit for the pool of `snapshot_download`, so one daemon fetches file by file.
        threading.Thread(target=self._run, args=[work], name="twofold-download", daemon=True).start()

    def is_silent(self) -> bool:
        """The cache's size also shows the progress of another process, whose download this one waits for."""
        if not self.result.done() and (size := self._size_on_disk()) != self._size:
            self._size = size
            self._hear()
        return time.monotonic() - self._heard_at >= _SILENCE_SECONDS

    def _hear(self) -> None:
        self._heard_at = time.monotonic()

    def _size_on_disk(self) -> int:
        with suppress(OSError):
            return sum(path.stat().st_size for path in self._blobs.iterdir())
        return 0

    def _run(self, work: Callable[[Fetch], Path]) -> None:
        try:
            self.result.set_result(self._from_hub_or_cache(work))
        except Exception as error:
            self._hear()
            self.result.set_exception(error)

    def _from_hub_or_cache(self, work: Callable[[Fetch], Path]) -> Path:
        for seconds in _LISTING_SECONDS:
            try:
                listing = self._api.model_info(self._name, revision=self._revision, timeout=seconds)
                break
            except Exception:
                with suppress(Exception):
                    return work(self._fetch_from_cache)
                if seconds == _LISTING_SECONDS[-1]:
                    raise
        self._hear()
        names = [file.rfilename for file in listing.siblings or ()]
        folder = self._blobs.with_name("snapshots") / str(listing.sha)

        def fetch(patterns: list[str]) -> Path:
            nonlocal folder
            for name in (name for name in names if any(fnmatch(name, pattern) for pattern in patterns)):
                path = Path(self._api.hf_hub_download(self._name, name, revision=self._revision, **self._progress()))
                folder = path.parents[name.count("/")]
                self._revision = folder.name  # The other files come from the same commit.
                self._hear()
            return folder

        return work(fetch)

    def _fetch_from_cache(self, patterns: list[str]) -> Path:
        return Path(
            self._api.snapshot_download(
                self._name, revision=self._revision, allow_patterns=patterns, local_files_only=True
            )
        )

    def _progress(self) -> dict[str, Any]:
        """The hub's Xet protocol writes to the disk in bursts, but moves its progress bar all the time."""
        from huggingface_hub.utils.tqdm import tqdm

        hear = self._hear

        class Heard(tqdm):
            def update(self, n: float | None = 1) -> None:
                if n:
                    hear()
                super().update(n)

        return {"tqdm_class": Heard} if "tqdm_class" in inspect.signature(self._api.hf_hub_download).parameters else {}


_downloads: dict[Hashable, _Download] = {}
_starting = threading.Lock()


def download(name: str, revision: str | None, work: Callable[[Fetch], Path], in_a_hurry: bool) -> Path:
    """Run `work`, once for all who ask meanwhile. In a hurry, wait only for a first try, and only while it moves."""
    key = (os.getpid(), name, revision)
    with _starting:
        running = _downloads.get(key)
        has_failed = running is not None and running.result.done() and running.result.exception() is not None
        if running is None or (running.result.done() and (not has_failed or not in_a_hurry or running.is_silent())):
            running = _downloads[key] = _Download(name, revision, work, is_retry=has_failed)
    while in_a_hurry and not running.result.done():
        if running.is_retry or running.is_silent():
            raise ModelError(f"The model {name} is not downloaded yet, as the hub failed to answer. {_WAY_ON}")
        wait([running.result], _SILENCE_SECONDS / 20)
    if (error := running.result.exception()) is None:
        return running.result.result()
    cause = f"Cannot download the model {name} ({type(error).__name__}). {_WAY_ON}"
    raise ModelError(str(error) if isinstance(error, ModelError) else cause) from error
