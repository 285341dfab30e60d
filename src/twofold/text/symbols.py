"""Operators, emoji and names with a sigil, such as `.env`. Tokens lack these characters, so they are found apart."""

import re

import regex

from twofold.text.folding import normalise

_OPERATORS = """
    == === != !== <= >= <> <=> => -> <- ->> << >> <<< >>> && || ?? ?. ?: ?! !! |> <| := =~ !~ @> <@ #> ++ ** // :: ...
    += -= *= /= %= |= &= ^= <<= >>= &&= ||= ??= **= //=
"""
_KNOWN = frozenset(_OPERATORS.split())
# Beside a word, these are punctuation or a part of a name.
_ONLY_ALONE = frozenset(["??", "?!", "!!", "++", "**", "//", "::", "..."])
# One class of characters at the start lets the search skip all others quickly.
_SYMBOL = re.compile(r"[-+*/%=!<>&|^~?:.@#$](?:[-+*/%=!<>&|^~?:.@#]+|(?<=[.$@])(?<![\w.$@)\]}].)[A-Za-z][\w-]{0,40})")
_EMOJI = regex.compile(r"\p{Regional_Indicator}{2}|\p{Extended_Pictographic}")
_OPENERS = " \t\n(`'\"“"


def symbols(text: str) -> list[str]:
    """The term of each symbol in the text."""
    text = normalise(text)
    found = [term for match in _SYMBOL.finditer(text) if (term := _term(match))]
    return found if text.isascii() else found + _EMOJI.findall(text)


def _term(match: re.Match[str]) -> str:
    run = match[0]
    if run[1].isalpha():
        return run.lower()
    operator = run if run in _KNOWN else run[:-1] if run[-1] in ".:?" else ""  # It may end a sentence.
    is_alone = not match.start() or match.string[match.start() - 1] in _OPENERS
    return operator if operator in _KNOWN and (is_alone or operator not in _ONLY_ALONE) else ""
