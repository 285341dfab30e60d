"""What every generator has. The base class itself gives the rules for files that no known generator publishes."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, ClassVar, NamedTuple

from twofold.ingest.chunking.anchors import text_content
from twofold.ingest.pages import digest_of
from twofold.ingest.sources.folder.generators.config import config_text, fault_in, read_config, text
from twofold.ingest.sources.folder.generators.states import (
    DRAFT_FOLDER,
    Publication,
    in_doubt,
    may_restrict,
)
from twofold.records import LISTED, Standing

MARKDOWN = (".md", ".markdown", ".mdown", ".mdx")
MARKUP = (*MARKDOWN, ".rst")
FrontMatter = Mapping[str, Any]


class Heading(NamedTuple):
    """`named` is the id that its author gave it."""

    level: int
    markdown: str
    named: str

    @property
    def text(self) -> str:
        return text_content(self.markdown).strip()

    @property
    def typeset(self) -> str:
        """Its text once `--` and `---` outside code have become dashes."""
        return text_content(re.sub(r"(`[^`]*+`)|---?", lambda found: found[1] or "–", self.markdown)).strip()


class Generator:
    """`folder` has the config file. Without one, it is the source's own folder, and holds the pages."""

    # Where its config file may be, from the site's folder.
    configs: ClassVar[tuple[str, ...]] = ()
    # The files that it makes pages of, and whether it publishes the others as they are.
    suffixes: ClassVar[tuple[str, ...]] = MARKDOWN
    copies_files: ClassVar[bool] = False
    # The folders beside its config that hold templates and themes.
    templates: ClassVar[tuple[str, ...]] = ()
    # Whether its config tells if addresses end in .html. With some, the builder or the host decides.
    knows_endings: ClassVar[bool] = False

    def __init__(self, folder: Path, config_file: Path | None = None) -> None:
        self.folder, self.config_file = folder, config_file
        self.is_configured = config_file is not None
        # The config file, and the other files that its settings come from.
        self.setting_files: list[Path] = []
        self.config = self.read(config_file) if config_file else {}

    def read(self, config_file: Path) -> dict[str, Any]:
        return self.load(config_file)

    def load(self, file: Path) -> dict[str, Any]:
        """Reads one file of settings, and remembers it for `digest` and `doubt`."""
        if file.is_file():
            self.setting_files.append(file)
        return read_config(file)

    def is_site(self) -> bool:
        """Other programs have config files of the same name."""
        return True

    def address(self) -> str:
        """The URL of the site's root, if its config has it."""
        return ""

    def content(self) -> dict[Path, str]:
        """Each folder of pages, with the path at which it is published."""
        return {self.folder: ""}

    def page(self, file: PurePosixPath, front: FrontMatter, top: Path) -> str | None:
        """The address of a page, or None if it has none.

        `file` is relative to `top`, a folder of pages. The result is relative to that folder's path on the site, or
        to the site's root if it starts with a slash.
        """
        is_markup = file.suffix.lower() in MARKUP
        permalink = text(front.get("permalink")) if is_markup else ""
        if "/" in permalink and not permalink.startswith(("./", "../")):
            return joined("", "/" + permalink.lstrip("/"))
        if named := is_markup and (permalink or text(front.get("slug"))):
            return joined(file.parent, named)
        if file.stem.lower() in ("index", "_index", "readme"):
            return joined(file.parent, "")
        return joined(file.parent, (is_markup and text(front.get("id"))) or file.stem)

    def publication(self, file: PurePosixPath, front: FrontMatter, top: Path) -> Publication:
        """What the site says about any file in a folder of pages, whether or not it makes a page of that file."""
        return Publication(DRAFT_FOLDER if "_drafts" in file.parent.parts else LISTED)

    def unknown_selection(self, top: Path) -> str:
        """What the config does that hides which files of this folder it publishes, such as "computes its exclude"."""
        return ""

    def unknown_selection_beyond(self) -> str:
        """The same, for the files below its config that are in none of its known folders of pages."""
        return ""

    def is_page(self, file: PurePath) -> bool:
        return not self.configs or file.suffix.lower() in self.suffixes

    def folder_path(self, folder: PurePosixPath) -> str:
        """The path at which a subfolder's pages are published."""
        return "/".join(folder.parts)

    def anchors(self, headings: list[Heading]) -> Sequence[str | None]:
        """The anchor of each heading. None leaves it as GitHub would have it."""
        return [None] * len(headings)

    def top_of(self, path: Path) -> Path | None:
        """The folder of pages that holds the path."""
        if path in self._content:
            return path
        folder = path.parent
        if folder not in self._top_by_folder:
            self._top_by_folder[folder] = self.top_of(folder) if folder != path else None
        return self._top_by_folder[folder]

    @cached_property
    def _top_by_folder(self) -> dict[Path, Path | None]:
        """Each file asks for its top several times, and walking up a path is slow."""
        return {}

    def is_template(self, path: Path) -> bool:
        """Whether the path is in a folder of templates, and not among pages that the config puts there."""
        folder = next((self.folder / name for name in self.templates if path.is_relative_to(self.folder / name)), None)
        return bool(folder and not ((top := self.top_of(path)) and top.is_relative_to(folder)))

    def route(self, path: Path, front: FrontMatter) -> str | None:
        """The file's address below the site's root, or None if it has none."""
        if not (top := self.top_of(path)):
            return None
        file = PurePosixPath(path.relative_to(top).as_posix())
        if not self.is_page(file):
            return joined(self._content[top], str(file)) if self.copies_files else None
        route = self.page(file, front, top)
        return None if route is None else joined(self._content[top], route).lstrip("/")

    def publication_of(self, path: Path, front: FrontMatter) -> Publication:
        if self.doubt != LISTED:
            return Publication(self.doubt)
        if not (top := self.top_of(path)):
            return Publication()
        return self.publication(PurePosixPath(path.relative_to(top).as_posix()), front, top)

    def path_of_folder(self, folder: Path) -> str:
        """The path below which a folder's pages are published. It ends in a slash, or is empty."""
        if top := self.top_of(folder):
            below = self.folder_path(PurePosixPath(folder.relative_to(top).as_posix()))
            return joined(self._content[top], f"{below}/".lstrip("/"))
        paths = [path for top, path in self._content.items() if top.is_relative_to(folder)]
        return "" if self.folder.is_relative_to(folder) or not paths else joined(posixpath.commonpath(paths), "")

    def inner(self, folder: str) -> Path:
        """A folder that the config names."""
        return Path(os.path.realpath(self.folder / folder.replace("\0", ""))) if self.config_file else self.folder

    @cached_property
    def digest(self) -> str:
        """A hash of the generator's name and its config files."""
        return digest_of(type(self).__name__, *map(config_text, self.setting_files))

    @cached_property
    def doubt(self) -> Standing:
        """Every page is withheld while settings that may restrict some of them cannot be read."""
        for file in self.setting_files:
            if fault := fault_in(file):
                typed = config_text(file)
                if not typed or may_restrict(typed):
                    return in_doubt(file.name, fault)
        return LISTED

    @cached_property
    def _content(self) -> dict[Path, str]:
        return {top: path.strip("/") for top, path in self.content().items()}


