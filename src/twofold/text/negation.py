"""Notices that one question asks the opposite of another, which embedding models hardly do.

The words are those of English, German, French and Spanish.
"""

import regex

from twofold.text.analysis import Analyser

# "Can't" and "cannot" are left out: whoever cannot log in needs the same page as whoever asks how to.
_NEGATING = regex.compile(
    r"""\b(?: (?<!\bcan\ )not | (?:do|does|did|is|are|was|should)n['’]?t | no | never | without | off | out | stop
            | disable | deactivate | unsubscribe | uninstall | hide | prevent
            | nicht | keine?[nmr]? | nie | ohne | deaktivieren | ausschalten
            | pas | jamais | sans | désactiver
            | nunca | sin | desactivar )\b""",
    regex.IGNORECASE | regex.VERBOSE,
)


def is_opposite(first: str, second: str, analyser: Analyser) -> bool:
    """Whether just one of two questions is negated, and at least half of their other words are in both.

    Questions in quite different words are not compared, because "the page is not loading" and "the page hangs" agree.
    """
    if bool(_NEGATING.search(first)) == bool(_NEGATING.search(second)):
        return False
    of_first, of_second = (analyser.content_terms(_NEGATING.sub(" ", text)) for text in (first, second))
    return 2 * len(of_first & of_second) >= len(of_first | of_second)
