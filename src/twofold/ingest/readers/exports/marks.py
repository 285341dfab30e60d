"""Reads the columns that say whether a row is public. Such a column is called a mark. docs/exports.md lists them.

A mark has a list of open values, and any other value closes its row. Some names, such as `Visibility`, always make a
column a mark. Others, such as `Status` and `Audience`, do so only if the column's values are about publication.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from twofold.ingest.readers.exports.columns import words
from twofold.ingest.readers.exports.records import Values, is_blank, parsed
from twofold.ingest.readers.fields import key_of
from twofold.stores.filters import canonical

# Names and values are compared in lower case, without spaces or punctuation.
_PRIVATE = "private|internal|confidential|restricted|hidden|agents?only|staffonly|internalonly|internaluse(?:only)?"
_WITHDRAWN = "drafts?|autodraft|unpublished|notpublished|archived|trash|trashed|deleted"
# Spreadsheets save true and false in the language of their user.
_YES = ("true", "yes", "y", "1", "x", "on", "checked", "wahr", "ja", "vrai", "oui", "verdadero", "sí", "waar", "vero")
_NO = ("false", "no", "n", "0", "off", "unchecked", "none", "falsch", "nein", "faux", "non", "falso", "onwaar", "nee")
_SYMBOLS = {**dict.fromkeys("✓✔✅☑", "yes"), **dict.fromkeys("✗✘❌☐", "no")}
_DRAFT = r"(?:auto|first|final|working|in)?draft\w*"
_EVERYONE = "public|everyone|everybody|anyone|anonymous|external"


class _Vocabulary(NamedTuple):
    # The values that leave a row public, in a column that is a mark.
    open: re.Pattern[str]
    # One of these is enough to show that the column is a mark.
    decisive: re.Pattern[str]
    # One of these shows that the column is a mark, if the vocabulary knows at least half of the column's values.
    suggestive: re.Pattern[str]
    # These close their own row, even in a column that is about something else.
    closed: re.Pattern[str]


_STATUSES = _Vocabulary(
    open=re.compile(
        f"{_EVERYONE}|publish|published|live|online|visible|current|active|enabled"
        "|approved|final|released|done|completed?"
    ),
    decisive=re.compile("publish|public|(?:un|not|notyet)?published"),
    suggestive=re.compile(_DRAFT),
    closed=re.compile(f"{_PRIVATE}|{_WITHDRAWN}|notyetpublished|{_DRAFT}"),
)
# These are usual in an editor's workflow, but also describe orders, features and faults.
_IN_REVIEW = re.compile(r"\w*(?:(?<!p)review|approval)")
_EDITORIAL = re.compile(rf"{_IN_REVIEW.pattern}|pending\w*|scheduled\w*|embargoed|retired|expired|outdated|deleted")
_INSIDERS = re.compile(
    rf"{_PRIVATE}|(?:only|all)?(?:agents?(?:andadmins|andmanagers)?|staff|employees"
    r"|(?:registered|loggedin|signedin|authenticated|internal)(?:users|customers)?)"
    r"|\w*(?:partner|reseller|member|subscriber|admin|manager|agent|staff|employee|team|invite)s?only"
    r"|(?:internal|confidential)\w+|support(?:agents|staff)|\w*(?:login|signin|signon|sso)required|passwordprotected"
)
_AUDIENCES = _Vocabulary(
    open=re.compile(
        f"(?:visibleto)?(?:{_EVERYONE}|all|allusers|allvisitors)|generalpublic|open|unrestricted|visible|published"
        "|(?:all)?customers?|customerfacing|endusers?"
    ),
    decisive=re.compile(_EVERYONE),
    suggestive=_INSIDERS,
    closed=_INSIDERS,
)

# What is said of a row's folder, or under a key such as `meta`, is said of the row.
_OWNERS = (
    "article|page|post|doc|document|content|kb|kbknowledgebase|folder|category|section|collection|space|parent"
    "|meta|metadata|fields|customfields|attributes|properties|settings|params|frontmatter|options|flags"
    "|access|permissions|sharing|publication|publishing|status|visibility"
)
_KINDS = re.compile(
    rf"(?:{_OWNERS}){{0,3}}?(?:"
    rf"(?:is)?(?P<private_flag>{_PRIVATE}|{_WITHDRAWN}|(?:password)?protected|securityvisibility)"
    r"|(?:is)?(?P<public_flag>published|publish|public|visible|visibleinpkb)"
    r"|(?P<publication>(?:publish|published|publishing|publication|moderation)(?:status|state))"
    r"|(?P<workflow>workflow(?:status|state))"
    r"|(?P<status>(?:current)?(?:status|state))"
    r"|(?P<visibility>visibility|visibleto|visiblefor)"
    r"|(?P<privacy>privacy)"
    r"|(?P<audience>audience|access|permissions?|whocan(?:view|see|read))"
    r"|(?P<intercom_audience>helpcenteraudience)"
    r"|(?P<readers>can(?:not)?readusercriteria|restrictionsreadrestrictions(?:user|group)results)"
    r")(?:name|value|displayvalue|label|level|type)?"
)
_VOCABULARIES = {
    **dict.fromkeys(("publication", "workflow", "status"), _STATUSES),
    **dict.fromkeys(("visibility", "privacy", "audience"), _AUDIENCES),
}
# A column of one of these kinds is a mark only if its values show it.
_AMBIGUOUS = ("workflow", "status", "audience")
_SEGMENT = re.compile(rf"(?:{_OWNERS})?usersegments?(?:ids?)?\d*")
_PROSE = (
    "notes?|comments?|remarks?|memo|body|content|text|html|markdown|title|answer|description|summary|info|only"
    "|instructions|resolution|details"
)
_PRIVATE_NAME = re.compile(
    rf"(?:.* )?(?:drafts?|unpublished|internal|private|confidential|staff) "
    rf"(?:{_PROSE}|\w+ (?:notes?|comments?))(?: .*)?"
    rf"|(?:.* )?(?:{_PROSE})(?: .*)? (?:draft|unpublished|internal|private|confidential)(?: .*)?"
    r"|(?:agents?|admins?|editors?|reviewers?|work) (?:notes?|comments?|only(?: .*)?)"
    r"|drafts?|unpublished|archived|internal|private|confidential"
)
_REMARK = re.compile(r"(?<=\w)\s*(?:[(\[,;:/\u2013\u2014]|\s-\s).*", re.S)


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """A column's name without its case, spacing and punctuation."""
    return key_of("".join(words(name)))


