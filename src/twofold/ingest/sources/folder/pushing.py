"""The client's side of a push. It reads a folder as a local run does, and writes what it finds to an upload.

The server remembers the source's options and rules, and this machine remembers nothing. Its checkout may be new and in
another place, so a source is recognised by its folder's name and by some of its files.
"""

import gzip
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import IO, Any, Protocol

from twofold.errors import SourceError
from twofold.ingest.findings import Finding, SourcePage, Unchanged
from twofold.ingest.gate.states import is_worth_storing
from twofold.ingest.options import SourceOptions
from twofold.ingest.pages import checked
from twofold.ingest.push_format import FolderOptions, Manifest, Origins, PushedFolder, SourceState, line_of
from twofold.ingest.sources.folder.exclusions import fingerprint
from twofold.ingest.sources.folder.findings import FolderReader
from twofold.ingest.sources.folder.listing import Listing
from twofold.ingest.sources.folder.opening import (
    Destination,
    no_pages_error,
    open_folder,
    paths_of,
    warn_of_reading,
    warn_of_remaining_groups,
)
from twofold.ingest.sources.folder.records import Sources, change_sources
from twofold.ingest.sources.folder.source import Source
from twofold.records import IndexReport, Page, Progress
from twofold.stores.values import RestrictedPage
from twofold.text.folding import composed, storable

_SAMPLE_SIZE = 20
_ROWS = "rows:"


class Server(Protocol):
    def folders(self) -> dict[str, PushedFolder]: ...

    def state(self, source: str) -> SourceState: ...

    def origins(self, source: str, page: Page | None) -> Origins: ...


