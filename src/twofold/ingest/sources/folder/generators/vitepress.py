"""VitePress: a page for each markdown file, and anchors as in the slugify of @mdit-vue/shared."""

import re
import unicodedata
from pathlib import Path, PurePosixPath

from twofold.ingest.sources.folder.generators.computed import computed_selection
from twofold.ingest.sources.folder.generators.config import is_on, mapping, text, texts
from twofold.ingest.sources.folder.generators.generator import (
    FrontMatter,
    Generator,
    Heading,
    numbered,
)
from twofold.ingest.sources.folder.generators.patterns import covers
from twofold.ingest.sources.folder.generators.states import (
    Publication,
    excluded_by,
)
from twofold.records import LISTED

_SPECIAL = re.compile(r"""[\s~`!@#$%^&*()\-_+=\[\]{}|\\;:"'“”‘’<>,.?/]+""")


class VitePress(Generator):
    configs = tuple(
        f".vitepress/{name}.{suffix}" for name in ("config", "config/index") for suffix in ("ts", "mts", "js", "mjs")
    )

    def address(self) -> str:
        host, base = text(mapping(self.config.get("sitemap")).get("hostname")), text(self.config.get("base"))
        return host and host.rstrip("/").removesuffix(base.rstrip("/")) + base

    def content(self) -> dict[Path, str]:
        return {self.inner(text(self.config.get("srcDir"))): ""}

    def page(self, file: PurePosixPath, front: FrontMatter, top: Path) -> str | None:
        path = self._rewritten(str(file)).removesuffix(file.suffix)
        return re.sub(r"(^|/)index$", r"\1", path) if is_on(self.config.get("cleanUrls")) else f"{path}.html"

    def publication(self, file: PurePosixPath, front: FrontMatter, top: Path) -> Publication:
        is_excluded = covers(texts(self.config.get("srcExclude")), file)
        return Publication(excluded_by("srcExclude") if is_excluded else LISTED)

    def unknown_selection(self, top: Path) -> str:
        return computed_selection(self.config, "srcExclude")

    def anchors(self, headings: list[Heading]) -> list[str]:
        return list(numbered(heading.named or _slug(heading) for heading in headings))

    def _rewritten(self, file: str) -> str:
        """`rewrites` maps paths, in which `:name` stands for one part, and `:name*` or `:name(.*)` for the rest."""
        parts = file.split("/")
        for old, new in mapping(self.config.get("rewrites")).items():
            wanted = old.split("/")
            last = len(wanted) - 1
            given = [*parts[:last], "/".join(parts[last:])] if "*" in wanted[last] else parts
            pairs = list(zip(wanted, given, strict=False))
            if len(given) == len(wanted) and all(one == part or one.startswith(":") for one, part in pairs):
                values = {one.rstrip("(.*)"): part for one, part in pairs}
                return "/".join(values.get(one.rstrip("(.*)"), one) for one in text(new).split("/"))
        return file


def _slug(heading: Heading) -> str:
    # VitePress leaves an entity as it was typed.
    shown = heading._replace(markdown=re.sub(r"&(#?\w++);", r" \1 ", heading.markdown)).text
    bare = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", shown))
    return re.sub(r"^(?=[0-9])", "_", _SPECIAL.sub("-", bare).strip("-")).lower()
