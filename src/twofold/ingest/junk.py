"""Recognises a notice that is served in place of a page, such as an error page, a login wall or a bot check.

An article about an error quotes the same phrases as the error page. They differ in what else they say: a notice uses
hardly any words beyond the small vocabulary that all notices share.
"""

import re

NOT_FOUND = "a not-found notice"
LOGIN_WALL = "a login wall"
_EMPTY_TEMPLATE = "an empty template"
# These notices are temporary, and say nothing about the page that they stand in for.
_SERVER_ERROR, _MAINTENANCE, _RATE_LIMIT, _BOT_CHECK = OUTAGES = (
    "a server error notice",
    "a maintenance notice",
    "a rate-limit notice",
    "a bot check",
)
# The HTML reader gives this text for a page that has the markup of a bot check, whatever the page's language.
BOT_CHECK_TEXT = "Verify that you are human to continue."

# In characters. A longer page is never taken for a notice.
_LONGEST_NOTICE = 600
_LONGEST_LOGIN_FORM = 300
LONGEST_BOT_CHECK = 1500
# The share of a notice's words that may be outside the vocabulary below, such as a site's name.
_MOST_OTHER_WORDS = 0.12
_MOST_OTHER_WORDS_UNDER_A_BOT_CHECK_TITLE = 0.25

# The phrases by which each kind of notice states its trouble. The first kind that matches is the page's.
_PHRASES = {
    _BOT_CHECK: r"""(?:verify|confirm|prove|sure|check)\w*\ (?:that\ |if\ )?you(?:\ are|'re)
            \ (?:a\ )?(?:human|real\ person|not\ a\ (?:ro)?bot)
        | (?:checking|verifying)\ (?:your\ browser|(?:if\ )?(?:the\ site|your)\ connection)
        | (?:are\ you|you\ were|i'm\ not)\ a\ (?:ro)?bot | are\ you\ (?:a\ )?human | you\ are\ a\ (?:ro)?bot
        | (?:complete|solve)\ the\ (?:security\ check|captcha|challenge) | performing\ security\ verification
        | review\ the\ security\ of\ your\ connection | enable\ javascript\ and\ cookies\ to\ continue
        | enable\ js\ and\ disable\ any\ ad\ blocker | incapsula\ incident\ id | using\ automation\ tools
        | detected\ unusual\ (?:traffic|activity)\ from\ your | request\ is\ being\ verified
        | whether\ you\ are\ a\ human""",
    NOT_FOUND: r"""page\ (?:was\ )?not\ found | 404\W+not\ found | page\ (?:is\ )?no\ longer
        | (?:page|url|article)\b[^.]{0,50}(?:(?:not|n't)\ (?:be\ )?found
            | (?:not|n't)\ (?:seem\ to\ )?exist|been\ (?:re)?moved)
        | (?:not|n't)\ (?:seem\ to\ )?find\ (?:the|that|this|what)""",
    _SERVER_ERROR: r"""internal\ (?:server\ )?error | something\ (?:has\ gone|went)\ wrong | bad\ gateway
        | service\ (?:is\ )?(?:temporarily\ )?unavailable | gateway\ time-?out | error\ (?:has\ )?occurred""",
    _MAINTENANCE: r"(?:for|under|undergoing|scheduled|performing)\ maintenance | be\ (?:right\ )?back",
    _RATE_LIMIT: r"""too\ many\ requests | rate\ limit(?:ed|\ exceeded)""",
    LOGIN_WALL: r"""(?:sign|log)(?:ed|ged)?[ -]?in\ to\ (?:continue|view|see|access)
        | access\ denied | \bforbidden\b | (?:not|n't)\ have\ permission""",
    _EMPTY_TEMPLATE: r"enable\ javascript | coming\ soon | under\ construction | ^\W*loading\W*$",
}
_PATTERNS = {reason: re.compile(phrases, re.VERBOSE) for reason, phrases in _PHRASES.items()}
# Whole titles that the vendors of bot checks use.
_BOT_CHECK_TITLE = re.compile(
    r"""(?:just\ a\ moment | one\ moment,?\ please | attention\ required!?\ \|\ cloudflare | pardon\ our\ interruption
    | (?:human|bot)\ verification | vercel\ security\ checkpoint | ddos-guard | client\ challenge | robot\ check
    | making\ sure\ you're\ not\ a\ bot | access\ to\ this\ page\ has\ been\ denied | challenge\ validation
    | robot\ challenge\ screen | radware\ (?:bot\ manager\ )?captcha(?:\ page)?)\W*""",
    re.VERBOSE,
)
# A notice states its trouble outright. Advice starts from a condition, or explains.
_ADVICE = re.compile(r"^\W*(?:if|when)\b|\bmeans\b")
_QUESTION_TITLE = re.compile(r"(?:why|what|how)\b")
_WAIT = re.compile(r"\b(?:wait|seconds|moments?|automatic|redirect|loading|ray id|reference)")
_LOGIN_WORDS = re.compile(r"\b(?:sign|log)[ -]?[io]n\b|password", re.IGNORECASE)
_ERROR_CODE = re.compile(r"\b(?!HTTP|ERROR)[A-Z]+[-_]?\d{3,}")
# A bot check names the site's host, and the request's id or address.
_HOST_OR_ID = re.compile(r"(?<!\S)\S*?(?:\d|\w\.\w)\S*")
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
_BOT_CHECK_WORDS = """
    accepting accessing action activity ad additional after against akamai allow anubis anything attack attention
    automated automatic automatically automation because believe below block blocked blocker blocking bot bots box
    browsing button captcha challenge characters checkpoint checks click cloudflare code completing computer
    connection continuing cookie datadome ddos detected disable disabled displayed enabled ensure enter extension
    following ghostery gives guard happen happening helps hold i image imperva incapsula incident information
    interruption ip js legitimate let load m make making malicious manager moments more moving needs network noscript
    once one owner pardon party performance perimeterx person plugin possible power powered press prevent preventing
    proceed proceeding process property protect protected protection protects prove proves puzzle question ray real
    reason reasons redirect redirected reference regain reloading required respond result review robot running s
    secure security sending solve spam speed standby step submission successful such super supports sure systems take
    takes temporary testing than them think third through tools traffic type unsuccessful unusual user users uses
    vercel verification verified verifies verifying visitor visitors waiting web whether which why
"""
_NOTICE_VOCABULARY = frozenset(_NOTICE_WORDS.split())
_BOT_CHECK_VOCABULARY = _NOTICE_VOCABULARY | frozenset(_BOT_CHECK_WORDS.split())


