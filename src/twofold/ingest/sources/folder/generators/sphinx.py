"""Sphinx, with its html builder. Anchors are those of docutils, which the reader of .rst files also uses."""

from collections.abc import Callable
from functools import cached_property
from itertools import count
from pathlib import Path, PurePosixPath

from twofold.ingest.sources.folder.generators.config import text, texts
from twofold.ingest.sources.folder.generators.generator import (
    EXCLUDED,
    FrontMatter,
    Generator,
    Heading,
    Route,
    excluder,
)


class Sphinx(Generator):
    configs = ("conf.py",)
    suffixes = (".rst", ".md", ".ipynb")
    templates = ("_templates", "_themes")

    def is_site(self) -> bool:
        return bool(self.config.keys() & {"project", "extensions", "html_theme", "master_doc", "root_doc"})

    def address(self) -> str:
        return text(self.config.get("html_baseurl"))

    def page(self, file: PurePosixPath, front: FrontMatter, top: Path) -> Route:
        return Route(None, EXCLUDED) if self._excludes(file) else Route(str(file.with_suffix(".html")))

    def anchors(self, headings: list[Heading]) -> list[str]:
        """For MyST. A heading whose id is empty or taken gets the next of `id1`, `id2` and so on."""
        from docutils.nodes import make_id

        anchors, taken, spare = [], {""}, (f"id{number}" for number in count(1))
        for heading in headings:
            anchor = make_id(f"{heading.text} {heading.named}")  # To MyST, a trailing {#id} is text.
            while anchor in taken:
                anchor = next(spare)
            taken.add(anchor)
            anchors.append(anchor)
        return anchors

    @cached_property
    def _excludes(self) -> Callable[[PurePosixPath], bool]:
        return excluder(f"/{pattern}" for pattern in texts(self.config.get("exclude_patterns")))
