"""Tells an error page from a page about the error: a notice says nothing but the notice."""

import re

_LONGEST_NOTICE = 600
# The share of a notice's words that may be its own, such as a site's name.
_OWN_SHARE = 0.12
_NOTICES = {
    "a not-found notice": r"""page\ (?:was\ )?not\ found | 404\W+not\ found | page\ (?:is\ )?no\ longer
        | (?:page|url|article)\b[^.]{0,50}(?:(?:not|n't)\ (?:be\ )?found
            | (?:not|n't)\ (?:seem\ to\ )?exist|been\ (?:re)?moved)
        | (?:not|n't)\ (?:seem\ to\ )?find\ (?:the|that|this|what)""",
    "a server error notice": r"""internal\ (?:server\ )?error | something\ (?:has\ gone|went)\ wrong | bad\ gateway
        | service\ (?:is\ )?(?:temporarily\ )?unavailable | gateway\ time-?out | error\ (?:has\ )?occurred""",
    "a maintenance notice": r"(?:for|under|undergoing|scheduled|performing)\ maintenance | be\ (?:right\ )?back",
    "a rate-limit notice": r"""too\ many\ requests | rate\ limit(?:ed|\ exceeded)
        | (?:verify|confirm)\ you\ are\ (?:a\ )?human""",
    "a login wall": r"""(?:sign|log)(?:ed|ged)?[ -]?in\ to\ (?:continue|view|see|access)
        | access\ denied | \bforbidden\b | (?:not|n't)\ have\ permission""",
    "an empty template": r"enable\ javascript | coming\ soon | under\ construction | ^\W*loading\W*$",
}
_PATTERNS = {reason: re.compile(pattern, re.VERBOSE) for reason, pattern in _NOTICES.items()}
# A notice states its trouble outright. Advice starts from a condition, or explains.
_ADVICE = re.compile(r"^\W*(?:if|when)\b|\bmeans\b")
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
    # A notice that names a code is somebody's answer.
    names_code = _CODE.search(title) or any(re.search(r"[\d_]", word) for word in own)
    if len(own) > _OWN_SHARE * len(words) or names_code or _ADVICE.search(said):
        return ""
    return next((reason for reason, pattern in _PATTERNS.items() if pattern.search(said)), "")
