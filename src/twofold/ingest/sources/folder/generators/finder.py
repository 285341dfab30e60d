"""Finds which generator publishes each file of a source."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from twofold.ingest.options import is_url
from twofold.ingest.sources.folder.generators.built import Built
from twofold.ingest.sources.folder.generators.config import fault_in
from twofold.ingest.sources.folder.generators.docusaurus import Docusaurus
from twofold.ingest.sources.folder.generators.generator import MARKUP, FrontMatter, Generator
from twofold.ingest.sources.folder.generators.hugo import Hugo
from twofold.ingest.sources.folder.generators.jekyll import Jekyll
from twofold.ingest.sources.folder.generators.mkdocs import MkDocs
from twofold.ingest.sources.folder.generators.sphinx import Sphinx
from twofold.ingest.sources.folder.generators.states import (
    Publication,
)
from twofold.ingest.sources.folder.generators.unknown import unknown_generator_in
from twofold.ingest.sources.folder.generators.vitepress import VitePress
from twofold.records import LISTED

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
_SITE_DATA = re.compile(
    r"(?:/(?:package|package-lock|tsconfig|_category_)|[/_-](?:versions|sidebars)|^/i18n/.*)\.json$"
)
# What a site serves for crawlers and language models. The last of these repeat its pages, restricted ones too.
_FOR_ROBOTS = re.compile(r"(?:robots|humans|security|(?:app-)?ads|llms(?:-[\w-]+)?)\.txt")


class Finder:
    """`style` names the generator, or is empty. One repository may hold several sites."""

    def __init__(self, root: Path, style: str) -> None:
        self._root, self._style = root, style
        self._default = (GENERATORS[style] if style not in ("", "html") else Generator)(root)
        self._configs: set[Path] = set()
        self._sites_in = cache(self._look_in)
        self._site_of = cache(self._find_site)
        self._sites_around = cache(self._find_sites_around)
        self._unconfigured_hugo = cache(Hugo)
        self._unknown_in = cache(unknown_generator_in)
        self._unknown_around = cache(self._find_unknown_around)
        self._unknown_beyond = cache(self._find_unknown_beyond)
        self.build_of = cache(self._find_build)

    def of_file(self, path: Path) -> Generator:
        """Markdown among built pages is still a source, as with Docsify."""
        build = None if path.suffix.lower() in MARKUP else self.build_of(path.parent)
        return build or self._site_of(path.parent)

    def site_of(self, path: Path) -> Generator:
        """The generator whose rules of publication hold. A style changes links, and never turns off a site's rules."""
        generator = self.of_file(path)
        if self._style and not generator.config_file and (site := self._without_style.of_file(path)).config_file:
            return site
        return generator

    def publication_of(self, path: Path, front: FrontMatter) -> Publication:
        generator = self.site_of(path)
        publication = generator.publication_of(path, front)
        if type(generator) is Generator:
            # Hugo's content is often kept apart from its config, and the cascades of its sections still count.
            # The page's own fields override a cascade's, but Hugo's rules are not applied to their values.
            cascaded = self._unconfigured_hugo(self._content_root).cascade_of(path, dict.fromkeys(front))
            return cascaded.overruled_by(publication.standing)
        return publication

    @cached_property
    def _without_style(self) -> "Finder":
        return Finder(self._root, "")

    @cached_property
    def _content_root(self) -> Path:
        """Where Hugo's content would start: at the highest folder that is a section, or is called `content`."""
        above = [folder for folder in self._upwards(self._root) if folder.name == "content" or _is_section(folder)]
        return above[-1] if above else self._root

    def is_left_out(self, path: Path, target: Path) -> bool:
        """A site's templates and data files, a build's assets, and a build that only repeats the sources around it."""
        if any(site.is_template(path) for site in self._sites_around(path.parent, target)):
            return True
        if not (build := self.build_of(path.parent)):
            site = self._site_of(path.parent)
            if _FOR_ROBOTS.fullmatch(path.name):
                return path.name == "robots.txt" or bool(site.config_file or self._unknown_around(path.parent))
            return bool(site.config_file and _SITE_DATA.search(path.as_posix().removeprefix(site.folder.as_posix())))
        is_copy = self.of_file(path) is build and bool(self._sites_around(build.folder.parent, target))
        return is_copy or build.is_asset(path)

    def faults(self) -> dict[Path, str]:
        """Why each config cannot be read, of the sites that files were looked up in."""
        return {config: fault for config in sorted(self._configs) if (fault := fault_in(config))}

    def why_publication_is_unknown(self, path: Path) -> str:
        """Why it cannot be told whether the file's site leaves it out, or nothing."""
        if isinstance(site := self.site_of(path), Built):
            return ""
        own = site.unknown_selection(top) if site.config_file and (top := site.top_of(path)) else ""
        for one, cause in ((site, own), *self._unknown_beyond(path.parent)):
            if one.config_file and cause:
                return f"{one.config_file.name} {cause}, so twofold cannot tell which files the site publishes"
        return ""

    def _find_unknown_beyond(self, folder: Path) -> list[tuple[Generator, str]]:
        """The sites above a folder that do not count it among their pages, each with why it may all the same."""
        sites = (self._without_style if self._style else self)._sites_above(folder)
        return [(site, site.unknown_selection_beyond()) for site in sites if not site.top_of(folder)]

    def config_without_address(self, path: Path) -> str:
        """The name of the config of the file's site, if that does not say where the site is."""
        site = self.of_file(path)
        return site.config_file.name if site.config_file and site.top_of(path) and not is_url(site.address()) else ""

    def _unknown_generator_of(self, path: Path) -> tuple[str, str] | None:
        """The config and the name of a generator that may make a page of this file, and whose rules are not known."""
        if path.suffix.lower() not in MARKUP or self.build_of(path.parent):
            return None
        site = self.site_of(path)
        return None if site.config_file and site.top_of(path) else self._unknown_around(path.parent)

    def unknown_generators(self, files: Iterable[Path]) -> list[tuple[str, str]]:
        """Those whose links these files lack. A style says which links are wanted."""
        return [] if self._style else sorted(set(filter(None, map(self._unknown_generator_of, files))))

    def _find_unknown_around(self, folder: Path) -> tuple[str, str] | None:
        return next(filter(None, map(self._unknown_in, self._upwards(folder))), None)

    def _find_sites_around(self, folder: Path, target: Path) -> list[Generator]:
        within = (one for one in (folder, *folder.parents) if one.is_relative_to(target))
        return [site for one in within for site in self._sites_in(one)]

    def _find_build(self, folder: Path) -> Built | None:
        """The outermost built site around the folder, because each language of a build may look like one."""
        if self._style == "github" or not folder.is_relative_to(self._root):
            return None
        if folder != self._root and (outer := self.build_of(folder.parent)):
            return outer
        build = Built(folder)
        return build if self._style == "html" or (build.is_site() and not self._sites_in(folder)) else None

    def _find_site(self, folder: Path) -> Generator:
        sites = self._sites_above(folder)
        self._configs.update(file for site in sites for file in site.setting_files)
        # A config that cannot be read may name any folder below it as its pages.
        publishing = (site for site in sites if site.top_of(folder) or site.doubt != LISTED)
        # A repository's other files, such as its README, are on no page of its site.
        beside = (site for site in sites if site.folder.is_relative_to(self._root) and self._has_pages(site))
        return next(publishing, None) or next(beside, self._default)

    def _sites_above(self, folder: Path) -> list[Generator]:
        return [site for above in self._upwards(folder) for site in self._sites_in(above)]

    def _has_pages(self, site: Generator) -> bool:
        return any(top.is_dir() for top in site.content())

    def _upwards(self, folder: Path) -> Iterator[Path]:
        """The folder and its parents, up to the root of the source's repository."""
        for above in (folder, *folder.parents):
            yield above
            if self._root.is_relative_to(above) and os.path.lexists(above / ".git"):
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


def _is_section(folder: Path) -> bool:
    return os.path.lexists(folder / "_index.md")
