"""Docusaurus: routes as in slug.ts, numberPrefix.ts and versions/ of its docs plugin. Anchors are GitHub's."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from twofold.ingest.sources.folder.generators.config import is_on, mapping, read_config, text
from twofold.ingest.sources.folder.generators.generator import (
    PARTIAL,
    FrontMatter,
    Generator,
    Heading,
    Route,
    date_parts,
    joined,
)

# What looks like a date or a version is no number prefix.
_NUMBER_PREFIX = re.compile(r"^(?!\d+[-_.]\d)\d+\s*[-_.]+\s*(?=[^-_.\s])")
_DATED = re.compile(r"(?P<folder>.*?)(?P<date>\d{4}[-/]\d\d?[-/]\d\d?)[-/]?(?P<name>.*)")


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
        return {top: path for top, (path, _) in self._plugins.items()}

    def page(self, file: PurePosixPath, front: FrontMatter, top: Path) -> Route:
        base, kind = self._plugins[top]
        # Docusaurus would not publish _index.md, but whoever has one means it as the folder's page.
        if any(part.startswith("_") for part in file.with_name(file.name.replace("_index.", "index.")).parts):
            return Route(None, PARTIAL)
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
        return Route(f"/{path}")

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
    def _plugins(self) -> dict[Path, tuple[str, str]]:
        """The path and the kind of each folder of pages."""
        if not self.config_file and not (self.folder / "versioned_docs").is_dir():
            return {self.folder: ("", "docs")}
        locales = {"": None} | {locale.name: locale for locale in sorted(self.folder.glob("i18n/*/"))}
        default, found = text(mapping(self.config.get("i18n")).get("defaultLocale")) or "en", {}
        for folder, translated, path, kind in self._folders():
            for code, locale in locales.items():
                top = locale / f"docusaurus-plugin-content-{translated}" if locale else (self.folder / folder).resolve()
                found[top] = (joined("" if code == default else code, path.strip("/")), kind)
        return found

    def _folders(self) -> Iterator[tuple[str, str, str, str]]:
        """Each folder of pages, that of its translations, its path and its kind."""
        listed = [mapping(one) for one in self.config.get("", ())]
        preset = next((one for one in listed if isinstance(one.get("docs", one.get("blog")), dict)), {})
        blog = mapping(preset.get("blog"))
        yield "src/pages", "pages", "", "pages"
        yield text(blog.get("path")) or "blog", "blog", text(blog.get("routeBasePath")) or "blog", "blog"
        for docs in (mapping(preset.get("docs")), *(one for one in listed if "routeBasePath" in one)):
            name = text(docs.get("id")).removeprefix("default")
            own, plugin = f"{name}_" * bool(name), "docs" + f"-{name}" * bool(name)
            for version, path in self._versions(docs, own).items():
                path = joined(text(docs.get("routeBasePath")) or "docs", path)
                if version == "current":
                    yield text(docs.get("path")) or "docs", f"{plugin}/current", path, "docs"
                else:
                    yield f"{own}versioned_docs/version-{version}", f"{plugin}/version-{version}", path, "docs"

    def _versions(self, docs: dict[str, Any], own: str) -> dict[str, str]:
        """The path of each version. The last release has none, and what is not yet released is `next`."""
        folders = self.folder.glob(f"{own}versioned_docs/version-*/")
        names = sorted((folder.name.removeprefix("version-") for folder in folders), key=_numbers, reverse=True)
        listed = read_config(self.folder / f"{own}versions.json").get("", [])
        last = text(docs.get("lastVersion")) or next(map(text, [*listed, *names]), "current")
        paths = {name: name for name in names} | {"current": "next", last: ""}
        given = {name: mapping(one) for name, one in mapping(docs.get("versions")).items()}
        return {name: text(given.get(name, {}).get("path", path)).strip("/") for name, path in paths.items()}


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]+", version)]
