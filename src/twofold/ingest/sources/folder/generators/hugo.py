"""Hugo: routes as in resources/page/page_paths.go and permalinks.go, and anchors as in markup/goldmark/autoid.go."""

import re
import unicodedata
from functools import cached_property
from itertools import chain
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

import regex

from twofold.ingest.sources.folder.generators.config import (
    config_text,
    deep_merged,
    is_on,
    lower_keys,
    mapping,
    mappings,
    text,
    texts,
)
from twofold.ingest.sources.folder.generators.generator import (
    MARKDOWN,
    FrontMatter,
    Generator,
    Heading,
    date_parts,
    filled,
    joined,
    numbered,
)
from twofold.ingest.sources.folder.generators.hugo_content import (
    Cascade,
    ContentTree,
    IndexFile,
    Mount,
    Place,
    cascaded,
    flattened,
    is_selected,
)
from twofold.ingest.sources.folder.generators.patterns import covers, is_found
from twofold.ingest.sources.folder.generators.states import (
    PARTIAL,
    Publication,
    excluded_by,
    scheduled,
    unpublished,
)
from twofold.records import LISTED, PageState, Standing

_FORMATS = ("toml", "yaml", "yml", "json")
_NOT_IN_PATH = regex.compile(r"[^\p{L}\p{Nd}\p{M}\s./\\_#+~@-]")
_NOT_IN_ANCHOR = regex.compile(r"[^\p{L}\p{Nd}_ -]")
# The fields that Hugo takes each date from, first to last, unless `frontmatter` in the config names others.
_DATE_FIELDS = {
    "date": ["date", "publishdate", "pubdate", "published", "lastmod", "modified"],
    "publishdate": ["publishdate", "pubdate", "published", "date"],
    "expirydate": ["expirydate", "unpublishdate"],
}
_UNPUBLISHING = {"draft": "draft: true", "headless": "headless: true", "build": "build.render: never or link"}
_DATE_IN_NAME = "date in the file name"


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
        """The files in config/_default, and then those in config/production, override the config beside them.

        Each holds the settings that it is named for, and `params.fr.toml` holds those of one language.
        """
        config: dict[str, Any] = {}
        overrides = (sorted(self.folder.glob(f"config/{name}/**/*.*")) for name in ("_default", "production"))
        for file in dict.fromkeys(chain([config_file], *overrides)):
            if file.suffix[1:] not in _FORMATS:
                continue
            settings, (key, _, language) = self.load(file), file.stem.lower().partition(".")
            if key not in ("hugo", "config") and not (language and key == "languages"):
                # The file may repeat its name as its only key. A list is under "".
                is_wrapped = settings.keys() in ({key}, {""})
                settings = {key: next(iter(settings.values())) if is_wrapped else settings}
            config = deep_merged(config, {"languages": {language: settings}} if language else settings, lower_keys)
        return config

    def is_site(self) -> bool:
        if not self.config_file:
            return False
        if self.config_file.stem == "hugo" or self.config.keys() & {"baseurl", "cascade", "ignorefiles"}:
            return True
        return self.doubt != LISTED and "baseurl" in config_text(self.config_file).lower()

    def address(self) -> str:
        return text(self.config.get("baseurl"))

    def content(self) -> dict[Path, str]:
        return {
            top: joined(self._prefix(mount.language), "/".join(mount.target.parts))
            for top, mount in self._mounts.items()
        }

    def publication(self, file: PurePosixPath, front: FrontMatter, top: Path) -> Publication:
        mount = self._mounts[top]
        return self._in_tree(file, front, mount).overruled_by(self._exclusion(file, mount))

    def _in_tree(self, file: PurePosixPath, front: FrontMatter, mount: Mount) -> Publication:
        """What follows for a file from its place among sections and bundles."""
        path, folder = mount.folder / file, (mount.target / file).parent
        bundle = self._tree.bundle(folder)
        if bundle and path not in (index.path for index in bundle):
            return self._of_resource(path, mount, bundle)
        publication = self.cascade_of(path, front)
        if not self.is_page(file) and publication.standing == LISTED:
            # Any other file is a resource of the nearest section, and is published only with that section's page.
            sections = self._tree.sections(folder)[:1]
            standing = self._of_index(sections[0]).standing if sections else LISTED
            return publication._replace(standing=standing) if standing.state == PageState.UNPUBLISHED else publication
        return publication

    def cascade_of(self, path: Path, front: FrontMatter) -> Publication:
        """What the cascades above a page give it, and whether Hugo publishes it with those fields and its own."""
        mount = self._mounts[self.top_of(path) or self.folder]
        in_tree = mount.target / path.relative_to(mount.folder).as_posix()
        sections = self._tree.sections(in_tree.parent)
        if doubt := next((section.doubt for section in sections if section.doubt != LISTED), None):
            return Publication(doubt)
        place = self._place(in_tree, self._language_of(path, mount))
        cascades = [Cascade(section.fields.get("cascade"), section.name, section.language) for section in sections]
        for settings in (self._languages.get(place.language, {}), self.config):
            cascades.append(Cascade(settings.get("cascade"), "the site's config"))
        inherited, origins = cascaded(cascades, place)
        own = flattened(front)
        fields = inherited | own
        if key := _unpublishing_field(fields):
            said = _UNPUBLISHING[key]
            publication = Publication(
                unpublished(f"it says {said}" if key in own else f"the cascade in {origins[key]} says {said}")
            )
        else:
            publication = self._by_dates(fields, place)
        return publication._replace(inherited=inherited, origin=origins.get("groups", "a cascade"))

    def _of_resource(self, path: Path, mount: Mount, bundle: list[IndexFile]) -> Publication:
        """A resource has the groups of its bundle's page, and is published only if that page is."""
        language = self._language_of(path, mount)
        index = next((index for index in bundle if index.language == language), bundle[0])
        publication = self._of_index(index)
        if index.fields.get("groups", []) != []:
            inherited = {**publication.inherited, "groups": index.fields["groups"]}
            publication = publication._replace(inherited=inherited, origin=index.name)
        if publication.standing.state == PageState.UNPUBLISHED:
            reason = f"it is a resource of {index.name}, which is unpublished: {publication.standing.reason}"
            return publication._replace(standing=unpublished(reason))
        if publication.standing == LISTED and self.is_page(path):
            return publication._replace(standing=PARTIAL)
        return publication

    def _of_index(self, index: IndexFile) -> Publication:
        return self.cascade_of(index.path, index.fields) if index.doubt == LISTED else Publication(index.doubt)

    def _exclusion(self, file: PurePosixPath, mount: Mount) -> Standing:
        """`ignoreFiles` holds regular expressions for the absolute path of a file or folder. A mount has globs."""
        paths = [(mount.folder / path).as_posix() for path in (file, *file.parents[:-1])]
        if any(is_found(pattern, path) for pattern in texts(self.config.get("ignorefiles")) for path in paths):
            return excluded_by("ignoreFiles")
        if not mount.settings and any(other.settings for other in self._mounts.values()):
            return excluded_by("mounting other folders as content")
        if covers(texts(mount.settings.get("excludefiles")), file):
            return excluded_by("a mount's excludeFiles")
        if (included := texts(mount.settings.get("includefiles"))) and not covers(included, file):
            return excluded_by("a mount's includeFiles")
        if not is_selected(texts(mount.settings.get("files")), lambda glob: covers([glob], file)):
            return excluded_by("a mount's list of files")
        language = self._language_of(mount.folder / file, mount)
        if language in (code.lower() for code in texts(self.config.get("disablelanguages"))):
            return excluded_by("disableLanguages")
        if is_on(self._languages.get(language, {}).get("disabled")):
            return excluded_by(f"languages.{language}.disabled")
        return LISTED

    def _by_dates(self, fields: dict[str, Any], place: Place) -> Publication:
        start_keys = [] if is_on(self.config.get("buildfuture")) else self._date_fields("publishdate")
        end_keys = [] if is_on(self.config.get("buildexpired")) else self._date_fields("expirydate")
        if "date" in start_keys:
            start_keys += self._date_fields("date")
        name = place.path.rpartition("/")[2]
        dates = fields | {_DATE_IN_NAME: name[:10]}
        return scheduled(dates, start_keys, end_keys, text(self.config.get("timezone")))

    def _date_fields(self, date: str) -> list[str]:
        configured = texts(lower_keys(self.config.get("frontmatter")).get(date)) or [":default"]
        meanings = {":default": _DATE_FIELDS[date], ":filename": [_DATE_IN_NAME]}
        return [field for name in configured for field in meanings.get(name.lower(), [name.lower()])]

    def _place(self, in_tree: PurePosixPath, language: str) -> Place:
        stem = self._stem_and_language(in_tree)[0]
        is_index = stem in ("index", "_index")
        parts = in_tree.parent.parts if is_index else (*in_tree.parent.parts, stem)
        kind = "home" if not parts else "section" if stem == "_index" else "page"
        return Place("/" + "/".join(parts).lower().replace(" ", "-"), kind, language)

    def _stem_and_language(self, file: PurePath) -> tuple[str, str]:
        """`lid.fr.md` gives `lid` and `fr`. Without a config, a language is recognised by its form alone."""
        stem, _, code = file.stem.rpartition(".")
        is_language = code.lower() in self._languages if self.config_file else re.fullmatch(r"[a-z]{2}(-\w+)?", code)
        return (stem, code.lower()) if stem and is_language else (file.stem, "")

    def _language_of(self, path: Path, mount: Mount) -> str:
        default = text(self.config.get("defaultcontentlanguage")).lower() or "en"
        return self._stem_and_language(path)[1] or mount.language or default

    @cached_property
    def _mounts(self) -> dict[Path, Mount]:
        mounts = [Mount(self.inner(text(self.config.get("contentdir")) or "content"))]
        for code, language in self._languages.items():
            if folder := text(language.get("contentdir")):
                mounts.append(Mount(self.inner(folder), language=code))
        for settings in map(lower_keys, mappings(lower_keys(self.config.get("module")).get("mounts"))):
            if (target := PurePosixPath(text(settings.get("target"))).parts)[:1] == ("content",):
                source, code = self.inner(text(settings.get("source"))), text(settings.get("lang")).lower()
                mounts.append(Mount(source, PurePosixPath(*target[1:]), code, settings))
        # A folder that is mounted again for another language is a fallback for missing translations.
        by_folder: dict[Path, Mount] = {}
        for mount in mounts:
            if not (mount.folder in by_folder and by_folder[mount.folder].settings):
                by_folder[mount.folder] = mount
        return by_folder

    @cached_property
    def _tree(self) -> ContentTree:
        return ContentTree(list(self._mounts.values()), self._language_of)

    def page(self, file: PurePosixPath, front: FrontMatter, top: Path) -> str | None:
        front, (stem, code) = lower_keys(front), self._stem_and_language(file)
        prefix = self._prefix(code) if code else self.path_of_folder(top)
        if url := text(front.get("url")):
            return "/" + joined(prefix, url + "/" * ("." not in url.rpartition("/")[2])).lstrip("/")
        is_section = stem == "_index" or (stem == "index" and not file.parent.parts)
        folder, name = (file.parent.parent, file.parent.name) if stem in ("index", "_index") else (file.parent, stem)
        folder, name = PurePosixPath(str(folder).replace(" ", "-")), name.replace(" ", "-")
        slug = "" if is_section else text(front.get("slug"))
        path = self._permalink(file, front, name, is_section) or joined(folder, (slug or name).strip("/"))
        path = self._cleaned(path.strip("/"))
        if is_on(self.config.get("uglyurls")):
            return "/" + joined(prefix, joined(path, "index.html") if is_section else f"{path}.html")
        return "/" + joined(prefix, joined(path, ""))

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
        return {code: lower_keys(one) for code, one in lower_keys(self.config.get("languages")).items()} or {"en": {}}


def _unpublishing_field(fields: dict[str, Any]) -> str:
    """The field that keeps Hugo from writing the page, if there is one."""
    if text(lower_keys(fields.get("build")).get("render")).lower() in ("never", "link", "false"):
        return "build"
    return next((key for key in ("draft", "headless") if is_on(fields.get(key))), "")


def _slug(heading: str) -> str:
    return _NOT_IN_ANCHOR.sub("", heading).lower().replace(" ", "-") or "heading"