class FolderPush:
    """One attempt to push one location. To the folder's reader, it stands in for the knowledge base.

    With `sends_all`, as for a dry run, unchanged pages are sent too.
    """

    def __init__(
        self, server: Server, location: str, options: SourceOptions, sends_all: bool, progress: Progress
    ) -> None:
        self._server, self._location, self._sends_all = server, location, sends_all
        self.progress, self.report = progress, IndexReport()
        self._target = paths_of(location)[1]
        folders = server.folders()
        self.name, self._root = _source_of(self._target, options.name, {} if options.moved else folders)
        self._is_claimed = bool(options.name) or options.moved  # The user has said which source this is.
        self._options = replace(options, name=self.name)
        self._state = server.state(self.name)
        stored = self._state.folder
        known = _related_sources(self._root, {name: other for name, other in folders.items() if name != self.name})
        if stored:
            known[self.name] = asdict(stored.options) | {"root": str(self._root)}
        self._records: dict[str, Any] = dict(stored.records if stored else {})
        change_sources(self, lambda sources: sources.known.update(known))
        self._source: Source | None = None
        # Whether a failure of this push is one of a stored source. That of one part says nothing of the rest.
        self.is_attempt = False

    def write_upload(self, file: IO[bytes]) -> None:
        # The upload holds no time or file name, so that the same findings give the same bytes.
        with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as upload:
            for entry in self._entries():
                upload.write(line_of(entry))

    def warn_of_remaining_groups(self, inherited: Mapping[str, Sequence[str]]) -> None:
        """Call it after the server has applied the upload."""
        if self._source and self._options.groups == ():
            warn_of_remaining_groups(self, self._source, inherited)

    def _entries(self) -> Iterator[Finding | Manifest]:
        destination = Destination(self, {}, lambda _: self._state.digests, lambda: self, self._begin_attempt)
        opened = open_folder(destination, self._location, self._options, {})
        if isinstance(opened, Listing):
            yield self._manifest_of_empty(opened)
            return
        self._refuse_another_folder(opened.listing)
        self._source = source = opened.source
        place = source.page_id(source.target)
        digests = self._digests_below(place)
        # --public or --group may lift what a page has inherited, which the server decides.
        outdated = list(digests) if self._sends_all else self._state.inherited if opened.consent else []
        digests |= {page: "" for page in outdated if page in digests}
        reader = FolderReader(self, digests, source, self._options.prune)
        for finding in reader.findings(opened.listing):
            yield self._to_send(finding, digests) if isinstance(finding, SourcePage) else finding
        warn_of_reading(self, opened, reader)
        folder = self._folder(source, opened.listing)
        sets_audience = self._options.groups is not None
        yield Manifest(self._state.revision, place, folder, sets_audience, opened.consent, self._options.prune)

    def _begin_attempt(self, name: str) -> None:
        self.is_attempt = name == self.name and self._state.folder is not None

    def _refuse_another_folder(self, listing: Listing) -> None:
        """Many repositories have a folder named `docs`, and pushing one must not delete the pages of another."""
        stored = self._state.folder
        replaces_pages = bool(self._state.digests) and self._target == self._root
        if not stored or not replaces_pages or self._is_claimed or not _has_other_files(self._root, listing, stored):
            return
        raise SourceError(
            f"Half or more of the files that were last pushed to the source {self.name!r} are not in {self._root}, so "
            "this push would delete their pages. Nothing was changed. If you meant to delete them, push once with "
            "--moved. If this is another folder than that source, give it its own name with --name."
        )

    def _to_send(self, found: SourcePage, digests: Mapping[str, str]) -> Finding:
        if found.digest == digests.get(found.page.id):
            return Unchanged([found.page.id])
        found = replace(found, fields=checked(Page(found.page.id, "", metadata=found.fields)).metadata)
        # The server would not store a draft or a private page, so their text does not leave this machine.
        return found if is_worth_storing(found, self._state.kept) else replace(found, page=Page(found.page.id, ""))

    def _manifest_of_empty(self, listing: Listing) -> Manifest:
        source = Sources.of(self).find(self._target, self.name)
        if not (source and self._options.prune):
            has_pages = bool(source and self._digests_below(source.page_id(self._target)))
            raise no_pages_error(self._target, listing, has_pages)
        is_gone = self._target == self._root and not self._target.exists()
        folder = None if is_gone else self._state.folder
        return Manifest(self._state.revision, source.page_id(self._target), folder, prune=True)

    def _digests_below(self, place: str) -> dict[str, str]:
        return {page: digest for page, digest in self._state.digests.items() if f"{page}/".startswith(f"{place}/")}

    def _folder(self, source: Source, listing: Listing) -> PushedFolder:
        known, stored = Sources.of(self).known[self.name], self._state.folder
        options = FolderOptions(**{one.name: known[one.name] for one in fields(FolderOptions) if one.name in known})
        spread = listing.files[:: max(len(listing.files) // _SAMPLE_SIZE, 1)][:_SAMPLE_SIZE]
        sample = [storable(source.relative(path)) for path in spread]
        fingerprints = [fingerprint(path) for path in spread]
        if stored and source.target != source.root:
            sample, fingerprints = stored.sample, stored.fingerprints
        checksums = {
            name: value
            for name, value in self._records.items()
            if name.startswith(_ROWS) and os.path.lexists(source.path_of(name.removeprefix(_ROWS)))
        }
        return PushedFolder(options, _name_of(source.root), sample, checksums, fingerprints=fingerprints)

    # The rest is what the folder's reader asks of a knowledge base.

    def record(self, name: str) -> Any:
        return self._records.get(name)

    def swap_record(self, name: str, expected: Any, value: Any) -> bool:
        self._records[name] = value
        return True

    def warn(self, subject: str, warning: str) -> None:
        self.report.warn(subject, warning)

    def restricted_pages(self) -> dict[str, RestrictedPage]:
        state = self._state
        return {page: RestrictedPage(self.name, state.digests.get(page, ""), its) for page, its in state.groups.items()}

    def page_ids(self) -> set[str]:
        return set(self._server.origins(self.name, None).restricted)

    def origin_ids(self, page: Page) -> set[str]:
        return set(self._server.origins(self.name, page).matching)


def _name_of(folder: Path) -> str:
    return storable(composed(folder.name)) or "root"


def _is_checkout_of(path: Path, folder: PushedFolder) -> bool:
    """Whether it has the pushed folder's name, and at least half of its sample."""
    if _name_of(path) != folder.folder_name:
        return False
    return 2 * sum(os.path.lexists(path / file) for file in folder.sample) >= len(folder.sample)


def _has_other_files(root: Path, listing: Listing, folder: PushedFolder) -> bool:
    """Whether at least half of the pushed folder's sample is lost, and less of it is still there unchanged.

    A renamed file is not lost. A name alone is weak evidence, as unrelated folders share names such as index.md.
    """
    sampled = zip(folder.sample, folder.fingerprints, strict=False)
    missing = [mark for file, mark in sampled if not os.path.lexists(root / file)]
    if not missing:
        return False
    present = set(map(fingerprint, listing.files))
    lost = sum(mark not in present for mark in missing)
    return 2 * lost >= len(folder.sample) and lost > sum(mark in present for mark in folder.fingerprints)


def _source_of(target: Path, name: str | None, folders: Mapping[str, PushedFolder]) -> tuple[str, Path]:
    """The name and the root of the source that the target belongs to. It may be a file or a folder below that root."""
    top = target.parent if target.is_file() else target
    name = name and storable(composed(name))
    for path in (top, *top.parents):
        candidate = name or _name_of(path)
        if (folder := folders.get(candidate)) is None:
            continue
        # Only a whole source owns the folders below it, and a file that is gone may have been in any source.
        may_own = folder.options.whole or path == top or (path == target.parent and not target.exists())
        # The user has named the source, and only one folder on the way has its folder's name.
        is_named = bool(name) and _name_of(path) == folder.folder_name != _name_of(top)
        if may_own and (is_named or _is_checkout_of(path, folder)):
            return candidate, path
    return name or _name_of(top), top


def _related_sources(root: Path, others: Mapping[str, PushedFolder]) -> dict[str, dict[str, Any]]:
    """The records of the sources above and below the root that restrict or exclude files, which holds for it too."""
    strict = {name: folder for name, folder in others.items() if folder.options.groups or folder.options.exclude}
    related = {}
    for path in (*root.parents, *_folders_below(root)) if strict else ():
        for name, folder in strict.items():
            if name not in related and _is_checkout_of(path, folder):
                options = folder.options
                related[name] = {"root": str(path), "whole": True, "groups": options.groups, "exclude": options.exclude}
    return related


def _folders_below(root: Path) -> Iterator[Path]:
    for parent, names, _ in os.walk(root):
        names[:] = sorted(name for name in names if not name.startswith("."))
        yield from (Path(parent, name) for name in names)
