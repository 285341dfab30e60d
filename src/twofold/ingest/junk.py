"""Tells an error page from a page about the error: a notice says nothing but the notice."""

import re

_LONGEST_NOTICE = 600
# The share of a notice's words that may be outside the stock vocabulary below, such as a site's name.
_OWN_SHARE = 0.12
NOT_FOUND = "a not-found notice"
LOGIN_WALL = "a login wall"
_SERVER_ERROR, _MAINTENANCE, _RATE_LIMIT = OUTAGES = (
    "a server error notice",
    "a maintenance notice",
    "a rate-limit notice",
)
_NOTICES = {
    NOT_FOUND: r"""page\ (?:was\ )?not\ found | 404\W+not\ found | page\ (?:is\ )?no\ longer
        | (?:page|url|article)\b[^.]{0,50}(?:(?:not|n't)\ (?:be\ )?found
            | (?:not|n't)\ (?:seem\ to\ )?exist|been\ (?:re)?moved)
        | (?:not|n't)\ (?:seem\ to\ )?find\ (?:the|that|this|what)""",
    _SERVER_ERROR: r"""internal\ (?:server\ )?error | something\ (?:has\ gone|went)\ wrong | bad\ gateway
        | service\ (?:is\ )?(?:temporarily\ )?unavailable | gateway\ time-?out | error\ (?:has\ )?occurred""",
    _MAINTENANCE: r"(?:for|under|undergoing|scheduled|performing)\ maintenance | be\ (?:right\ )?back",
    _RATE_LIMIT: r"""too\ many\ requests | rate\ limit(?:ed|\ exceeded)
        | (?:verify|confirm)\ you\ are\ (?:a\ )?human""",
    LOGIN_WALL: r"""(?:sign|log)(?:ed|ged)?[ -]?in\ to\ (?:continue|view|see|access)
        | access\ denied | \bforbidden\b | (?:not|n't)\ have\ permission""",
    "an empty template": r"enable\ javascript | coming\ soon | under\ construction | ^\W*loading\W*$",
}
_PATTERNS = {reason: re.compile(pattern, re.VERBOSE) for reason, pattern in _NOTICES.items()}
# A notice states its trouble outright. Advice starts from a condition, or explains.
_ADVICE = re.compile(r"^\W*(?:if|when)\b|\bmeans\b")
_LONGEST_LOGIN = 300
_LOGIN = re.compile(r"\b(?:sign|log)[ -]?[io]n\b|password", re.IGNORECASE)
_CODE = re.compile(r"\b(?!HTTP|ERROR)[A-Z]+[-_]?\d{3,}")
_NOTICE_WORDS = """
    400 401 403 404 410 429 500 502 503 504 a about access account address administrator again all already an and any
    apache apologise apologize app application are article as at available back bad be been before being bit browser
    but by can cannot changed check checking come coming complete confirm construction contact content continue
    continues cookies could couldn create currently d deleted denied did do does doesn don down due email enable
    encountered end error exceeded exist exists experiencing few find fix for forbidden forgot found from gateway go
    gone had happened has have head help here home homepage http human id if in inconvenience internal is issue it its
    javascript just later like limit limited link ll loading log logged login longer look looking looks made main
    maintenance many may might minute minutes misconfiguration mistyped moment moved must name need nginx no not
    notified now occurred of offline on online oops or our out page password patience performing permission persists
    please problem rate re refresh refreshing reload remember removed request requested requests resource return right
    run scheduled search seconds see seem seems sent server service shortly should sign signed site slow so some
    something soon sorry still support t team temporarily thank thanks that the there this time timeout to too try
    trying unable unavailable under undergoing unexpected up url us use username using ve verify view visit wait was
    we website went were what while whoops will with working wrong you your
"""
_STOCK = frozenset(_NOTICE_WORDS.split())


def junk_reason(title: str, body: str) -> str:
    """Why a page should be hidden, or nothing. A title alone never decides."""
    if len(body) > _LONGEST_NOTICE or body == title:
        return ""
    said = body.lower().replace("’", "'").removeprefix(f"{title.lower()}\n")
    words = re.findall(r"\w+", said)
    own = [word for word in words if word not in _STOCK]
    # A page that names an error code is likely to document it.
    names_code = _CODE.search(title) or any(re.search(r"[\d_]", word) for word in own)
    if len(own) > _OWN_SHARE * len(words) or names_code or _ADVICE.search(said):
        return ""
    return next((reason for reason, pattern in _PATTERNS.items() if pattern.search(said)), "")


def web_junk_reason(title: str, markdown: str, has_password_field: bool = False) -> str:
    """`junk_reason` for a crawled page, which may also be a bare form or have no text at all."""
    lines = [line for line in markdown.splitlines() if line.strip()]
    body = plain(markdown)
    heading = plain(lines[0]) if lines and lines[0].startswith("#") else title
    if has_password_field and len(body) <= _LONGEST_LOGIN and (not body or _LOGIN.search(f"{title} {body}")):
        return LOGIN_WALL
    if all(line.startswith("#") for line in lines) and len(lines) <= 1:
        return junk_reason("", body) or "an empty template"
    return junk_reason(title, body) or junk_reason(heading, body)


def replaced_by_notice(old: str, new: str, has_password_field: bool = False) -> str:
    """The notice that a page's text gave way to, if any. Knowing the old text allows a looser test of the new."""
    before, said = plain(old).lower(), plain(new).lower()
    own = set(re.findall(r"\w+", before)) - _STOCK
    if len(said) > _LONGEST_NOTICE or 2 * len(own & set(re.findall(r"\w+", said))) > len(own):
        return ""
    if has_password_field:
        return LOGIN_WALL
    if _ADVICE.search(said):
        return ""
    return next((reason for reason, found in _PATTERNS.items() if found.search(said) and not found.search(before)), "")


def plain(markdown: str) -> str:
    text = re.sub(r"\]\([^()\s]*\)|\{#[^{}\s]*\}|<a [^<>]*>|</a>|[#*\[\]\\]", "", markdown).replace("’", "'")
    return "\n".join(line.strip() for line in text.splitlines() if line.strip())
