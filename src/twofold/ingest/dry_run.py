"""A store that only pretends to write, and notes what would become of each page."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from twofold.records import ChunkPreview, Generation, IndexReport, Verdict
from twofold.stores.protocol import Counts, PageVersion, PageWrite, Store

_READS = ("kb", "page", "hidden_pages", "chunk_contexts", "restricted_pages", "stored_pages", "reader")


class Rehearsal:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._generation = store.generation()
        self._records: dict[str, Any] = {}
        self._digests: dict[str, str] = {}
        self._verdicts: dict[str, Verdict] = {}

    def __getattr__(self, name: str) -> Any:
        if name not in _READS:  # A write that is not rehearsed must not get through.
            raise AttributeError(name)
        return getattr(self._store, name)

    def verdicts(self, report: IndexReport) -> list[Verdict]:
        found = self._verdicts | {page: Verdict(page, "skipped", reason) for page, reason in report.skipped.items()}
        found |= {page: replace(found[page], verdict="hidden", reason=why) for page, why in report.hidden.items()}
        return [found[page] for page in sorted(found)]

    def record(self, name: str) -> Any:
        return self._records[name] if name in self._records else self._store.record(name)

    def records(self) -> dict[str, Any]:
        return self._store.records() | self._records

    def swap_record(self, name: str, expected: Any, value: Any) -> bool:
        self._records[name] = value
        return True

    def generation(self) -> Generation | None:
        """Without its writer: a rehearsal costs no model call."""
        return self._generation and replace(self._generation, writer="")

    def begin_generation(self, wanted: Generation) -> Generation:
        return replace(wanted, writer="")

    def activate(self, generation: Generation, replacing: Generation | None) -> bool:
        self._generation = generation
        return True

    def unchunked(self, *arguments: Any) -> list[Any]:
        return []

    unembedded = unchunked

    def counts(self, generation: Generation | None) -> Counts:
        return Counts(0, 0, 0, 0, "")

    def page_versions(self, prefixes: Sequence[str]) -> dict[str, PageVersion]:
        """Without their digests, so that unchanged pages are chunked and shown too."""
        versions = self._store.page_versions(prefixes)
        self._digests |= {page: version.digest for page, version in versions.items()}
        return {page: version._replace(digest="") for page, version in versions.items()}

    def put_pages(self, generation: Generation, writes: Sequence[PageWrite]) -> None:
        for stored, chunks in writes:
            page, known = stored.page, self._digests.get(stored.page.id)
            verdict = "added" if known is None else "unchanged" if known == stored.digest else "updated"
            previews = [ChunkPreview(new.chunk.sections[0].section, new.chunk.tokens, new.chunk.text) for new in chunks]
            self._verdicts[page.id] = Verdict(page.id, verdict, "", page.title, page.url, list(page.groups), previews)

    def delete_pages(self, ids: Sequence[str]) -> int:
        self._verdicts |= {page: Verdict(page, "removed") for page in ids}
        return len(ids)

    def withhold(self, ids: Sequence[str], reason: str) -> None:
        self._verdicts |= {page: Verdict(page, "hidden", reason) for page in ids}
