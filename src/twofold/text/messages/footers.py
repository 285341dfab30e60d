"""Removes what software adds to a mail: disclaimers, security banners, ticket markers and "Sent from my phone"."""

import re

from twofold.text.messages.vocabulary import TROUBLE, is_mentioned, is_writers_own, words

_STAMP = re.compile(
    r"""
    (?: (?:Sent|(?<![^\n])sent|(?<=[.!?,][ ])sent)[ ](?:from|via|with|using)[ ]
      | (?i:envoyé[ ](?:de|depuis)|enviado[ ]desde|von[ ]meinem|gesendet[ ]von)[ ] | (?i:get)[ ](?=(?i:outlook[ ]for)) )
    (?i: (?:\w+[ ]){0,2}
         (?:iphone|ipad|android|samsung|galaxy|pixel|huawei|blackberry|phone|smartphone|mobile|outlook|mail|gmail)\b
         (?:[ ](?:for|on|pour|para|für|ios|windows|android|iphone|galaxy|smartphone|phone|device|gesendet|\d+)\b){0,4}
         (?:[,. -]{1,3}(?:please[ ])?(?:excuse|forgive|pardon)[\w ]{1,40})? )
    (?=[.!]|[ ]*$|[ ][A-Z])\.?
    """,
    re.X | re.M,
)
_MARKER = re.compile(
    r"""
    ^\[(?:external|ext|extern)(?:[ ]\w+)?\] | \Asubject:
    | (?:^|(?<![#=_ -])[ ]?[#=_-]{2})[#=_ -]{0,40}
      (?:please[ ])?(?:type[ ]your[ ]reply|reply|write|respond)[ ](?:only[ ])?above[ ]this[ ]line[#=_ .-]{0,40}
    | ^\[?(?:ticket|case|request)[ ]?(?:id|no\.?|number)?:?[ ]?\#[\w-]{3,20}\]?:?
    | ^your[ ](?:request|ticket|case)[ ]\(?\#?\d{1,20}\)?[ ]has[ ]been[ ](?:updated|received|created)\.
      (?:[ ]to[ ]add[ ]additional[ ]comments,[ ]reply[ ]to[ ]this[ ]email\.)?
    | \[(?:image|cid):[^\]\n]{1,100}\]
    """,
    re.I | re.X | re.M,
)
# A notice starts with a sentence that speaks of the mail itself or its sender, and has a legal word.
_ABOUT_ITSELF = re.compile(
    r"""\b(?: (?:this|diese|ce|cet|este)[ ](?:electronic[ ])?
              (?:e-?mail|mail|message|communication|transmission|nachricht|courriel|mensaje|correo)
            | you[ ](?:are[ ]not[ ]the|(?:have[ ])?received[ ]this|are[ ]receiving[ ]this) | before[ ]printing
            | registered[ ](?:in[ ](?:england|scotland|ireland)|office) | (?:views|opinions)[ ]expressed
            | external[ ](?:e-?mail|sender)(?=[:.!]) )\b""",
    re.I | re.X,
)
_LEGAL_STEMS = (
    r"confiden[tc]i|privileged|intended|addressee|prohibited|disclos|liabil|sole|unsubscrib|subscribed|scanned|virus"
    r"|originated|outside|environment|print|registered|opinions|views|private"
    r"|by mistake|in error|proprietary|monitored|external"
    r"|vertraulich|adressat|irrtümlich|untersagt|destinat|interdit|prohibid"
)
_LEGAL_WORD = re.compile(rf"\b(?:{_LEGAL_STEMS})", re.I)
# A sentence with two of these goes on from a notice.
_NOTICE_WORD = re.compile(
    rf"\b(?:{_LEGAL_STEMS}|recipient|sender|notif|immediately|delete|destroy|cop[yi]|distribut|disseminat|unauthori"
    r"|strictly|attachments|privacy|notice|policy|personal|legal|law|unlawful|company|accept|responsib|guarantee|damage"
    r"|click|links|safe|content|please|thank|receiv|author|represent|free|secure|absender|empfänger|kopier|weitergabe"
    r"|transmi|gestattet|expéditeur|détruire|diffusion|erreur|remitente|elimin|recibido)",
    re.I,
)
_BANNER_WORD = re.compile(r"originated|outside|external", re.I)
_LABEL = re.compile(
    r"\W*(?:\w+ ){0,2}(?:disclaimer|notice|caution|warning|confidential|important|hinweis|aviso)\W*", re.I
)
# "Make this message private" has a notice's words, but asks for something.
_WISH = re.compile(
    r"[^.]{0,80}\b(?:make|mark|keep|set|print|send|forward|hide|get|getting|see|seeing|stop|from)\s+this\b", re.I
)
_OPENER = re.compile(r"\b(?:This|The|If|Please|Diese|Ce|Este|CAUTION|CONFIDENTIAL\w*|DISCLAIMER)\b")
# Mail programs wrap a notice's lines, so a line that starts in lower case goes on from the one before.
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[Nn]o\.)\s+|\n\s*\n|\n(?![a-z])")


