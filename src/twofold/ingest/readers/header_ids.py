"""Keeps a document findable by the number in its running header or footer, which is no part of its text."""

import re
from collections.abc import Iterable
from typing import Any

_TOKEN = re.compile(r"\w++(?:[-./]\w++)*+")
# Page numbers, section numbers, years and dates do not count as ids.
_ID = re.compile(r"(?=.*\d)(?=.*[^\W\d]).{3,}|\d{5,}|(?!\d{4}-\d\d-\d\d$)\d{3,}(?:-\d++)++")
_LONGEST = 50
_MOST = 20


def header_metadata(lines: Iterable[str]) -> dict[str, Any]:
    tokens = dict.fromkeys(token for line in lines for token in _TOKEN.findall(line))
    ids = [token for token in tokens if len(token) <= _LONGEST and _ID.fullmatch(token)]
    return {"keywords": ids[:_MOST]} if ids else {}
