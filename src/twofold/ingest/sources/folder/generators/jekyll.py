"""Jekyll: routes as in its page.rb, document.rb and url_drop.rb, and anchors as in kramdown's GFM parser."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import regex

from twofold.ingest.sources.folder.generators.config import is_on, mapping, text, texts
from twofold.ingest.sources.folder.generators.generator import (
    EXCLUDED,
    MARKDOWN,
    PARTIAL,
    FrontMatter,
    Generator,
    Heading,
    Route,
    date_parts,
    excluder,
    filled,
    joined,
)

_STYLES = {
    "date": "/:categories/:year/:month/:day/:title:output_ext",
    "pretty": "/:categories/:year/:month/:day/:title/",
    "none": "/:categories/:title:output_ext",
}
_DATED = re.compile(r"(\d{4}-\d\d?-\d\d?)-(.*)")
_NEVER_PAGES = ("_includes", "_layouts", "_drafts", "_site", "_sass", "_data")


class Jekyll(Generator):
    configs = ("_config.yml", "_config.yaml", "_config.toml")
    suffixes = (*MARKDOWN, ".html", ".htm")
    copies_files = knows_endings = True

    def is_site(self) -> bool:
        """Hexo and Jupyter Book have a _config.yml too."""
        return "source_dir" not in self.config and not (self.folder / "_toc.yml").exists()

    def address(self) -> str:
        return (
            url := text(self.config.get("url"))
        ) and f"{url.rstrip('/')}/{text(self.config.get('baseurl')).strip('/')}"

    def content(self) -> dict[Path, str]:
        top = self.inner(text(self.config.get("source")))
        return {top: "", top / text(self.config.get("collections_dir")): ""}

    def page(self, file: PurePosixPath, front: FrontMatter, top: Path) -> Route:
        if self._excludes(file):
            return Route(None, EXCLUDED)
        special = [part for part in file.parent.parts if part.startswith("_")]
        if set(special) & set(_NEVER_PAGES) or (file.stem.startswith("_") and file.stem != "_index"):
            return Route(None, PARTIAL)
        kind = special[0][1:] if special else "pages"
        front = self._defaults(file, kind) | dict(front)
        style = text(self.config.get("permalink")) or "date"
        style = _STYLES.get(style, style)
        ending = "/" if style.endswith("/") else ".html" if style.endswith(":output_ext") else ""
        collection = mapping(mapping(self.config.get("collections")).get(kind))
        if kind == "pages":
            is_index = file.stem in ("index", "_index")
            pattern = "/:path/" if is_index else f"/:path/:basename{ending}"
            values = {"path": self.folder_path(file.parent), "basename": file.stem}
        elif kind == "posts" or is_on(collection.get("output"), default=not self.config_file):
            pattern = text(collection.get("permalink")) or (style if kind == "posts" else f"/:collection/:path{ending}")
            values = _of_document(file, front, kind)
        else:
            return Route()  # Other pages show this collection's text.
        return Route(joined("", filled(text(front.get("permalink")) or pattern, values | {"output_ext": ".html"})))

    def folder_path(self, folder: PurePosixPath) -> str:
        return "/".join(folder.parts).removeprefix("_")

    def anchors(self, headings: list[Heading]) -> list[str]:
        anchors, counts = [], Counter[str]()
        for heading in headings:
            slug = regex.sub(r"[^\w\- ]", "", heading.typeset.lower()).replace(" ", "-")
            anchors.append(heading.named or (f"{slug}-{counts[slug]}" if counts[slug] else slug))
            counts[slug] += not heading.named
        return anchors

    def _defaults(self, file: PurePosixPath, kind: str) -> dict[str, Any]:
        listed, values = self.config.get("defaults"), dict[str, Any]()
        for default in map(mapping, listed if isinstance(listed, list) else ()):
            scope = mapping(default.get("scope"))
            if file.is_relative_to(text(scope.get("path"))) and text(scope.get("type")) in ("", kind):
                values |= mapping(default.get("values"))
        return values

    @cached_property
    def _excludes(self) -> Callable[[PurePosixPath], bool]:
        return excluder(["/vendor/bundle/", *(f"/{one.lstrip('/')}" for one in texts(self.config.get("exclude")))])


def _of_document(file: PurePosixPath, front: FrontMatter, kind: str) -> dict[str, str]:
    """What a permalink may name of a post, or of a page in a collection."""
    at, dated = file.parts.index(f"_{kind}"), _DATED.fullmatch(file.stem)
    slug = text(front.get("slug")) or (dated[2] if dated else file.stem)
    listed = front.get("categories")
    given = [*texts(front.get("category")), *(texts(listed) if isinstance(listed, list) else text(listed).split())]
    return date_parts(text(front.get("date")) or (dated[1] if dated else "")) | {
        "collection": kind,
        "path": "/".join(file.with_suffix("").parts[at + 1 :]),
        "categories": "/".join(dict.fromkeys(one.lower() for one in (*file.parts[:at], *given))),
        "name": _slug(file.stem).lower(),
        "slug": _slug(slug).lower(),
        "title": _slug(slug, kept="._~!$&'()+,;=@"),
    }


def _slug(name: str, kept: str = "") -> str:
    return regex.sub(rf"[^\p{{M}}\p{{L}}\p{{Nd}}{kept}]+", "-", name).strip("-")
