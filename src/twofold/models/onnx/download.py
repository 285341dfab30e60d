"""Downloads from the hub in the background, so that a stalled hub holds up no search and no exit."""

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

# A `fail_fast` caller gives up after this long without a byte. After a failure, the hub is left alone for as long.
_STALL_SECONDS = 5.0
# A first try is short, so that a copied cache serves a search even when the hub stalls.
_LISTING_SECONDS = (4.0, 20.0)
_CHUNK_BYTES = 16_384
_ADVICE = "Check its name and your connection to huggingface.co, or download it elsewhere and give its folder."

# Downloads the files that match some patterns, and gives the model's folder.
Fetch = Callable[[list[str]], Path]


class _Download:
    def __init__(self, name: str, revision: str | None, work: Callable[[Fetch], Path], is_retry: bool) -> None:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        from huggingface_hub import HfApi, constants

        # The library reports progress once a chunk. With its 10 MB, a slow line would look like a stalled one.
        constants.DOWNLOAD_CHUNK_SIZE = _CHUNK_BYTES
        self._api = HfApi()
        self._blobs = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "blobs")
        self._name, self._revision, self.is_retry = name, revision, is_retry
        self._progressed_at, self._size = time.monotonic(), self._size_on_disk()
        self.result: Future[Path] = Future()
        # Python waits at exit for the pool of `snapshot_download`, so one daemon fetches file by file.
        threading.Thread(target=self._run, args=[work], name="twofold-download", daemon=True).start()

    def is_stalled(self) -> bool:
        """The cache's size also shows the progress of another process, whose download this one waits for."""
        if not self.result.done() and (size := self._size_on_disk()) != self._size:
            self._size = size
            self._note_progress()
        return time.monotonic() - self._progressed_at >= _STALL_SECONDS

    def _note_progress(self) -> None:
        self._progressed_at = time.monotonic()

    def _size_on_disk(self) -> int:
        with suppress(OSError):
            return sum(path.stat().st_size for path in self._blobs.iterdir())
        return 0

    def _run(self, work: Callable[[Fetch], Path]) -> None:
        try:
            self.result.set_result(self._from_hub_or_cache(work))
        except Exception as error:
            self._note_progress()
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
        self._note_progress()
        names = [file.rfilename for file in listing.siblings or ()]
        folder = self._blobs.with_name("snapshots") / str(listing.sha)

        def fetch(patterns: list[str]) -> Path:
            nonlocal folder
            for name in (name for name in names if any(fnmatch(name, pattern) for pattern in patterns)):
                path = Path(self._api.hf_hub_download(self._name, name, revision=self._revision, **self._progress()))
                folder = path.parents[name.count("/")]
                self._revision = folder.name  # The other files come from the same commit.
                self._note_progress()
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

        note_progress = self._note_progress

        class Watched(tqdm):
            def update(self, n: float | None = 1) -> None:
                if n:
                    note_progress()
                super().update(n)

        return (
            {"tqdm_class": Watched} if "tqdm_class" in inspect.signature(self._api.hf_hub_download).parameters else {}
        )


_downloads: dict[Hashable, _Download] = {}
_starting = threading.Lock()


def download(name: str, revision: str | None, work: Callable[[Fetch], Path], fail_fast: bool) -> Path:
    """Run `work` once for all concurrent callers. `fail_fast` waits for no stalled download, and for no retry."""
    key = (os.getpid(), name, revision)
    with _starting:
        running = _downloads.get(key)
        has_failed = running is not None and running.result.done() and running.result.exception() is not None
        if running is None or (running.result.done() and (not has_failed or not fail_fast or running.is_stalled())):
            running = _downloads[key] = _Download(name, revision, work, is_retry=has_failed)
    while fail_fast and not running.result.done():
        if running.is_retry or running.is_stalled():
            raise ModelError(f"The model {name} is not downloaded yet, as the hub failed to answer. {_ADVICE}")
        wait([running.result], _STALL_SECONDS / 20)
    if (error := running.result.exception()) is None:
        return running.result.result()
    cause = f"Cannot download the model {name} ({type(error).__name__}). {_ADVICE}"
    raise ModelError(str(error) if isinstance(error, ModelError) else cause) from error
