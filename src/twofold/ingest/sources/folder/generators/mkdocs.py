"""MkDocs: routes as in mkdocs/structure/files.py, and anchors as in Python-Markdown's toc extension."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from twofold.ingest.sources.folder.generators.config import is_on, mapping, read_config, text
from twofold.ingest.sources.folder.generators.generator import (
    EXCLUDED,
    FrontMatter,
    Generator,
    Heading,
    Route,
    excluder,
    joined,
    named_or,
)


class MkDocs(Generator):
    configs = ("mkdocs.yml", "mkdocs.yaml")
    templates = ("overrides",)
    copies_files = knows_endings = True

    def read(self, config_file: Path) -> dict[str, Any]:
        config = read_config(config_file)
        return read_config(config_file.parent / text(config.get("INHERIT"))) | config

    def address(self) -> str:
        return text(self.config.get("site_url"))

    def content(self) -> dict[Path, str]:
        return {self.inner(text(self.config.get("docs_dir")) or "docs"): ""}

    def page(self, file: PurePosixPath, front: FrontMatter, top: Path) -> Route:
        if self._excludes(file) or (file.stem == "README" and (top / file).with_stem("index").exists()):
            return Route(None, EXCLUDED)
        stem = "index" if file.stem == "README" else file.stem
        if not is_on(self.config.get("use_directory_urls"), default=True):
            return Route(joined(file.parent, f"{stem}.html"))
        return Route(joined(file.parent, "" if stem == "index" else f"{stem}/"))

    def anchors(self, headings: list[Heading]) -> list[str]:
        slugs = (self._slug(heading.text) for heading in headings if not heading.named)
        return named_or(headings, _unique(slugs, {heading.named for heading in headings}))

    def _slug(self, heading: str) -> str:
        joint, function = text(self._toc.get("separator")) or "-", self._toc.get("slugify")
        if isinstance(function, dict):  # pymdownx.slugs.slugify, which Material for MkDocs recommends.
            heading = unicodedata.normalize("NFC", heading)
            is_lower = text(mapping(function.get("kwds")).get("case")) not in ("", "none")
            return re.sub(r"[^\w\- ]", "", heading.lower() if is_lower else heading).replace(" ", joint)
        if function is None:  # The only other one that Python-Markdown has keeps every alphabet.
            heading = unicodedata.normalize("NFKD", heading).encode("ascii", "ignore").decode()
        words = re.sub(r"[^\w\s-]", "", heading).strip().lower()
        return joint.join(re.split(rf"[{re.escape(joint)}\s]+", words))

    @cached_property
    def _toc(self) -> dict[str, Any]:
        extensions = self.config.get("markdown_extensions")
        listed = map(mapping, extensions if isinstance(extensions, list) else [extensions])
        return next((mapping(one[key]) for one in listed for key in one if key.split(".")[-1] == "toc"), {})

    @cached_property
    def _excludes(self) -> Callable[[PurePosixPath], bool]:
        lines = (line for key in ("exclude_docs", "draft_docs") for line in text(self.config.get(key)).splitlines())
        return excluder(["/templates/", *(line.partition(" #")[0].strip() for line in lines)])


def _unique(slugs: Iterator[str], taken: set[str]) -> Iterator[str]:
    """A second `setup` is `setup_1`, and a second `step_1` is `step_2`."""
    last: dict[str, str] = {}
    for slug in slugs:
        unique = last.get(slug, slug)
        while not unique or unique in taken:
            counted = re.fullmatch(r"(.*)_([0-9]{1,9})", unique)
            unique = f"{counted[1]}_{int(counted[2]) + 1}" if counted else f"{unique}_1"
        taken.add(unique)
        last[slug] = unique
        yield unique
