"""Hugo: routes as in resources/page/page_paths.go and permalinks.go, and anchors as in markup/goldmark/autoid.go."""

import re
import unicodedata
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import regex

from twofold.ingest.sources.folder.generators.config import is_on, mapping, read_config, text
from twofold.ingest.sources.folder.generators.generator import (
    MARKDOWN,
    PARTIAL,
    FrontMatter,
    Generator,
    Heading,
    Route,
    date_parts,
    filled,
    joined,
    numbered,
)

_FORMATS = ("toml", "yaml", "yml", "json")
_NOT_IN_PATH = regex.compile(r"[^\p{L}\p{Nd}\p{M}\s./\\_#+~@-]")
_NOT_IN_ANCHOR = regex.compile(r"[^\p{L}\p{Nd}_ -]")


class Hugo(Generator):
    configs = tuple(
        f"{folder}{name}.{suffix}"
        for folder in ("", "config/_default/")
        for name in ("hugo", "config")
        for suffix in _FORMATS
    )
    suffixes = (*MARKDOWN, ".html", ".htm", ".rst")
    templates = ("archetypes", "layouts", "themes", "_vendor")
    copies_files = knows_endings = True

    def read(self, config_file: Path) -> dict[str, Any]:
        """A file in config/_default holds the settings that it is named for."""
        config: dict[str, Any] = {}
        for file in (*sorted(self.folder.glob("config/_default/*.*")), config_file):
            is_main = file.stem in ("hugo", "config")
            config |= _lower(read_config(file)) if is_main else {file.stem: read_config(file)}
        return config

    def is_site(self) -> bool:
        return "baseurl" in self.config or (self.config_file is not None and self.config_file.stem == "hugo")

    def address(self) -> str:
        return text(self.config.get("baseurl"))

    def content(self) -> dict[Path, str]:
        tops = {self.inner(text(self.config.get("contentdir")) or "content"): self._prefix("")}
        for code, language in self._languages.items():
            if folder := text(language.get("contentdir")):
                tops[self.inner(folder)] = self._prefix(code)
        mounts = _lower(self.config.get("module")).get("mounts")
        for mount in map(_lower, mounts if isinstance(mounts, list) else ()):
            if (target := PurePosixPath(text(mount.get("target"))).parts)[:1] == ("content",):
                prefix = self._prefix(text(mount.get("lang")).lower())
                tops[self.inner(text(mount.get("source")))] = joined(prefix, "/".join(target[1:]))
        return tops

    def page(self, file: PurePosixPath, front: FrontMatter, top: Path) -> Route:
        front, (stem, _, code) = _lower(dict(front)), file.stem.rpartition(".")
        # Without a config, a language can only be told by its form.
        is_language = code.lower() in self._languages if self.config_file else re.fullmatch(r"[a-z]{2}(-\w+)?", code)
        stem, code = (stem, code.lower()) if stem and is_language else (file.stem, "")
        # The other files of a leaf bundle are resources of its index.md.
        bundles = file.parents[stem == "index" : -1]
        if is_on(front.get("headless")) or any((top / folder / "index.md").exists() for folder in bundles):
            return Route(None, PARTIAL)
        prefix = self._prefix(code) if code else self.path_of_folder(top)
        if url := text(front.get("url")):
            return Route("/" + joined(prefix, url + "/" * ("." not in url.rpartition("/")[2])).lstrip("/"))
        is_section = stem == "_index" or (stem == "index" and not file.parent.parts)
        folder, name = (file.parent.parent, file.parent.name) if stem in ("index", "_index") else (file.parent, stem)
        folder, name = PurePosixPath(str(folder).replace(" ", "-")), name.replace(" ", "-")
        slug = "" if is_section else text(front.get("slug"))
        path = self._permalink(file, front, name, is_section) or joined(folder, (slug or name).strip("/"))
        path = self._cleaned(path.strip("/"))
        if is_on(self.config.get("uglyurls")):
            return Route("/" + joined(prefix, joined(path, "index.html") if is_section else f"{path}.html"))
        return Route("/" + joined(prefix, joined(path, "")))

    def folder_path(self, folder: PurePosixPath) -> str:
        return self._cleaned("/".join(folder.parts).replace(" ", "-"))

    def _cleaned(self, path: str) -> str:
        if is_on(self.config.get("removepathaccents")):
            path = regex.sub(r"\p{Mn}", "", unicodedata.normalize("NFD", path))
        path = re.sub(r"\s*-\s*|\s+", "-", _NOT_IN_PATH.sub("", path).strip())
        return path if is_on(self.config.get("disablepathtolower")) else path.lower()

    def anchors(self, headings: list[Heading]) -> list[str]:
        return list(numbered(heading.named or _slug(heading.typeset) for heading in headings))

    def _permalink(self, file: PurePosixPath, front: dict[str, Any], name: str, is_section: bool) -> str:
        patterns, section = mapping(self.config.get("permalinks")), file.parts[0]
        own = mapping(patterns.get("section" if is_section else "page")).get(section)
        if not (pattern := text(own) or ("" if is_section else text(patterns.get(section)))):
            return ""
        slug, title = text(front.get("slug")), text(front.get("title")).replace("/", "-")
        values = {"slug": slug or title, "title": title, "section": section}
        values["sections"] = str(file.parent.parent if file.stem.startswith("index") else file.parent)
        for key in ("filename", "contentbasename"):
            values |= {key: name, f"slugor{key}": slug or name}
        return filled(pattern, values | date_parts(text(front.get("date")) or "0001-01-01"))

    def _prefix(self, code: str) -> str:
        default = text(self.config.get("defaultcontentlanguage")).lower() or "en"
        is_bare = code in ("", default) and not is_on(self.config.get("defaultcontentlanguageinsubdir"))
        return "" if is_bare else code or default

    @cached_property
    def _languages(self) -> dict[str, dict[str, Any]]:
        return {code: _lower(one) for code, one in _lower(self.config.get("languages")).items()} or {"en": {}}


def _slug(heading: str) -> str:
    return _NOT_IN_ANCHOR.sub("", heading).lower().replace(" ", "-") or "heading"


def _lower(settings: Any) -> dict[str, Any]:
    """Hugo's keys have no case."""
    return {key.lower(): value for key, value in mapping(settings).items()}
