"""Chunks and analyses pages for one generation."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from twofold.ingest.chunking import context
from twofold.ingest.chunking.chunker import Chunker, Cut
from twofold.ingest.chunking.outline import outline, title_of
from twofold.ingest.junk import junk_reason
from twofold.ingest.pages import digest_of
from twofold.models import Embedder
from twofold.models.registry import as_writer
from twofold.records import Chunk, Generation
from twofold.stores.protocol import ChunkContext, NewChunk, PageWrite, StoredPage, Unembedded
from twofold.text.analysis import analyser_for


class Preparer:
    def __init__(self, generation: Generation, embedder: Embedder, known: context.Known) -> None:
        self._known, self._generation, self._count = known, generation, embedder.count_tokens
        self._chunker = Chunker(embedder.count_tokens, generation.chunk_tokens)
        self._analyser = analyser_for(generation.language)

    def prepare(self, batch: Sequence[StoredPage]) -> list[PageWrite]:
        pages = [self._cut(stored) for stored in batch]
        sentences = self._sentences(pages) if self._generation.writer else {}
        return [PageWrite(stored, [self._chunk(stored, cut, sentences) for cut in cuts]) for stored, cuts in pages]

    def lacks_context(self, write: PageWrite) -> bool:
        return bool(self._generation.writer and not write.stored.junk) and not all(new.context for new in write.chunks)

    def _cut(self, stored: StoredPage) -> tuple[StoredPage, list[Cut]]:
        page = stored.page
        sections = outline(page.text if page.text.strip() else page.title)
        file_name = re.sub(r"[-_]+", " ", PurePosixPath(page.id).stem) if stored.source else ""
        title = page.title or title_of(sections) or file_name
        cuts = [cut for cut in self._chunker.chunks(title, sections) if cut.body]
        junk = stored.junk or (junk_reason(title, cuts[0].body) if len(cuts) == 1 else "")
        return replace(stored, page=replace(page, title=title), junk=junk), cuts

    def _sentences(self, pages: list[tuple[StoredPage, list[Cut]]]) -> dict[str, str]:
        askings = [
            context.Asking(self._basis(stored, cut), stored.page.title, stored.page.text, cut.text)
            for stored, cuts in pages
            for cut in cuts
            if not stored.junk
        ]
        return context.situate(askings, as_writer(self._generation.writer), self._known, self._count)

    def _basis(self, stored: StoredPage, cut: Cut) -> str:
        """A sentence may tell of the whole page, so pages with other groups never share one."""
        return digest_of(self._generation.writer, cut.embedded, *stored.page.groups)

    def _chunk(self, stored: StoredPage, cut: Cut, sentences: dict[str, str]) -> NewChunk:
        terms = self._analyser.terms(stored.page.title, cut.section, cut.headings, cut.body)
        embedded, situation = cut.embedded, None
        if sentences and (basis := self._basis(stored, cut)) in sentences:
            situation = ChunkContext(basis, sentences[basis])
            embedded = f"{situation.text}\n{embedded}".lstrip()
            # Not among the forms: a code that a model made up must never be pinned.
            terms = terms._replace(text=terms.text + "".join(f"{t} " for t in self._analyser.phrase(situation.text)))
        fingerprint = int(digest_of(" ".join(cut.text.split()))[:15], 16)
        model = self._generation.embedder, self._generation.revision, str(self._generation.dimension)
        to_embed = Unembedded(digest_of(*model, embedded), embedded)
        return NewChunk(Chunk(cut.text, cut.places, cut.tokens, terms), fingerprint, to_embed, situation)
