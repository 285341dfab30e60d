"""Detects a page's version from its id or its URL, and puts versions in order."""

import math
import re
from functools import lru_cache
from pathlib import PurePosixPath

from twofold.caches import MB, cached, until_close
from twofold.records import Page

VERSION_KEY = "version"
DOCUSAURUS_VERSIONS = "versioned_docs/"
_PRE_RELEASE = r"(?:[-._]?(?:alpha|beta|rc|pre|preview|dev|next|canary|a|b)[-.]?\d{0,4})"
_MORE_NUMBERS = r"(?:\.(?:\d{1,3}|x))"
# A folder that is a version. A number needs a prefix or a dot, or years, chapters and row ids would be versions.
_FOLDER = re.compile(
    rf"""(?<![^/])(?:
        versioned_docs/version-(?P<docusaurus>[^/]+)
      | (?:v|v\.|version[-_ /]v?|versions/v?|release-v?(?=\d+\.))
        (?P<prefixed>\d{{1,4}}{_MORE_NUMBERS}{{0,3}}{_PRE_RELEASE}?)
      | (?P<dotted>(?:0|[1-9]\d{{0,2}}){_MORE_NUMBERS}{{1,2}}{_PRE_RELEASE}?)
      | (?P<named>latest|stable|next|nightly)
      | (?<=/en/)(?P<branch>dev|devel|main|master|current)
      | (?<=/docusaurus-plugin-content-docs/)(?P<unreleased>current)
    )(?=/)""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_NUMBERED = re.compile(r"(?<![^/])(?:chapter|section|part|lesson|unit|module|step|exercise)s?/$", re.IGNORECASE)
_NUMBERS = re.compile(r"\D{0,20}?(\d{1,9}(?:\.(?:\d{1,9}|x)){0,5})(.*)", re.DOTALL)
_NUMBERED_VERSION = re.compile(rf"v?\d{{1,9}}(?:\.(?:\d{{1,9}}|x)){{0,5}}{_PRE_RELEASE}?", re.IGNORECASE | re.ASCII)
# These names stand for the newest release.
_ALIASES = {"stable": 4, "current": 4, "latest": 3}


def version_of(page: Page) -> str:
    """The outermost folder that names a version, without its prefix: `v1.10/` gives "1.10". Empty if there is none."""
    folder = _version_folder(page.id) or (page.url and _version_folder(_folders_of_url(page)))
    if not folder:
        return ""
    return "next" if folder["unreleased"] else folder[folder.lastgroup or 0].lower()


@cached(MB)
def version_order(version: str) -> tuple[int, tuple[float, ...], tuple[str | int, ...]]:
    """A sort key, newest last: no version, names such as `next`, pre-releases, releases, `latest`, `stable`."""
    version = version.strip().lower()
    if not (numbered := _NUMBERS.fullmatch(version)):
        return _ALIASES.get(version, 0 if version else -1), (), ()
    numbers = [math.inf if number == "x" else int(number) for number in numbered[1].split(".")]
    while numbers and not numbers[-1]:  # 2.0 is 2.
        numbers.pop()
    suffix = tuple(int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d{1,9})", numbered[2])))
    return 1 if re.match(_PRE_RELEASE, numbered[2]) else 2, tuple(numbers), suffix


@cached(MB)
def sortable(version: str) -> str:
    """ASCII text that sorts as numbered versions do, for range filters. It is empty for a name such as `latest`.

    1.10 follows 1.9, and a pre-release stands just below its own release. Stores keep this text, so it must not change.
    """
    if not is_numbered(version):
        return ""
    kind, numbers, suffix = version_order(version)
    # Each number has ten digits after a dot. The end of a list is a "!", which sorts before both dots and digits.
    release = "".join(".x" if number == math.inf else f".{number:010}" for number in numbers)
    label = "".join(f"{part:010}" if isinstance(part, int) else f"{part}!" for part in suffix)
    return f"{release}!{kind}{label}"


def is_numbered(version: str) -> bool:
    """Whether it is a version number, and not a name such as `latest`, a date or a commit's hash."""
    return bool(_NUMBERED_VERSION.fullmatch(version))


def is_within(version: str, named: str) -> bool:
    """Whether a name such as "29" or "2.4" can mean this version: 29.7 for the first, and 2.x for the second."""
    one, other = (_NUMBERS.fullmatch(text.lower()) for text in (version, named))
    if not one or not other or (other[2] and other[2] != one[2]):
        return False
    pairs = zip(one[1].split("."), other[1].split("."), strict=False)
    return all("x" in pair or int(pair[0]) == int(pair[1]) for pair in pairs)


def around_version(path: str) -> tuple[str, str] | None:
    """What stands before and after a path's version: `docs/v2/a.md` gives `docs/` and `/a.md`."""
    folder = _version_folder(path)
    return (path[: folder.start()], path[folder.end() :]) if folder else None


def without_version(path: str) -> str:
    """The path that all versions of a page share."""
    if not (folder := _version_folder(path)):
        return path
    return path[: folder.start()] + ("docs/" if folder["docusaurus"] else "") + path[folder.end() + 1 :]


@until_close
@lru_cache(2**13)
def _version_folder(path: str) -> re.Match[str] | None:
    folders = _FOLDER.finditer(path)
    return next((one for one in folders if not (one["dotted"] and _NUMBERED.search(path, 0, one.start()))), None)


def _folders_of_url(page: Page) -> str:
    """The route of `blog/v2.md` ends in `/v2/`, which is the page's name and no folder."""
    path, file = re.split(r"[?#]", page.url, maxsplit=1)[0], PurePosixPath(page.id)
    path = path.partition("://")[2].partition("/")[2] if "://" in path else path
    is_named = not page.id.endswith("/") and PurePosixPath(path).name in (file.name, file.stem)
    return f"/{path.rstrip('/') if is_named else path}"