@lru_cache(maxsize=4096)
def kind_of(name: str) -> str:
    """What kind of mark a column may be, or nothing."""
    match = _KINDS.fullmatch(column_key(name))
    if not (match and (kind := match.lastgroup)):
        return ""
    # `draft.value` and `Status name` may be marks, but `Internal name` and `Public label` hold text.
    has_suffix = match.end(kind) < match.end()
    return "" if kind.endswith("_flag") and has_suffix and "." not in name else kind


@lru_cache(maxsize=4096)
def is_segment(name: str) -> bool:
    """Whether a column holds Zendesk's user segments."""
    return bool(_SEGMENT.fullmatch(key_of(name)))


@lru_cache(maxsize=4096)
def is_private_name(name: str) -> bool:
    """Whether a column's name says that its text is not for readers, as `Internal notes` and `draft.body` do."""
    names = (name, name.partition(".")[0])
    return any(_PRIVATE_NAME.fullmatch(" ".join(words(spelling[:100]))) for spelling in names)


def word_of(value: Any) -> str:
    """A value in the form in which it is compared with words such as `draft`."""
    text = _text_of(value)
    return key_of(text) or _SYMBOLS.get(text[:1], "")


def is_flag(value: Any) -> bool:
    return word_of(value) in _YES + _NO


def says_no(value: Any) -> bool:
    return word_of(value) in _NO


def says_only_public(value: Any) -> bool:
    """Whether a mark's value tells a reader nothing but that the row is public. `Beta` and `404` tell more."""
    return is_flag(value) or bool(
        re.fullmatch(r"publish|published|public|current|online|all|everyone|\d", word_of(value))
    )


def is_about_publication(status: Any) -> bool:
    """Whether a status is about publication when it is taken alone, as `draft` is and `ok` is not."""
    word = _without_remark(status)
    return any(pattern.fullmatch(word) for pattern in (_STATUSES.decisive, _STATUSES.closed, _EDITORIAL))


def closes_part(name: str, value: Any) -> bool:
    """Whether a key of a nested value, such as an attachment's `private`, says that the value is not public."""
    kind = kind_of(name)
    if not kind or is_blank(value):
        return False
    if _VOCABULARIES.get(kind) is _STATUSES:
        return is_about_publication(value) and not _is_open(kind, value)
    return bool(Marks([{name: value}]).cause({name: value}))


