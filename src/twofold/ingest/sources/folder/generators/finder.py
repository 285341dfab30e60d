"""Tells which generator publishes each file of a source."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from twofold.ingest.sources.folder.generators.built import Built
from twofold.ingest.sources.folder.generators.docusaurus import Docusaurus
from twofold.ingest.sources.folder.generators.generator import Generator
from twofold.ingest.sources.folder.generators.hugo import Hugo
from twofold.ingest.sources.folder.generators.jekyll import Jekyll
from twofold.ingest.sources.folder.generators.mkdocs import MkDocs
from twofold.ingest.sources.folder.generators.sphinx import Sphinx
from twofold.ingest.sources.folder.generators.vitepress import VitePress

# By the names of `options.LINK_STYLES`. Jekyll is last, since GitHub Pages puts its config beside that of others.
GENERATORS: dict[str, type[Generator]] = {
    "mkdocs": MkDocs,
    "docusaurus": Docusaurus,
    "hugo": Hugo,
    "sphinx": Sphinx,
    "vitepress": VitePress,
    "jekyll": Jekyll,
    "html": Built,
    "github": Generator,
}
# From i18n/fr/docusaurus-plugin-content-docs/current/guides up to the config.
_MOST_FOLDERS_UP = 5


class Finder:
    """`style` names the generator, or is empty. One repository may hold several sites."""

    def __init__(self, root: Path, style: str) -> None:
        self._root, self._style = root, style
        self._default = GENERATORS.get(style, Generator)(root)
        self._sites_in = cache(self._look_in)
        self.of_folder = cache(self._of_folder)

    def is_left_out(self, path: Path, target: Path) -> bool:
        """A build's assets, and a whole build that only repeats the sources around it."""
        if not isinstance(build := self.of_folder(path.parent), Built):
            return False
        around = (folder for folder in build.folder.parents if folder.is_relative_to(target))
        is_copy = any(site.config_file for folder in around for site in self._sites_in(folder))
        return is_copy or build.is_asset(path)

    def _of_folder(self, folder: Path) -> Generator:
        sites = [site for above in self._upwards(folder) for site in self._sites_in(above)]
        publishing = (site for site in sites if site.top_of(folder))
        # A repository's other files, such as its README, are on no page of its site.
        beside = (site for site in sites if site.folder.is_relative_to(self._root) and self._has_pages(site))
        return next(publishing, None) or next(beside, self._default)

    def _has_pages(self, site: Generator) -> bool:
        return any(top.is_dir() for top in site.content())

    def _upwards(self, folder: Path) -> Iterator[Path]:
        for above in (folder, *folder.parents):
            yield above
            steps = len(self._root.parts) - len(above.parts)
            if steps >= _MOST_FOLDERS_UP or (steps >= 0 and os.path.lexists(above / ".git")):
                return

    def _look_in(self, folder: Path) -> list[Generator]:
        found = []
        with suppress(OSError):
            names = {path.name for path in folder.iterdir()}
            for name, kind in GENERATORS.items():
                configs = (folder / one for one in kind.configs if one.partition("/")[0] in names)
                if self._style in ("", name) and (config := next(filter(Path.is_file, configs), None)):
                    found.append(kind(folder, config))
            found = [site for site in found if self._style or site.is_site()]
            if not found and self._style != "github" and (build := Built(folder)).is_site():
                found.append(build)
        return found
