"""Shows what a dry run would do."""

from collections import Counter
from collections.abc import Sequence

from twofold.cli.terminal import counted, say
from twofold.records import Verdict

_STYLES = {"added": "green", "updated": "green", "unchanged": "dim", "removed": "red"}
_PREVIEW = 70


def show_verdicts(verdicts: Sequence[Verdict]) -> None:
    for one in verdicts:
        notes = [one.reason, one.title, one.url, f"groups: {', '.join(one.groups)}" if one.groups else ""]
        say(
            (f"{one.verdict:10}", _STYLES.get(one.verdict, "yellow")),
            (one.page, "bold"),
            *(f"  {n}" for n in notes if n),
        )
        for chunk in one.chunks:
            start = " ".join(chunk.text[: 4 * _PREVIEW].split())[:_PREVIEW]
            say((f"{chunk.tokens:14} tokens  ", "dim"), f"{chunk.section}  " if chunk.section else "", (start, "dim"))
    counts = ", ".join(f"{count:,} {verdict}" for verdict, count in Counter(one.verdict for one in verdicts).items())
    say(f"Dry run, so nothing was written. Pages: {counts}. {counted(sum(len(v.chunks) for v in verdicts), 'chunk')}.")
