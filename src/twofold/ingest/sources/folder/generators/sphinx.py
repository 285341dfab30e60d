"""Sphinx, with its html builder. Anchors are those of docutils, which the reader of .rst files also uses."""

import re
from itertools import count
from pathlib import Path, PurePosixPath

from twofold.ingest.sources.folder.generators.computed import computed_selection
from twofold.ingest.sources.folder.generators.config import complete_list, config_text, text, texts
from twofold.ingest.sources.folder.generators.generator import (
    FrontMatter,
    Generator,
    Heading,
)
from twofold.ingest.sources.folder.generators.patterns import covers
from twofold.ingest.sources.folder.generators.states import (
    Publication,
    excluded_by,
)

_SPHINX_SETTING = re.compile(r"^\ufeff?(?:project|extensions|html_theme|master_doc|root_doc) *[:=]", re.M)


class Sphinx(Generator):
    configs = ("conf.py",)
    suffixes = (".rst", ".md", ".ipynb")
    templates = ("_templates", "_themes")

    def is_site(self) -> bool:
        """The text is searched, so that a config with a syntax error is still known for what it is."""
        return bool(self.config_file and _SPHINX_SETTING.search(config_text(self.config_file)))

    def address(self) -> str:
        return text(self.config.get("html_baseurl"))

    def page(self, file: PurePosixPath, front: FrontMatter, top: Path) -> str | None:
        return str(file.with_suffix(".html"))

    def publication(self, file: PurePosixPath, front: FrontMatter, top: Path) -> Publication:
        if covers(texts(self.config.get("exclude_patterns")), file):
            return Publication(excluded_by("exclude_patterns"))
        included = complete_list(self.config.get("include_patterns"))
        if included is not None and self.is_page(file) and not covers(included, file):
            return Publication(excluded_by("include_patterns"))
        return Publication()

    def unknown_selection(self, top: Path) -> str:
        return computed_selection(self.config, "exclude_patterns", "include_patterns")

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
