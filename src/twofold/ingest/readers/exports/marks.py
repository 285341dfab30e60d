"""The ways in which an export marks a row, or a part of one, as not public. docs/exports.md lists them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Any

from twofold.ingest.readers.exports.columns import words
from twofold.ingest.readers.fields import key_of
from twofold.stores.filters import canonical

# Names and values are compared in lower case, without spaces or punctuation.
_PRIVATE = "private|internal|confidential|restricted|hidden|agents?only|staffonly|internalonly|internaluse(?:only)?"
_WITHDRAWN = "drafts?|autodraft|unpublished|notpublished|archived|trash|trashed"
# These words also describe orders, features and errors.
_MAYBE_WITHDRAWN = re.compile(
    r"(?:in|under|needs|pending|readyfor|awaiting)?(?:review|approval)|pending\w*|scheduled\w*|future|retired|expired"
    r"|outdated|obsolete|historical|deleted|archive|inprogress|wip|rejected|inactive|disabled|offline"
)
PUBLISHED = re.compile("publish|published|public|current")
_NEUTRAL = re.compile("|active|live|online|approved|final|external")
_CLOSED = re.compile(f"{_PRIVATE}|{_WITHDRAWN}")
_INSIDERS = re.compile(
    rf"{_PRIVATE}|(?:only|all)?(?:agents?(?:andadmins|andmanagers)?|staff|employees"
    r"|(?:registered|loggedin|signedin|authenticated|internal)(?:users)?)(?:only)?"
)
_SOME_READERS = re.compile(r"(?:admins?|managers|members|paid|tiers|team|selected\w+|password\w*|protected)(?:only)?")
_YES = ("true", "yes", "y", "1", "x", "on", "checked")
_NO = ("false", "no", "n", "0", "off")

# What is said of a row's folder, or under a key such as `meta`, is said of the row.
_OWNERS = (
    "article|page|post|doc|document|content|kb|folder|category|section|collection|space|parent"
    "|meta|metadata|fields|attributes|properties|settings"
)
_KINDS = re.compile(
    rf"(?:{_OWNERS}){{0,3}}(?:"
    rf"(?:is)?(?P<closed_if>{_PRIVATE}|{_WITHDRAWN}|deleted|(?:password)?protected)"
    r"|(?:is)?(?P<open_if>published|publish|public|visible|visibleinpkb)"
    r"|(?P<workflow>(?:publish|publishing|publication|workflow|moderation)(?:status|state))"
    r"|(?P<status>(?:current)?(?:status|state))"
    r"|(?P<visibility>visibility|visibleto|privacy)"
    r"|(?P<audience>audience|access|accesslevel|permission)"
    r"|(?P<readers>canreadusercriteria|restrictionsreadrestrictions(?:user|group)results)"
    r"|(?P<active>active)|(?P<password>password)"
    r")(?:name|value|label)?"
)
_SEGMENT = re.compile(rf"(?:{_OWNERS})?usersegments?(?:ids?)?\d*")
# A number, or a common word, is a mark only beside the columns of the product that gives it that meaning.
_VENDORS = {
    "freshdesk": {"descriptiontext", "descunhtml", "folderid", "thumbsup", "foldervisibility", "articlescount"},
    "document360": {"publicversion", "latestversion"},
    "servicenow": {"workflowstate", "kbknowledgebase"},
    "wordpress": {"contentrendered", "postcontent", "poststatus"},
    "confluence": {"bodystoragevalue"},
    "zoho": {"latestversionstatus", "permission"},
}
_PROSE = "notes?|comments?|remarks?|memo|body|content|text|html|markdown|title|answer|description|summary|info|only"
_PRIVATE_NAME = re.compile(
    rf"(?:.* )?(?:drafts?|unpublished|internal|private|confidential|staff) "
    rf"(?:{_PROSE}|\w+ (?:notes?|comments?))(?: .*)?"
    rf"|(?:.* )?(?:{_PROSE})(?: .*)? (?:draft|unpublished|internal|private|confidential)(?: .*)?"
    r"|(?:agents?|admins?|editors?|reviewers?|work) (?:notes?|comments?|only)"
    r"|drafts?|unpublished|archived|internal|private|confidential"
)


def said(value: Any) -> str:
    """A value in the form in which it is compared with status words such as `draft`."""
    text = "" if value is None or isinstance(value, dict | list) else canonical(value)
    return key_of(text) if len(text) < 60 else ""


@lru_cache(maxsize=4096)
def kind_of(name: str) -> str:
    """What kind of mark a column may hold, or nothing."""
    match = _KINDS.fullmatch(key_of(name))
    return (match.lastgroup or "") if match else ""


@lru_cache(maxsize=4096)
def is_segment(name: str) -> bool:
    return bool(_SEGMENT.fullmatch(key_of(name)))


@lru_cache(maxsize=4096)
def is_private_name(name: str) -> bool:
    """Whether a column's name says that its text is not for readers, as `Internal notes` and `draft.body` do."""
    names = (name, name.partition(".")[0])
    return any(_PRIVATE_NAME.fullmatch(" ".join(words(one[:100]))) for one in names)


