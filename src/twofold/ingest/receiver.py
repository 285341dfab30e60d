"""The server's side of a push, for one pusher. docs/repository.md has the steps."""

from collections.abc import Collection
from tempfile import TemporaryFile

from twofold.ingest.dry_run import DryRun
from twofold.ingest.push_format import Origins, Outcome, PushedFolder, SourceState
from twofold.ingest.sources.pushed.rights import Rights
from twofold.ingest.sources.pushed.state import check_name, origins_of, source_state, usable_folders
from twofold.ingest.sources.pushed.sync import Push, one_push_at_a_time
from twofold.ingest.sources.pushed.uploads import Upload
from twofold.ingest.writer import Writer
from twofold.records import Page, Progress
from twofold.stores.protocol import Records
from twofold.text.folding import storable


class Receiver:
    """`groups` are the pusher's, and None stands for all. It may push a source only if it has all of its groups."""

    def __init__(self, writer: Writer, records: Records, groups: Collection[str] | None) -> None:
        self._writer, self._records, self._rights = writer, records, Rights(groups)

    def folders(self) -> dict[str, PushedFolder]:
        return usable_folders(self._writer.indexer(), self._rights)

    def state(self, source: str) -> SourceState:
        return source_state(self._writer.indexer(), source, self._rights)

    def origins(self, source: str, page: Page | None) -> Origins:
        return origins_of(self._writer.indexer(), source, page, self._rights)

    def add_part(self, source: str, upload: str, offset: int, data: bytes) -> int:
        """Returns the number of the upload's bytes that have arrived."""
        check_name(self._writer.indexer(), source)
        return Upload(self._records, source, upload).add(offset, data)

    def note_failure(self, source: str, error: str) -> bool:
        """A push has failed on the client, and its source counts as failed. Returns whether there is such a source."""
        indexer = self._writer.indexer()
        folder = source_state(indexer, source, self._rights).folder
        if folder is None or folder.is_removed:
            return False
        with indexer.attempts:
            indexer.attempts.begin(source)
            indexer.attempts.fail(source, storable(error))
        return True

    def apply(
        self,
        source: str,
        upload: str,
        *,
        dry_run: bool,
        embed: bool,
        wait: bool,
        wait_for_questions: bool,
        progress: Progress,
    ) -> Outcome:
        """Sync the source with a whole upload, and drop that. The options are those of `KnowledgeBase.index`."""
        writer = self._writer
        check_name(writer.indexer(), source)
        indexer = writer.dry_indexer(progress) if dry_run else writer.indexer(progress)
        parts = Upload(self._records, source, upload)
        with indexer.attempts:
            with TemporaryFile() as file, one_push_at_a_time(self._records, source, indexer):
                try:
                    parts.copy_to(file)
                finally:
                    parts.drop()
                push = Push(indexer, source, file, self._rights)
                indexer.follow_settings()
                with writer.intake(indexer) as intake:
                    push.apply(intake)
            # The next push need not wait for this one's vectors.
            if isinstance(indexer, DryRun):
                return push.outcome(writer.finish_dry_run(indexer))
            return push.outcome(writer.finish(indexer, wait, embed, wait_for_questions))
