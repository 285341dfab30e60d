"""Tells which generator publishes each file of a source."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from twofold.ingest.sources.folder.generators.built import Built
from twofold.ingest.sources.folder.generators.config import fault_in
from twofold.ingest.sources.folder.generators.docusaurus import Docusaurus
from twofold.ingest.sources.folder.generators.generator import MARKUP, Generator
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
_SITE_DATA = re.compile(
    r"(?:/(?:package|package-lock|tsconfig|_category_)|[/_-](?:versions|sidebars)|^/i18n/.*)\.json$"
)


class Finder:
    """`style` names the generator, or is empty. One repository may hold several sites."""

    def __init__(self, root: Path, style: str) -> None:
        self._root, self._style = root, style
        self._default = (GENERATORS[style] if style not in ("", "html") else Generator)(root)
        self._configs: set[Path] = set()
        self._sites_in = cache(self._look_in)
        self._site_of = cache(self._find_site)
        self._sites_around = cache(self._find_sites_around)
        self.build_of = cache(self._find_build)

    def of_file(self, path: Path) -> Generator:
        """Markdown among built pages is still a source, as with Docsify."""
        build = None if path.suffix.lower() in MARKUP else self.build_of(path.parent)
        return build or self._site_of(path.parent)

    def is_left_out(self, path: Path, target: Path) -> bool:
        """A site's templates and data files, a build's assets, and a build that only repeats the sources around it."""
        if any(site.is_template(path) for site in self._sites_around(path.parent, target)):
            return True
        if not (build := self.build_of(path.parent)):
            site = self._site_of(path.parent)
            return bool(site.config_file and _SITE_DATA.search(path.as_posix().removeprefix(site.folder.as_posix())))
        is_copy = self.of_file(path) is build and bool(self._sites_around(build.folder.parent, target))
        return is_copy or build.is_asset(path)

    def faults(self) -> dict[Path, str]:
        """Why each config cannot be read, of the sites that files were looked up in."""
        return {config: fault for config in sorted(self._configs) if (fault := fault_in(config))}

    def _find_sites_around(self, folder: Path, target: Path) -> list[Generator]:
        within = (one for one in (folder, *folder.parents) if one.is_relative_to(target))
        return [site for one in within for site in self._sites_in(one)]

    def _find_build(self, folder: Path) -> Built | None:
        """The outermost, since each language of a build may look like one."""
        if self._style == "github" or not folder.is_relative_to(self._root):
            return None
        if folder != self._root and (outer := self.build_of(folder.parent)):
            return outer
        build = Built(folder)
        return build if self._style == "html" or (build.is_site() and not self._sites_in(folder)) else None

    def _find_site(self, folder: Path) -> Generator:
        sites = [site for above in self._upwards(folder) for site in self._sites_in(above)]
        self._configs.update(site.config_file for site in sites if site.config_file)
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
        return [site for site in found if self._style or site.is_site()]