class Marks:
    """Reads the marks of one file. Whether a column such as `Status` is a mark depends on all of its rows."""

    def __init__(self, rows: Iterable[Values], titled: bool = True, published: Collection[str] = ()) -> None:
        """`titled` says whether the rows have titles or ids.

        `published` is what the product that wrote the file puts in the `status` of a published row, if that is known.
        """
        self._published = published
        counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for row in rows:
            for name, value in row.items():
                if kind_of(name) in _AMBIGUOUS and not is_blank(value):
                    counts[name].update(map(_without_remark, _items(value)))
        # The columns that are about something other than publication, such as the status of a fault.
        self._ordinary = {name for name in counts if not self._shows_mark(name, counts[name])}
        # Those of them that have several words of their own, such as NOT_FOUND and ABORTED.
        self._topical = {name for name in self._ordinary if len(_foreign_words(name, counts[name])) > 1}
        # A table without titles that gives each value once explains those values.
        self._explained = {name for name in self._topical if not titled and max(counts[name].values()) == 1}

    def cause(self, row: Values) -> str:
        """Why the row is not public, or nothing."""
        for name, value in row.items():
            if kind_of(name) and not is_blank(value) and self._closes(name, value):
                return _cause(name, value)
        return ""

    def says_public(self, name: str, value: Any) -> bool:
        """Whether a value is there to say that its row is public, so that a row without one is in doubt."""
        kind = kind_of(name)
        if kind == "public_flag":
            return word_of(value) in _YES
        is_mark = kind in _VOCABULARIES and name not in self._ordinary
        return is_mark and not is_blank(value) and not self._closes(name, value)

    def _is_vendors_status(self, name: str) -> bool:
        return bool(self._published) and column_key(name) in ("status", "poststatus")

    def _shows_mark(self, name: str, values: Collection[str]) -> bool:
        vocabulary = _VOCABULARIES[kind_of(name)]
        if self._is_vendors_status(name) or any(map(vocabulary.decisive.fullmatch, values)):
            return True
        if kind_of(name) == "workflow" and any(map(_EDITORIAL.fullmatch, values)):
            return True
        mostly_known = len(_foreign_words(name, values)) <= len(values) / 2
        awaits_going_live = vocabulary is _STATUSES and "live" in values and any(map(_IN_REVIEW.fullmatch, values))
        return mostly_known and (awaits_going_live or any(map(vocabulary.suggestive.fullmatch, values)))

    def _closes(self, name: str, value: Any) -> bool:
        kind = kind_of(name)
        if name not in self._ordinary:
            is_published = self._is_vendors_status(name) and word_of(value) in self._published
            return not is_published and not _is_open(kind, value)
        if name in self._explained:
            return False
        if kind == "status" and name in self._topical and word_of(value) == "internal":
            return False  # INTERNAL is also the name of an error.
        return all(_VOCABULARIES[kind].closed.fullmatch(_without_remark(item)) for item in _items(value))


def _is_open(kind: str, value: Any) -> bool:
    """Whether a mark of this kind leaves its row public. The value is not blank."""
    word = word_of(value)
    if kind == "readers":
        return False
    if kind == "intercom_audience":
        return word == "everyone"
    if kind == "private_flag":
        # Several words under a name such as `Internal` are a private note on a public row.
        first, *others = _text_of(value).split() or [""]
        is_note = isinstance(value, dict | list) or (bool(others) and word_of(first) not in _YES)
        return is_note or word in (*_NO, "public")
    if kind == "public_flag":
        # A column named `Published` may say when.
        is_date = bool(re.search(r"\d\d", word)) and not re.match("no(?!v)|un|draft|scheduled|pending", word)
        return word in _YES or is_date or bool(_STATUSES.open.fullmatch(word))
    if kind in ("visibility", "publication") and word in _YES:
        return True
    # A list of audiences is open if one of them is. A date after a word, as in `Published 2025-03-01`, changes nothing.
    return any(_VOCABULARIES[kind].open.fullmatch(word_of(item).rstrip("0123456789")) for item in _items(value))


def _cause(name: str, value: Any) -> str:
    kind, subject = kind_of(name), " ".join(words(name))
    if kind == "readers":
        return "it is only for some readers"
    if kind == "private_flag" and "visibility" not in subject:
        return "it is a draft" if "draft" in subject else f"it is marked {subject.removeprefix('is ')}"
    if kind == "public_flag" and says_no(value):
        return f"its {subject} is false"
    if word_of(value) == "draft":
        return "it is a draft"
    shown = ", ".join(" ".join(_text_of(item).lower().split()) for item in _items(value))
    return f"its {subject} is {shown[:60]}"


def _foreign_words(name: str, values: Iterable[str]) -> list[str]:
    known = (*_VOCABULARIES[kind_of(name)], _EDITORIAL)
    return [value for value in values if not any(pattern.fullmatch(value) for pattern in known)]


def _items(value: Any) -> list[Any]:
    """The values in a cell, which may hold a list. An object in a list is known by its name."""
    held = parsed(value)
    if not isinstance(held, list) or not held:
        return [value]
    return [item.get("name") if isinstance(item, dict) else item for item in held]


def _text_of(value: Any) -> str:
    if isinstance(value, str):
        # pandas saves a column of whole numbers as 1.0 and 2.0, if it has an empty cell.
        return value[:200].strip().removesuffix(".0")
    return canonical(value) if isinstance(value, bool | int | float) else ""


def _without_remark(value: Any) -> str:
    """`Draft (do not send)` gives `draft`."""
    return key_of(_REMARK.sub("", _text_of(value)))