def is_flag(value: Any) -> bool:
    return said(value) in _YES + _NO


class Marks:
    """Reads the marks of one file. What a status means depends on the other columns, and on the other rows."""

    def __init__(self, rows: Iterable[Mapping[str, Any]] = (), titled: bool = True) -> None:
        names: set[str] = set()
        statuses: defaultdict[str, list[str]] = defaultdict(list)
        for row in rows:
            names.update(row)
            for name in row:
                if kind_of(name) == "status":
                    statuses[name].append(said(row[name]))
        keys = set(map(key_of, names))
        self._vendors = {vendor for vendor, own in _VENDORS.items() if own & keys}
        self._workflows = {name for name, values in statuses.items() if any(map(PUBLISHED.fullmatch, set(values)))}
        # A status column with words of its own, such as NOT_FOUND or Paid, is about something other than the row.
        self._topical = {name for name, values in statuses.items() if _foreign(set(values)) > 1}
        self._glossaries = {
            name for name in self._topical if not titled and len(set(statuses[name])) == len(statuses[name])
        }

    def cause(self, row: Mapping[str, Any]) -> str:
        """Why the row is not public, or nothing."""
        return next((cause for name in row if kind_of(name) and (cause := self._cause(name, row[name]))), "")

    def _cause(self, name: str, value: Any) -> str:
        kind, word, subject = kind_of(name), said(value), " ".join(words(name))
        if kind == "readers" or (kind == "password" and "wordpress" in self._vendors):
            return "it is only for some readers" if value else ""
        if isinstance(value, list):
            causes = [self._cause(name, one) for one in value]
            return causes[0] if causes and all(causes) else ""
        if kind == "closed_if" and word in _YES:
            return "it is a draft" if "draft" in subject else f"it is marked {subject.removeprefix('is ')}"
        if kind == "open_if" or (kind == "active" and "servicenow" in self._vendors):
            return f"its {subject} is false" if word in _NO else ""
        if kind in ("status", "workflow") and self._is_withdrawn(name, word):
            draft = word == "draft" or word.isdigit()
            return "it is a draft" if draft else f"its {subject} is {canonical(value).lower()}"
        if kind in ("visibility", "audience") and self._is_limited(kind, word):
            return f"its {subject} is {canonical(value).lower()}"
        return ""

    def _is_withdrawn(self, name: str, word: str) -> bool:
        if word.isdigit():
            return (word == "1" and "freshdesk" in self._vendors) or (word != "3" and "document360" in self._vendors)
        if kind_of(name) == "workflow" or name in self._workflows or self._vendors - {"freshdesk"}:
            return bool(_CLOSED.fullmatch(word) or _MAYBE_WITHDRAWN.fullmatch(word))
        if name in self._glossaries or (word == "internal" and name in self._topical):
            return False
        return bool(_CLOSED.fullmatch(word))

    def _is_limited(self, kind: str, word: str) -> bool:
        if kind == "visibility" and word.isdigit():
            return word != "1" and "freshdesk" in self._vendors
        return bool(_INSIDERS.fullmatch(word) or (kind == "visibility" and _SOME_READERS.fullmatch(word)))


def _foreign(statuses: Collection[str]) -> int:
    known = (PUBLISHED, _NEUTRAL, _CLOSED, _MAYBE_WITHDRAWN)
    return sum(not any(pattern.fullmatch(status) for pattern in known) for status in statuses)
