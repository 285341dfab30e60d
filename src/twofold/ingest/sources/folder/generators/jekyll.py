"""Jekyll: routes as in its page.rb, document.rb and url_drop.rb, and anchors as in kramdown's GFM parser."""

import re
from collections import Counter
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import regex

from twofold.ingest.sources.folder.generators.config import is_on, lower_keys, mapping, mappings, text, texts
from twofold.ingest.sources.folder.generators.generator import (
    MARKDOWN,
    FrontMatter,
    Generator,
    Heading,
    filled,
    joined,
)
from twofold.ingest.sources.folder.generators.patterns import covers
from twofold.ingest.sources.folder.generators.states import (
    DRAFT_FOLDER,
    PARTIAL,
    Publication,
    excluded_by,
    scheduled,
    unpublished,
)
from twofold.records import LISTED, PageState, Standing

_STYLES = {
    "date": "/:categories/:year/:month/:day/:title:output_ext",
    "pretty": "/:categories/:year/:month/:day/:title/",
    "ordinal": "/:categories/:year/:y_day/:title:output_ext",
    "weekdate": "/:categories/:year/W:week/:short_day/:title:output_ext",
    "none": "/:categories/:title:output_ext",
}
# The placeholders for a date, in `strftime`'s terms. Python leaves the names of days and months in English.
_DATE_PLACEHOLDERS = {
    "year": "%Y",
    "short_year": "%y",
    "month": "%m",
    "short_month": "%b",
    "long_month": "%B",
    "day": "%d",
    "y_day": "%j",
    "short_day": "%a",
    "long_day": "%A",
    "w_year": "%G",
    "week": "%V",
    "w_day": "%u",
    "hour": "%H",
    "minute": "%M",
    "second": "%S",
}
_DATED = re.compile(r"(\d{4}-\d\d?-\d\d?)-(.*)")
# Pages show what is in these folders.
_PARTIALS = ("_includes", "_layouts", "_sass", "_data")
_ALWAYS_EXCLUDED = ("gemfiles/", "vendor/bundle/", "vendor/cache/", "vendor/gems/", "vendor/ruby/")


class Jekyll(Generator):
    configs = ("_config.yml", "_config.yaml", "_config.toml")
    suffixes = (*MARKDOWN, ".html", ".htm")
    copies_files = knows_endings = True

    def is_site(self) -> bool:
        """Hexo and Jupyter Book have a _config.yml too."""
        return "source_dir" not in self.config and not (self.folder / "_toc.yml").exists()

    def address(self) -> str:
        return (
            url := text(self.config.get("url"))
        ) and f"{url.rstrip('/')}/{text(self.config.get('baseurl')).strip('/')}"

    def content(self) -> dict[Path, str]:
        top = self.inner(text(self.config.get("source")))
        return {top: "", top / text(self.config.get("collections_dir")): ""}

    def page(self, file: PurePosixPath, front: FrontMatter, top: Path) -> str | None:
        kind = self._type_of(file)
        front = self._defaults(file, kind) | dict(front)
        style = text(self.config.get("permalink")) or "date"
        style = _STYLES.get(style, style)
        ending = "/" if style.endswith("/") else ".html" if style.endswith(":output_ext") else ""
        collection = self._collections.get(kind, {})
        if kind == "pages":
            is_index = file.stem in ("index", "_index")
            pattern = "/:path/" if is_index else f"/:path/:basename{ending}"
            values = {"path": "/".join(file.parent.parts), "basename": file.stem}
        else:
            pattern = text(collection.get("permalink")) or (style if kind == "posts" else f"/:collection/:path{ending}")
            values = _of_document(file, front, kind)
        return joined("", filled(text(front.get("permalink")) or pattern, values | {"output_ext": ".html"}))

    def publication(self, file: PurePosixPath, front: FrontMatter, top: Path) -> Publication:
        kind = self._type_of(file)
        defaults = self._defaults(file, kind)
        fields = lower_keys(defaults) | lower_keys(front)
        publication = Publication(self._standing_by_path(file, kind))
        if publication.standing.state != PageState.UNPUBLISHED and not is_on(fields.get("published"), default=True):
            if "published" in lower_keys(defaults):
                publication = Publication(excluded_by("published: false under defaults"))
        elif publication.standing == LISTED and kind != "pages" and not is_on(self.config.get("future")):
            dated = _DATED.fullmatch(file.stem)
            dates = {"date": fields.get("date"), "date in the file name": dated and dated[1]}
            publication = scheduled(dates, list(dates), [], text(self.config.get("timezone")))
        return publication._replace(inherited=defaults, origin=self.config_file.name if self.config_file else "")

    def _type_of(self, file: PurePosixPath) -> str:
        """`pages`, `posts` or the name of a collection. Without a config, any top folder with a `_` is a collection."""
        folders = file.parent.parts
        if "_posts" in folders:
            return "posts"
        if folders and folders[0].startswith("_") and (folders[0][1:] in self._collections or not self.config_file):
            return folders[0][1:]
        return "pages"

    def _names(self, key: str) -> list[str]:
        """A list, or one text with commas."""
        value = self.config.get(key)
        return texts(value.split(",") if isinstance(value, str) else value)

    def _standing_by_path(self, file: PurePosixPath, kind: str) -> Standing:
        """Jekyll walks down the folders, and tests each name as in its entry_filter.rb."""
        included = self._names("include")
        excluded = [*_ALWAYS_EXCLUDED, *(glob for glob in self._names("exclude") if glob not in included)]
        if str(file) in included:
            return LISTED
        for path in (*reversed(file.parents[:-1]), file):
            name = path.name
            if _is_named(included, name):
                continue
            if _is_named(excluded, str(path)):
                return excluded_by("exclude")
            if name == "_drafts":
                return DRAFT_FOLDER
            if name in _PARTIALS:
                return PARTIAL
            # Jekyll would not publish _index.md, but whoever has one means it as the folder's page.
            is_known = path.stem == "_index" or (kind != "pages" and name == f"_{kind}")
            if not is_known and (name.startswith(("_", "#", "~")) or name.endswith("~")):
                return unpublished(f"Jekyll does not publish {name} unless include in the site's config names it")
        if kind == "posts" and self.is_page(file) and not _DATED.fullmatch(file.stem):
            return unpublished("Jekyll does not publish a post whose file name has no date")
        if kind in self._collections and kind != "posts" and not is_on(self._collections[kind].get("output")):
            reason = f"the collection {kind} lacks output: true, so the site shows it only within other pages"
            return Standing(PageState.UNLISTED, reason)
        return LISTED

    def folder_path(self, folder: PurePosixPath) -> str:
        return "/".join(folder.parts).removeprefix("_")

    def anchors(self, headings: list[Heading]) -> list[str]:
        anchors, counts = [], Counter[str]()
        for heading in headings:
            slug = regex.sub(r"[^\w\- ]", "", heading.typeset.lower()).replace(" ", "-")
            anchors.append(heading.named or (f"{slug}-{counts[slug]}" if counts[slug] else slug))
            counts[slug] += not heading.named
        return anchors

    def _defaults(self, file: PurePosixPath, kind: str) -> dict[str, Any]:
        """The scope with the longest path wins, then one that names a type, and then the last."""
        applying = []
        for default in mappings(self.config.get("defaults")):
            scope = mapping(default.get("scope"))
            path, scope_type = text(scope.get("path")), text(scope.get("type"))
            if scope_type in ("", kind) and self._is_in_scope(file, path, kind):
                values = dict(mapping(default.get("values")))
                # A `groups` line with the wrong indentation stays nested, which withholds the page.
                for holder, fields in (("defaults", default), ("scope", scope)):
                    if "groups" in fields:
                        values[holder] = {"groups": fields["groups"]}
                applying.append(((len(path), bool(scope_type)), values))
        applying.sort(key=lambda ranked: ranked[0])
        return {key: value for _, values in applying for key, value in values.items()}

    def _is_in_scope(self, file: PurePosixPath, path: str, kind: str) -> bool:
        path = path.removeprefix("./").lstrip("/").removeprefix(f"{text(self.config.get('collections_dir'))}/")
        if path in ("", ".") or covers([path], file):
            return True
        # Jekyll 4 compares the paths as text, so `_docs/beta` also keeps `_docs/beta-2.md` from being published.
        return kind != "pages" and str(file).startswith(path)

    @cached_property
    def _collections(self) -> dict[str, dict[str, Any]]:
        """The config has either a map of their settings, or a list of their names."""
        given = self.config.get("collections")
        return {name: {} for name in texts(given)} | {name: mapping(value) for name, value in mapping(given).items()}