def without_footers(text: str) -> str:
    return _without_notices(_STAMP.sub(_unless_mentioned, _MARKER.sub("", text.strip())))


def _unless_mentioned(stamp: re.Match[str]) -> str:
    before = stamp.string[max(0, stamp.start() - 200) : stamp.start()]
    stands_alone = before.rstrip(" ").endswith(("\n", ".", "!", "?", ","))
    is_cited = before.rstrip().endswith(":") or (not stands_alone and is_mentioned(before))
    return stamp[0] if is_cited else "\n"


def _without_notices(text: str) -> str:
    if not _ABOUT_ITSELF.search(text):
        return text
    ends = [end.end() for end in _SENTENCE_END.finditer(text)]
    kept: list[str] = []
    in_notice = in_footer = False
    for start, end in zip([0, *ends], [*ends, len(text)], strict=True):
        sentence = text[start:end]
        ends_paragraph = sentence.endswith("\n") and sentence[len(sentence.rstrip()) :].count("\n") > 1
        if in_notice and _continues_notice(sentence, in_footer):
            in_footer = in_footer and not ends_paragraph
            continue
        if kept and _LABEL.fullmatch(kept[-1][:100]) and _start_of_notice(sentence) == 0:
            kept.pop()
        is_cited = bool(kept) and kept[-1].rstrip().endswith(":")
        notice = None if is_cited else _start_of_notice(sentence)
        in_notice = notice is not None
        # A banner stands above the question, and a footer below it.
        in_footer = in_notice and bool(kept or notice) and not ends_paragraph and not _BANNER_WORD.search(sentence)
        kept.append(sentence if notice is None else sentence[:notice] + "\n")
    return "".join(kept)


def _continues_notice(sentence: str, in_footer: bool) -> bool:
    """Whether the sentence belongs to the notice before it.

    A footer runs to the end of its paragraph, unless a question or a report of a fault follows. Anywhere else, the
    sentence must have two of the words that notices use.
    """
    if is_writers_own(sentence):
        return False
    is_neutral = TROUBLE.isdisjoint(set(words(sentence)) - {"no", "not", "t", "cannot"})
    return (in_footer and is_neutral) or len(_NOTICE_WORD.findall(sentence)) >= 2


def _start_of_notice(sentence: str) -> int | None:
    """Where a notice starts. In a mail that was pasted as one line, that may be within the sentence."""
    about = _ABOUT_ITSELF.search(sentence)
    if not about:
        return None
    opener = _OPENER.search(sentence, max(0, about.start() - 45), about.end())
    start = opener.start() if opener else 0
    before, notice = sentence[:start], sentence[start:]
    if before.endswith(('"', "“", "'", "> ")) or is_writers_own(notice) or not _LEGAL_WORD.search(notice):
        return None
    if not opener and _WISH.match(sentence):
        return None
    if _LABEL.fullmatch(before[:100]):
        return 0
    return None if before.rstrip().endswith(":") else start
