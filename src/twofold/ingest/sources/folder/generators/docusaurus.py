"""Docusaurus: routes as in slug.ts, numberPrefix.ts and versions/ of its docs plugin. Anchors are GitHub's."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from twofold.ingest.sources.folder.generators.computed import computed_selection
from twofold.ingest.sources.folder.generators.config import (
    complete_list,
    config_text,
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
    date_parts,
    joined,
)
from twofold.ingest.sources.folder.generators.patterns import covers
from twofold.ingest.sources.folder.generators.states import (
    DRAFT_FOLDER,
    PARTIAL,
    Publication,
    excluded_by,
    unpublished,
)
from twofold.records import LISTED, Standing

# What looks like a date or a version is no number prefix.
_NUMBER_PREFIX = re.compile(r"^(?!\d+[-_.]\d)\d+\s*[-_.]+\s*(?=[^-_.\s])")
_KINDS = ("pages", "blog", "docs")
_DATED = re.compile(r"(?P<folder>.*?)(?P<date>\d{4}[-/]\d\d?[-/]\d\d?)[-/]?(?P<name>.*)")


class _Folder(NamedTuple):
    """A folder of pages, which one of the content plugins reads."""

    # Its path on the site.
    path: str
    # The plugin: docs, blog or pages.
    kind: str
    options: dict[str, Any]
    # Unpublished if the config turns off the plugin or this version.
    standing: Standing = LISTED


class Docusaurus(Generator):
    configs = tuple(
        f"{folder}docusaurus.config.{suffix}" for folder in ("", "website/") for suffix in ("js", "ts", "mjs", "cjs")
    )
    templates = ("src/components", "src/theme")

    def __init__(self, folder: Path, config_file: Path | None = None) -> None:
        super().__init__(config_file.parent if config_file else folder, config_file)

    def address(self) -> str:
        return (url := text(self.config.get("url"))) and url.rstrip("/") + text(self.config.get("baseUrl"))

    def content(self) -> dict[Path, str]:
        return {top: folder.path for top, folder in self._plugins.items()}

    def page(self, file: PurePosixPath, front: FrontMatter, top: Path) -> str | None:
        base, kind = self._plugins[top].path, self._plugins[top].kind
        slug, whole = text(front.get("slug")), re.sub(r"(?:^|/)index$", "", str(file.with_suffix("")))
        if kind == "docs":
            path = self._doc(file, front)
        elif kind == "blog" and not slug and (dated := _DATED.fullmatch(whole)):
            date = "/".join(date_parts(dated["date"].replace("/", "-")).values())
            path = f"{date}/{dated['folder']}{dated['name']}"
        else:
            path = slug or whole
        path = joined(base, path.lstrip("/"))
        if text(ending := self.config.get("trailingSlash")):
            path = path.rstrip("/") + "/" * is_on(ending)
        return f"/{path}"

    def publication(self, file: PurePosixPath, front: FrontMatter, top: Path) -> Publication:
        _, kind, options, standing = self._plugins[top]
        if standing != LISTED:
            return Publication(standing)
        if covers(texts(options.get("exclude")), file):
            return Publication(excluded_by(f"{kind}.exclude"))
        if "_drafts" in file.parent.parts:
            return Publication(DRAFT_FOLDER)
        if not self.is_page(file):
            return Publication()
        # Docusaurus would not publish _index.md, but whoever has one means it as the folder's page.
        if any(part.startswith("_") for part in file.with_name(file.name.replace("_index.", "index.")).parts):
            return Publication(PARTIAL)
        included = complete_list(options.get("include"))
        if included is not None and not covers(included, file):
            return Publication(excluded_by(f"{kind}.include"))
        return Publication()

    def unknown_selection(self, top: Path) -> str:
        return computed_selection(self._plugins[top].options, "exclude", "include", "onlyIncludeVersions")

    def folder_path(self, folder: PurePosixPath) -> str:
        return "/".join(_NUMBER_PREFIX.sub("", part) for part in folder.parts)

    def anchors(self, headings: list[Heading]) -> list[str | None]:
        """Its theme gives a top-level heading no id."""
        return ["" if heading.level == 1 else None for heading in headings]

    def _doc(self, file: PurePosixPath, front: FrontMatter) -> str:
        strips = is_on(front.get("parse_number_prefixes"), default=True)
        folder = self.folder_path(file.parent) if strips else file.parent
        if slug := text(front.get("slug")):
            return joined(folder, slug)
        if file.stem.lower() in ("index", "_index", "readme", file.parent.name.lower()):
            return joined(folder, "")
        return joined(folder, text(front.get("id")) or (_NUMBER_PREFIX.sub("", file.stem) if strips else file.stem))

    @cached_property
    def _plugins(self) -> dict[Path, _Folder]:
        """Each folder of pages, with its translations."""
        if not self.config_file and not (self.folder / "versioned_docs").is_dir():
            return {self.folder: _Folder("", "docs", {})}
        default_locale = text(mapping(self.config.get("i18n")).get("defaultLocale")) or "en"
        found = {}
        for source, translated, folder in self._folders():
            path = folder.path.strip("/")
            found[(self.folder / source).resolve()] = folder._replace(path=joined("", path))
            for locale in sorted(self.folder.glob("i18n/*/")):
                prefix = "" if locale.name == default_locale else locale.name
                found[locale / f"docusaurus-plugin-content-{translated}"] = folder._replace(path=joined(prefix, path))
        return found

    def _folders(self) -> Iterator[tuple[str, str, _Folder]]:
        """Where each folder of pages is, what its translations are called, and how it is published."""
        for kind, options, standing in self._instances():
            name = text(options.get("id")).removeprefix("default")
            plugin = f"{kind}-{name}" if name else kind
            source = text(options.get("path")) or ("src/pages" if kind == "pages" else kind)
            base = text(options.get("routeBasePath")) or ("" if kind == "pages" else kind)
            if kind != "docs":
                yield source, plugin, _Folder(base, kind, options, standing)
                continue
            prefix = f"{name}_" if name else ""
            for version, (path, version_standing) in self._versions(options, prefix).items():
                folder = _Folder(
                    joined(base, path), kind, options, version_standing if standing == LISTED else standing
                )
                if version == "current":
                    yield source, f"{plugin}/current", folder
                else:
                    yield f"{prefix}versioned_docs/version-{version}", f"{plugin}/version-{version}", folder

    def _instances(self) -> Iterator[tuple[str, dict[str, Any], Standing]]:
        """The kind and options of each content plugin. The preset's come first, so that the others replace them."""
        objects = mappings(self.config.get(""))
        presets = (found for found in objects if _is_preset(found))
        preset = next(presets, self.config if _is_preset(self.config) else {})
        plugins = [(kind, found) for found in objects if (kind := _plugin_kind(found))]
        typed = config_text(self.config_file) if self.config_file else ""
        for kind in _KINDS:
            # A site often turns off the preset's plugin to add its own, whose options may be computed.
            has_unread_plugin = f"content-{kind}" in typed and kind not in dict(plugins)
            is_off = preset.get(kind) == "false" and not has_unread_plugin
            yield kind, mapping(preset.get(kind)), excluded_by(f"{kind}: false") if is_off else LISTED
        for kind, options in plugins:
            yield kind, options, LISTED

    def _versions(self, docs: dict[str, Any], prefix: str) -> dict[str, tuple[str, Standing]]:
        """The path and standing of each version. The last release has no path, and the unreleased one is `next`."""
        folders = self.folder.glob(f"{prefix}versioned_docs/version-*/")
        names = sorted((folder.name.removeprefix("version-") for folder in folders), key=_numbers, reverse=True)
        released = complete_list(read_config(self.folder / f"{prefix}versions.json").get(""))
        standings = {name: _version_standing(name, docs, released) for name in [*(released or ()), *names, "current"]}
        published = (name for name, standing in standings.items() if standing == LISTED)
        last = text(docs.get("lastVersion")) or next(published, "current")
        versions = {}
        for name, standing in standings.items():
            default_path = "" if name == last else "next" if name == "current" else name
            path = mapping(mapping(docs.get("versions")).get(name)).get("path", default_path)
            versions[name] = (text(path).strip("/"), standing)
        return versions


def _is_preset(options: dict[str, Any]) -> bool:
    is_named = "classic" in text(options.get(""))
    return any(isinstance(options.get(kind), dict) or (is_named and kind in options) for kind in _KINDS)


def _plugin_kind(options: dict[str, Any]) -> str:
    """Which content plugin these options are for, if any. A site's own wrapper is recognised by its options."""
    if named := re.search(r"content-(docs|blog|pages)", text(options.get(""))):
        return named[1]
    return "docs" if "routeBasePath" in options or "sidebarPath" in options else ""


def _version_standing(name: str, docs: dict[str, Any], released: list[str] | None) -> Standing:
    if name == "current":
        if not is_on(docs.get("includeCurrentVersion"), default=True) and name not in (released or ()):
            return excluded_by("includeCurrentVersion: false")
    elif is_on(docs.get("disableVersioning")):
        return excluded_by("disableVersioning")
    elif released is not None and name not in released:
        return unpublished(f"versions.json does not list version {name}")
    included = complete_list(docs.get("onlyIncludeVersions"))
    return LISTED if included is None or name in included else excluded_by("onlyIncludeVersions")


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]+", version)]