def junk_reason(title: str, body: str) -> str:
    """The kind of notice that a page is, or "" for an ordinary page. A title alone never decides."""
    if len(body) > LONGEST_BOT_CHECK or body == title:
        return ""
    heading = _lowered(title)
    text = _lowered(body).removeprefix(f"{heading}\n")
    if _ADVICE.search(text):
        return ""
    if _is_bot_check(heading, text):
        return _BOT_CHECK
    words = _words(text)
    other_words = [word for word in words if word not in _NOTICE_VOCABULARY]
    # A page that names an error code is likely to document it.
    names_code = _ERROR_CODE.search(title) or any(re.search(r"[\d_]", word) for word in other_words)
    if len(body) > _LONGEST_NOTICE or len(other_words) > _MOST_OTHER_WORDS * len(words) or names_code:
        return ""
    return next((reason for reason, pattern in _PATTERNS.items() if pattern.search(text)), "")


def web_junk_reason(title: str, markdown: str, has_password_field: bool = False) -> str:
    """`junk_reason` for a crawled page, which may also be a bare form or have no text at all."""
    lines = [line for line in markdown.splitlines() if line.strip()]
    body = plain(markdown)
    heading = plain(lines[0]) if lines and lines[0].startswith("#") else title
    is_login_form = len(body) <= _LONGEST_LOGIN_FORM and (not body or _LOGIN_WORDS.search(f"{title} {body}"))
    if has_password_field and is_login_form:
        return LOGIN_WALL
    if len(lines) <= 1 and all(line.startswith("#") for line in lines):
        return _BOT_CHECK if _BOT_CHECK_TITLE.fullmatch(_lowered(title)) else junk_reason("", body) or _EMPTY_TEMPLATE
    return junk_reason(title, body) or junk_reason(heading, body)


def replaced_by_notice(old: str, new: str, has_password_field: bool = False) -> str:
    """The kind of notice that has replaced a page's text, or "".

    The new text may use any words here. It is enough that most of the old text is gone, and a notice's phrase is new.
    """
    old_text, new_text = _lowered(plain(old)), _lowered(plain(new))
    old_words = set(_words(old_text)) - _NOTICE_VOCABULARY
    keeps_most_words = 2 * len(old_words.intersection(_words(new_text))) > len(old_words)
    if len(new_text) > _LONGEST_NOTICE or keeps_most_words:
        return ""
    if has_password_field:
        return LOGIN_WALL
    if _ADVICE.search(new_text):
        return ""
    for reason, pattern in _PATTERNS.items():
        if pattern.search(new_text) and not pattern.search(old_text):
            return reason
    return ""


def plain(markdown: str) -> str:
    """A quick approximation of the text that a reader sees."""
    text = re.sub(r"\]\([^()\s]*\)|\{#[^{}\s]*\}|<a [^<>]*>|</a>|[#*\[\]\\]", "", markdown).replace("’", "'")
    return "\n".join(line.strip() for line in text.splitlines() if line.strip())


def _is_bot_check(title: str, text: str) -> bool:
    """Bot checks say more than other notices do, so they have a vocabulary and a length of their own."""
    opening = title.removeprefix("please ").removeprefix("let's ")
    has_title = bool(_BOT_CHECK_TITLE.fullmatch(title) or _PATTERNS[_BOT_CHECK].match(opening))
    has_phrase = bool(_PATTERNS[_BOT_CHECK].search(text))
    if _QUESTION_TITLE.match(title) or not (has_phrase or (has_title and _WAIT.search(text))):
        return False
    words = _words(_HOST_OR_ID.sub("", text))
    other_words = [word for word in words if word not in _BOT_CHECK_VOCABULARY]
    share = _MOST_OTHER_WORDS_UNDER_A_BOT_CHECK_TITLE if has_phrase and has_title else _MOST_OTHER_WORDS
    return bool(words) and len(other_words) <= share * len(words)


def _lowered(text: str) -> str:
    return text.lower().replace("’", "'")


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)