def joined(folder: PurePosixPath | str, name: str) -> str:
    """As a browser joins them: `name` may start at the root, or climb. An empty name gives the folder and a slash."""
    path = posixpath.normpath(posixpath.join("/", folder, name)).lstrip("/")
    return "/" * name.startswith("/") + path + "/" * bool(path and name[-1:] in ("", "/"))


def numbered(slugs: Iterable[str]) -> Iterator[str]:
    """A slug that is taken gets the next free number."""
    counts: dict[str, int] = {}
    for slug in slugs:
        unique = slug
        while unique in counts:
            counts[slug] += 1
            unique = f"{slug}-{counts[slug]}"
        counts[unique] = 0
        yield unique


def named_or(headings: list[Heading], made: Iterator[str]) -> list[str]:
    """`made` has an anchor for each heading that names none."""
    return [heading.named or next(made) for heading in headings]


def filled(pattern: str, values: Mapping[str, str]) -> str:
    """A permalink pattern, such as `/:year/:title/`."""
    return re.sub("/{2,}", "/", "/" + re.sub(r":([a-z_]+)", lambda found: values.get(found[1], found[0]), pattern))


def date_parts(date: str) -> dict[str, str]:
    found = re.match(r"(\d{4})-(\d\d?)-(\d\d?)", date)
    return {"year": found[1], "month": found[2].zfill(2), "day": found[3].zfill(2)} if found else {}
