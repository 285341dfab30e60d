"""What every generator has. This class alone gives the rules for files that no known generator publishes."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar, NamedTuple

from twofold.errors import InvalidInput
from twofold.ingest.chunking.anchors import text_content
from twofold.ingest.pages import digest_of
from twofold.ingest.sources.folder.generators.config import read_config, text
from twofold.ingest.sources.globs import selector

MARKDOWN = (".md", ".markdown", ".mdown", ".mdx")
MARKUP = (*MARKDOWN, ".rst")
PARTIAL = "it is a partial, which the site shows only within other pages"
EXCLUDED = "the site's generator does not publish it"
# Some generators publish these folders too, but nobody means them as pages.
_PARTIALS_FOLDER = re.compile(r"(?:^|/)_(?:include|partial|snippet|fragment)s?/", re.I)
FrontMatter = Mapping[str, Any]


class Route(NamedTuple):
    """`path` is below the site's root, and None if the file has no address. `hidden` is why it is no hit."""

    path: str | None = None
    hidden: str = ""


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
        self.config = self.read(config_file) if config_file else {}

    def read(self, config_file: Path) -> dict[str, Any]:
        return read_config(config_file)

    def is_site(self) -> bool:
        """Other programs have config files of the same name."""
        return True

    def address(self) -> str:
        """The URL of the site's root, if its config has it."""
        return ""

    def content(self) -> dict[Path, str]:
        """Each folder of pages, with the path at which it is published."""
        return {self.folder: ""}

    def page(self, file: PurePosixPath, front: FrontMatter, top: Path) -> Route:
        """`file` is relative to `top`, a folder of pages, and the result to that folder's path unless it has a /."""
        is_markup = file.suffix.lower() in MARKUP
        hidden = PARTIAL if is_markup and re.match(r"_(?!index\.)", file.name, re.I) else ""
        if named := is_markup and (text(front.get("permalink")) or text(front.get("slug"))):
            return Route(joined(file.parent, named), hidden)
        if file.stem.lower() in ("index", "_index", "readme"):
            return Route(joined(file.parent, ""), hidden)
        return Route(joined(file.parent, (is_markup and text(front.get("id"))) or file.stem), hidden)

    def folder_path(self, folder: PurePosixPath) -> str:
        """The path at which a subfolder's pages are published."""
        return "/".join(folder.parts)

    def anchors(self, headings: list[Heading]) -> Sequence[str | None]:
        """The anchor of each heading. None leaves it as GitHub would have it."""
        return [None] * len(headings)

    def top_of(self, path: Path) -> Path | None:
        """The folder of pages that holds the path."""
        return next((one for one in (path, *path.parents) if one in self._content), None)

    def is_template(self, path: Path) -> bool:
        """Unless the config puts pages in that folder."""
        folder = next((self.folder / name for name in self.templates if path.is_relative_to(self.folder / name)), None)
        return bool(folder and not ((top := self.top_of(path)) and top.is_relative_to(folder)))

    def route(self, path: Path, front: FrontMatter) -> Route:
        if not (top := self.top_of(path)):
            return Route()
        file = PurePosixPath(path.relative_to(top).as_posix())
        if self.configs and file.suffix.lower() not in self.suffixes:
            route = Route(str(file) if self.copies_files else None)
        else:
            route = self.page(file, front, top)
        if file.suffix.lower() in MARKUP and _PARTIALS_FOLDER.search(str(file)):
            route = route._replace(hidden=PARTIAL)
        if route.path is None:
            return route
        return route._replace(path=joined(self._content[top], route.path).lstrip("/"))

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
        """It changes with the generator and its config."""
        content = self.config_file.read_bytes() if self.config_file else b""
        return digest_of(type(self).__name__, content)

    @cached_property
    def _content(self) -> dict[Path, str]:
        return {top: path.strip("/") for top, path in self.content().items()}


def joined(folder: PurePosixPath | str, name: str) -> str:
    """As a browser joins them: `name` may start at the root, or climb. An empty name gives the folder and a slash."""
    path = posixpath.normpath(posixpath.join("/", folder, name)).lstrip("/")
    return "/" * name.startswith("/") + path + "/" * bool(path and name[-1:] in ("", "/"))


def excluder(patterns: Iterable[str]) -> Callable[[PurePosixPath], bool]:
    """Patterns that cannot be read exclude nothing."""
    with suppress(InvalidInput):
        is_kept = selector((), list(patterns))
        return lambda file: not is_kept(str(file))
    return lambda file: False


def numbered(slugs: Iterable[str], joint: str = "-", taken: Iterable[str] = ()) -> Iterator[str]:
    """A slug that is taken gets the next free number."""
    counts = dict.fromkeys(taken, 0)
    for slug in slugs:
        unique = slug
        while unique in counts:
            counts[slug] += 1
            unique = f"{slug}{joint}{counts[slug]}"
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
