"""Hugo's tree of content: what a page takes from the sections above it, and a resource from its bundle.

A section is a folder with an `_index.md`. Its `cascade` holds fields for itself and for the pages below it.
A leaf bundle is a folder with an `index.md`. Its other files are resources of that one page.
"""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from twofold.errors import InvalidInput
from twofold.ingest.readers.front_matter import read_front_matter
from twofold.ingest.sources.folder.generators.config import lower_keys, mappings, text, texts
from twofold.ingest.sources.folder.generators.patterns import matches
from twofold.ingest.sources.folder.generators.states import in_doubt, may_restrict
from twofold.records import LISTED, Standing
from twofold.text.decoding import decode

_INDEX_FILE = re.compile(r"_?index(?:\.[\w-]+)?\.(?:md|markdown|mdown|mdx|html?|rst)", re.I)
_CASCADE_KEY = re.compile(r"""^[\s\["'{]{0,20}cascade["' \t]*+[:=.\]]""", re.I | re.M)
_TARGET_KEYS = ("target", "_target")


class Mount(NamedTuple):
    """A folder on disk, and its place in the tree of content."""

    folder: Path
    target: PurePosixPath = PurePosixPath()
    language: str = ""
    settings: Mapping[str, Any] = {}


class Place(NamedTuple):
    """What the `target` of a cascade can select a page by."""

    path: str
    kind: str
    language: str


class IndexFile:
    """The page of a section or of a leaf bundle. `name` is its path in the tree. It is read when first needed."""

    def __init__(self, path: Path, name: PurePosixPath, language: str) -> None:
        self.path, self.name, self.language = path, str(name), language
        # At the top, index.md is the home page too.
        self.is_section = name.name.startswith("_") or not name.parent.parts

    @property
    def fields(self) -> dict[str, Any]:
        return self._parsed[0]

    @property
    def doubt(self) -> Standing:
        """The standing of the files that depend on this one: withheld if it may restrict them but cannot be read."""
        fault = self._parsed[1]
        return in_doubt(self.name, fault) if fault else LISTED

    @cached_property
    def _parsed(self) -> tuple[dict[str, Any], str]:
        try:
            content = decode(self.path.read_bytes()) if self.path.is_file() else ""
        except (OSError, InvalidInput) as error:
            # Many folders that have nothing to do with Hugo have an index.md at the top.
            cause = error.strerror if isinstance(error, OSError) else error
            return {}, "" if self.name.startswith("index.") else str(cause)
        # A page about Hugo may show a cascade in a block of code.
        head = content.partition("```")[0]
        fields, fault = _front_matter(content, head)
        has_cascade = bool(_CASCADE_KEY.search(head))
        cascade = fields.get("cascade")
        if (
            has_cascade
            and not fault
            and not isinstance(cascade, dict | list)
            and (cascade or not fields or "groups" in fields)
        ):
            fault = "its cascade is not a map or a list in its front matter"
        # A section's own fields do not reach its pages, but those of a leaf bundle reach its resources.
        matters = has_cascade or not self.is_section
        return fields, fault if matters and may_restrict(head) else ""


class Cascade(NamedTuple):
    """The value of a `cascade` key, the file that has it, and its language, which is empty for all."""

    blocks: Any
    origin: str
    language: str = ""


class ContentTree:
    """Folders are given by their path in the tree. Each is listed once, and each index file is read once."""

    def __init__(self, mounts: list[Mount], language_of: Callable[[Path, Mount], str]) -> None:
        self._mounts, self._language_of = mounts, language_of
        self._index_files = cache(self._list_index_files)
        self.sections = cache(self._find_sections)
        self.bundle = cache(self._find_bundle)

    def _find_sections(self, folder: PurePosixPath) -> list[IndexFile]:
        """The pages of the sections that hold the folder, in every language, nearest first."""
        files = (file for above in (folder, *folder.parents) for file in self._index_files(above))
        return [file for file in files if file.is_section]

    def _find_bundle(self, folder: PurePosixPath) -> list[IndexFile]:
        """The page of the outermost leaf bundle that holds the folder, in each of its languages."""
        for above in reversed((folder, *folder.parents)[:-1]):
            files = self._index_files(above)
            if files and not any(file.is_section for file in files):
                return files
        return []

    def _list_index_files(self, folder: PurePosixPath) -> list[IndexFile]:
        files = []
        for mount in self._mounts:
            if not folder.is_relative_to(mount.target):
                continue
            on_disk = mount.folder / folder.relative_to(mount.target)
            with suppress(OSError):
                for name in sorted(filter(_INDEX_FILE.fullmatch, os.listdir(on_disk))):  # noqa: PTH208
                    path = on_disk / name
                    if not path.is_dir():
                        files.append(IndexFile(path, folder / name, self._language_of(path, mount)))
        return files