def _is_named(globs: list[str], path: str) -> bool:
    """To Jekyll, `*` crosses folders, and a pattern also matches every path that starts with it."""
    relative = (glob.removeprefix("./").lstrip("/") for glob in globs)
    return any(fnmatchcase(path, glob) or f"{path}/".startswith(glob) for glob in relative if glob)


def _of_document(file: PurePosixPath, front: FrontMatter, kind: str) -> dict[str, str]:
    """What a permalink may name of a post, or of a page in a collection."""
    at, dated = file.parts.index(f"_{kind}"), _DATED.fullmatch(file.stem)
    slug = text(front.get("slug")) or (dated[2] if dated else file.stem)
    listed = front.get("categories")
    given = [*texts(front.get("category")), *(texts(listed) if isinstance(listed, list) else text(listed).split())]
    categories = list(dict.fromkeys(one.lower() for one in (*file.parts[:at], *given)))
    return _of_date(text(front.get("date")) or (dated[1] if dated else "")) | {
        "collection": kind,
        "path": "/".join(file.with_suffix("").parts[at + 1 :]),
        "categories": "/".join(categories),
        "slugified_categories": "/".join(dict.fromkeys(map(_slug, categories))),
        "name": _slug(file.stem).lower(),
        "slug": _slug(slug).lower(),
        "title": _slug(slug, kept="._~!$&'()+,;=@"),
    }


def _of_date(date: str) -> dict[str, str]:
    """What a permalink may name of a date, which is taken as it is typed, whatever its time zone."""
    found = re.match(r"(\d{4})-(\d\d?)-(\d\d?)(?:[T ]+(\d\d?):(\d\d)(?::(\d\d))?)?", date)
    if not found:
        return {}
    year, month, day, hour, minute, second = map(int, found.groups("0"))
    try:
        moment = datetime(year, month, day, hour, minute, second)
    except ValueError:
        return {}
    values = {name: moment.strftime(form) for name, form in _DATE_PLACEHOLDERS.items()}
    return values | {"i_month": str(month), "i_day": str(day)}


def _slug(name: str, kept: str = "") -> str:
    return regex.sub(rf"[^\p{{M}}\p{{L}}\p{{Nd}}{kept}]+", "-", name).strip("-")
