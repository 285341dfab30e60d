"""MkDocs: routes as in mkdocs/structure/files.py, and anchors as in Python-Markdown's toc extension."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from twofold.ingest.sources.folder.generators.computed import FromEnvironment, computed_selection
from twofold.ingest.sources.folder.generators.config import (
    config_text,
    deep_merged,
    fault_in,
    is_on,
    mapping,
    mappings,
    read_config,
    text,
    texts,
)
from twofold.ingest.sources.folder.generators.generator import (
    FrontMatter,
    Generator,
    Heading,
    joined,
    named_or,
)
from twofold.ingest.sources.folder.generators.patterns import gitignore_matcher, is_found
from twofold.ingest.sources.folder.generators.states import (
    Publication,
    excluded_by,
    in_doubt,
    may_restrict,
    unpublished,
)
from twofold.records import LISTED, Standing

# The settings that keep files from being published, each with the patterns that it always has.
_EXCLUSIONS: dict[str, list[str]] = {"exclude_docs": ["/templates/"], "draft_docs": []}


class MkDocs(Generator):
    configs = ("mkdocs.yml", "mkdocs.yaml")
    templates = ("overrides",)
    copies_files = knows_endings = True
    # Why the settings of a config that it inherits from are not known, if they are not.
    _unknown_parent = ""

    def read(self, config_file: Path) -> dict[str, Any]:
        """A config is merged over the one that its INHERIT names, which may inherit from another."""
        config = self.load(config_file)
        if name := text(config.get("INHERIT")):
            parent = Path(os.path.normpath(config_file.parent / name))
            if not os.path.isfile(parent):  # noqa: PTH113 (Path.is_file raises for a name that is too long.)
                self._unknown_parent = f"inherits from {name}, which is missing"
            elif parent not in self.setting_files:
                return deep_merged(self.read(parent), config)
        elif isinstance(config.get("INHERIT"), FromEnvironment):
            self._unknown_parent = "inherits from a file that an environment variable names"
        return config

    def unknown_selection(self, top: Path) -> str:
        causes = [self._unknown_parent, computed_selection(self.config, "exclude_docs", "draft_docs")]
        causes += (computed_selection(plugin, "glob", "regex") for plugin in self._exclude_plugins)
        return next(filter(None, causes), "")

    def unknown_selection_beyond(self) -> str:
        has_rules = self._plugins["meta"] or self._exclude_plugins or self.config.keys() & _EXCLUSIONS.keys()
        if self._plugins["monorepo"] and has_rules:
            return "applies its rules to other sites with the monorepo plugin"
        # The parent may be what names the folder of pages.
        return "" if "docs_dir" in self.config or self.inner("docs").is_dir() else self._unknown_parent

    def address(self) -> str:
        return text(self.config.get("site_url"))

    def content(self) -> dict[Path, str]:
        return {self.inner(text(self.config.get("docs_dir")) or "docs"): ""}

    def page(self, file: PurePosixPath, front: FrontMatter, top: Path) -> str | None:
        stem = "index" if file.stem == "README" else file.stem
        if not is_on(self.config.get("use_directory_urls"), default=True):
            return joined(file.parent, f"{stem}.html")
        return joined(file.parent, "" if stem == "index" else f"{stem}/")

    def publication(self, file: PurePosixPath, front: FrontMatter, top: Path) -> Publication:
        return self._from_meta_files(file, top).overruled_by(self._exclusion(file, top))

    def _exclusion(self, file: PurePosixPath, top: Path) -> Standing:
        for key, is_excluded in self._exclusions.items():
            if is_excluded(file):
                return excluded_by(key)
        if file.stem == "README" and self.is_page(file) and (top / file).with_stem("index").exists():
            return unpublished("MkDocs does not publish a README that stands beside an index")
        return LISTED

    def _from_meta_files(self, file: PurePosixPath, top: Path) -> Publication:
        """The `meta` plugin of Material for MkDocs gives the fields in a .meta.yml to the pages below it."""
        if not self._plugins["meta"]:
            return Publication()
        plugin = self._plugins["meta"][0]
        inherited: dict[str, Any] = {}
        origin = ""
        for folder in reversed(file.parents):
            name = folder / (text(plugin.get("meta_file")) or ".meta.yml")
            fields, fault = self._meta_file(top / name)
            if fault:
                return Publication(in_doubt(str(name), fault))
            inherited |= fields
            origin = str(name) if "groups" in fields else origin
        return Publication(LISTED, inherited, origin)

    @cached_property
    def _plugins(self) -> defaultdict[str, list[dict[str, Any]]]:
        """The options of each plugin, as often as it is listed. Material's `group` plugin lists more of them."""
        found, lists = defaultdict(list), [self.config.get("plugins")]
        for listed in lists:
            for plugin in [*({name: {}} for name in texts(listed)), *mappings(listed)]:
                for name, options in plugin.items():
                    found[name.removeprefix("material/")].append(mapping(options))
                    if (inner := mapping(options).get("plugins")) and not any(inner is seen for seen in lists):
                        lists.append(inner)
        return found

    @cached_property
    def _exclude_plugins(self) -> list[dict[str, Any]]:
        """Those that may be on when the site is built, which includes any that an environment variable switches."""
        return [
            plugin
            for plugin in self._plugins["exclude"]
            if isinstance(plugin.get("enabled"), FromEnvironment) or is_on(plugin.get("enabled"), default=True)
        ]

    @cached_property
    def _meta_file(self) -> Callable[[Path], tuple[dict[str, Any], str]]:
        return cache(_read_meta_file)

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
    def _exclusions(self) -> dict[str, Callable[[PurePosixPath], bool]]:
        """A test for each setting that keeps files from being published."""
        tests = {}
        for key, defaults in _EXCLUSIONS.items():
            lines = (line for value in texts(self.config.get(key)) for line in value.splitlines())
            tests[key] = gitignore_matcher([*defaults, *(line.partition(" #")[0].strip() for line in lines)])
        globs = [glob for plugin in self._exclude_plugins for glob in texts(plugin.get("glob"))]
        expressions = [one for plugin in self._exclude_plugins for one in texts(plugin.get("regex"))]
        tests["the exclude plugin"] = lambda file: (
            any(fnmatchcase(str(file), glob) for glob in globs)
            or any(is_found(f"^(?:{expression})", str(file)) for expression in expressions)
        )
        return tests


def _read_meta_file(path: Path) -> tuple[dict[str, Any], str]:
    """Its fields, and why it cannot be read if it may restrict pages."""
    fault = fault_in(path) if path.is_file() else ""
    return read_config(path), fault if fault and may_restrict(config_text(path)) else ""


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
