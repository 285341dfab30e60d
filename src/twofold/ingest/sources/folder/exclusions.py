"""What keeps a file out by its path: an exclude pattern, a .gitignore, or a site generator's config."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from twofold.ingest.pages import digest_of
from twofold.ingest.sources.folder.generators.states import is_excluded_by_config
from twofold.ingest.sources.folder.source import ANY_NAME, Source
from twofold.text.folding import composed, storable

# It has a slash, so that a fingerprint is never taken for a file's name.
_FINGERPRINT = "content/"
NAMES_KEPT = 20
_BYTES_HASHED = 1 << 16
# A hash this short tells files apart, and is of little use for guessing what an excluded file says.
_DIGITS_KEPT = 8


def fingerprint(file: Path) -> str:
    """A short hash of the file's size and start, by which it is recognised under another name.

    An empty or unreadable file has none.
    """
    with suppress(OSError):
        if file.is_file() and (size := file.stat().st_size):
            with file.open("rb") as opened:
                return _FINGERPRINT + digest_of(str(size), opened.read(_BYTES_HASHED))[:_DIGITS_KEPT]
    return ""


def name_by_content(file: Path) -> str:
    """A file name that is made of the file's fingerprint and its suffix, if it has a fingerprint."""
    return (mark := fingerprint(file)) and mark.removeprefix(_FINGERPRINT) + file.suffix


def is_of_file(marks: Sequence[str]) -> bool:
    return any(mark.startswith(_FINGERPRINT) for mark in marks)


class Exclusions:
    """Its tests also work for a path that does not exist."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._covers = cache(self._is_excluded)
        self._ignored_in = cache(self._find_ignored)

    def is_in_config(self, file: Path) -> bool:
        """Whether the site's config excludes the file. Such a file is read, and stored as unpublished."""
        generators = self._source.generators
        has_config = generators.site_of(file).is_configured
        return has_config and is_excluded_by_config(generators.publication_of(file, {}).standing)

    def marks(self, excluded_files: Iterable[Path]) -> dict[str, list[str]]:
        """What to recognise each excluded place by after a rename, by its relative path.

        For a single file that is its fingerprint, and for a folder a name for each of some of its files.
        """
        marks: dict[str, list[str]] = {}
        for file in sorted(excluded_files):
            if place := self._named_place(file):
                known = marks.setdefault(storable(composed(self._source.relative(place))), [])
                if len(known) < NAMES_KEPT and (mark := fingerprint(file) if place == file else self._name_of(file)):
                    known.append(mark)
        return marks

    def still_covers(self, place: Path, marks: Sequence[str]) -> bool:
        """Whether the place with these marks would be excluded if it came back."""
        if is_of_file(marks):
            return self._covers(place)
        # A pattern such as `archive/*/` covers only the folders within it.
        return any(self._covers(folder / name) for folder in (place, place / ANY_NAME) for name in marks)

    def _name_of(self, file: Path) -> str:
        """A .gitignore or a site's config also names builds and packages, whose file names any new folder may share."""
        return storable(file.name) if self._source.excludes(file) else name_by_content(file)

    def _named_place(self, file: Path) -> Path | None:
        """The file itself, or the nearest folder above it, whose renaming would end the file's exclusion.

        There is none if only the suffix counts, as with `*.pdf`.
        """
        place, renamed = file, Path(ANY_NAME + file.suffix)
        while place != self._source.root:
            if not self._covers(place.parent / renamed):
                return place
            place, renamed = place.parent, ANY_NAME / renamed
        return None

    def _is_excluded(self, file: Path) -> bool:
        if self._source.excludes(file):
            return True
        ignored = self._ignored_in(file.parent)
        return ignored is None or ignored.covers(file) or self.is_in_config(file)

    def _find_ignored(self, folder: Path) -> "Ignored | None":
        """The rules that hold in the folder, or None if git ignores the whole of it."""
        source = self._source
        if source.generators.build_of(source.root):
            return Ignored()
        outer = Ignored.above(folder) if folder == source.root else self._ignored_in(folder.parent)
        if outer is None or outer.covers(folder, is_folder=True):
            return None
        try:
            return outer.entering(folder)
        except OSError:
            return outer


@dataclass(frozen=True)
class Ignored:
    """The .gitignore files that apply in a folder, outermost first."""

    rules: tuple[tuple[Path, GitIgnoreSpec], ...] = ()

    @classmethod
    def above(cls, top: Path) -> "Ignored":
        """The rules from the repository's root down. A folder that was asked for by name is read, even if ignored."""
        root = next((folder for folder in (top, *top.parents) if (folder / ".git").exists()), top)
        ignored = cls()
        for folder in reversed(top.parents):
            if folder.is_relative_to(root):
                ignored = ignored.entering(folder)
        return cls(tuple(rule for rule in ignored.rules if not cls((rule,)).covers(top, is_folder=True)))

    def entering(self, folder: Path) -> "Ignored":
        try:
            lines = (folder / ".gitignore").read_text(encoding="utf-8-sig", errors="replace").splitlines()
        except (FileNotFoundError, IsADirectoryError):
            return self
        spec = GitIgnoreSpec.from_lines([])
        for line in lines:
            with suppress(ValueError):  # git passes over a pattern that it cannot read.
                spec += GitIgnoreSpec.from_lines([composed(line)])
        return Ignored((*self.rules, (folder, spec)))

    def covers(self, path: Path, is_folder: bool = False) -> bool:
        for folder, spec in reversed(self.rules):
            verdict = spec.check_file(composed(path.relative_to(folder).as_posix()) + "/" * is_folder).include
            if verdict is not None:
                return verdict
        return False