def cascaded(cascades: list[Cascade], place: Place) -> tuple[dict[str, Any], dict[str, str]]:
    """The fields for a page, and the file that each comes from. The first cascade that sets a field wins.

    Hugo keeps a cascade within its language. Groups also reach the other languages, unless those have their own,
    because the translation of a restricted section is as private as the original.
    """
    fields: dict[str, Any] = {}
    origins: dict[str, str] = {}
    own = [cascade for cascade in cascades if cascade.language in ("", place.language)]
    for cascade in own:
        for key, value in _fields_for(cascade, place):
            if key not in fields:
                fields[key], origins[key] = value, cascade.origin
    for cascade in cascades:
        for key, value in _fields_for(cascade, place):
            if key == "groups" and key not in fields:
                fields[key], origins[key] = value, cascade.origin
    return fields, origins


def flattened(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Hugo's keys have no case, those under `params` count as the page's own, and `_build` is the old `build`."""
    lowered = lower_keys(fields)
    flat = lower_keys(lowered.pop("params", None)) | lowered
    return {"build" if key == "_build" else key: value for key, value in flat.items()}


def _fields_for(cascade: Cascade, place: Place) -> Iterator[tuple[str, Any]]:
    for block in map(flattened, mappings(cascade.blocks)):
        target = lower_keys(block.get("target", block.get("_target")))
        if _selects(target, place):
            yield from ((key, value) for key, value in block.items() if key not in _TARGET_KEYS)
            # In TOML, a line that is typed below [cascade.target] falls within it.
            if "groups" in target:
                yield "target", {"groups": target["groups"]}


def _selects(target: Mapping[str, Any], place: Place) -> bool:
    for key, value in (("path", place.path), ("kind", place.kind), ("environment", "production")):
        if (glob := text(target.get(key)).lower()) and not matches(glob, value):
            return False
    matrix = lower_keys(lower_keys(target.get("sites")).get("matrix"))
    languages = [glob.lower() for glob in texts(matrix.get("languages", target.get("lang")))]
    return is_selected(languages, lambda glob: matches(glob, place.language))


def is_selected(globs: list[str], is_match: Callable[[str], bool]) -> bool:
    """Hugo's lists of globs: one that starts with `! ` rejects, and the first that matches decides."""
    for glob in globs:
        if is_match(glob.removeprefix("! ")):
            return not glob.startswith("! ")
    return all(glob.startswith("! ") for glob in globs)


def json_front_matter(content: str) -> dict[str, Any] | None:
    """Hugo also takes a JSON object as front matter. Raises ValueError or RecursionError if that does not parse."""
    if not re.match(r'\s*\{\s*"', content):
        return None
    fields: dict[str, Any] = json.JSONDecoder().raw_decode(content.lstrip())[0]
    return fields


def _front_matter(content: str, head: str) -> tuple[dict[str, Any], str]:
    """The fields of a page, or why they cannot be read."""
    try:
        if (fields := json_front_matter(content)) is not None:
            return flattened(fields), ""
        front = read_front_matter(content)
        fields = flattened(front.fields)
        # A slip in another field does no harm, but a cascade that is lost or repeated may have held a restriction.
        has_cascade = bool(_CASCADE_KEY.search(head))
        is_repeated = len(re.findall(r"(?im)^cascade *:", head)) > 1
        if front.warnings and has_cascade and (is_repeated or not isinstance(fields.get("cascade"), dict | list)):
            return fields, "its cascade does not parse, or is repeated"
        return fields, ""
    except (InvalidInput, ValueError, RecursionError) as error:
        return {}, str(error)
