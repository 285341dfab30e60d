"""Shows what an indexing run did, or what a dry run would do."""

from collections import Counter
from collections.abc import Mapping, Sequence

from twofold.cli.terminal import say
from twofold.records import IndexReport, PageState, Verdict
from twofold.wording import counted

_MOST_LISTED, _MOST_CAUSES = 20, 5
_STYLES = {"added": "green", "updated": "green", "unchanged": "dim", "removed": "red"}
_PREVIEW = 70


def summarise(report: IndexReport, seconds: float, stderr: bool) -> None:
    list_reasons("Failed", report.sync_errors, stderr)
    reasons = report.skipped | report.hidden
    for state in ("", PageState.WITHHELD, PageState.UNPUBLISHED, PageState.UNLISTED):
        in_state = {page: reason for page, reason in reasons.items() if report.states.get(page, "") == state}
        list_reasons(state.capitalize() or "Skipped", in_state, stderr)
    if PageState.UNLISTED in report.states.values():
        say(("Make an unlisted page searchable with `twofold config keep_pages=ID`.", "dim"), stderr=stderr)
    _list_warnings(report, stderr)
    counts = {name: getattr(report, name) for name in ("added", "updated", "removed", "unchanged")}
    counts["skipped"] = len(report.skipped)
    pages = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    done = f"Pages: {pages}. " if pages else ""
    done += f"Embedded {counted(report.embedded, 'chunk')}. " if report.embedded else ""
    done += f"Wrote {counted(report.questions_written, 'question')}. " if report.questions_written else ""
    say(done or ("" if report.sync_errors else "Up to date. "), (f"{seconds:.1f} s", "dim"), stderr=stderr)


def _list_warnings(report: IndexReport, stderr: bool) -> None:
    # What concerns a source or a folder comes first, so that many pages' warnings cannot push it off the list.
    list_reasons("Warning", dict(sorted(report.warnings.items(), key=lambda pair: pair[0].count("/"))), stderr)
    if report.unread:
        files = ", ".join(f"{count:,} {suffix}" for suffix, count in report.unread.items())
        say(("Not read ", "yellow"), f"{files}: convert them to markdown, HTML, PDF or DOCX.", stderr=stderr)


def list_reasons(verb: str, reasons: Mapping[str, str], stderr: bool = False, whole: bool = False) -> None:
    """Unless the list is to be `whole`, it is cut short, and the first page with each reason is the last to be cut."""
    first_with_reason = set({reason: page for page, reason in reversed(list(reasons.items()))}.values())
    by_priority = sorted(reasons, key=lambda page: page not in first_with_reason)
    left_out = set() if whole else set(by_priority[_MOST_LISTED:])
    for page, reason in reasons.items():
        if page not in left_out:
            say((f"{verb} ", "yellow"), f"{page}: {reason.removesuffix('.')}.", stderr=stderr)
    if left_out:
        causes = Counter(reason for page, reason in reasons.items() if page in left_out).most_common(_MOST_CAUSES)
        common = "".join(f" For {count:,} of them, {cause.partition('. ')[0]}." for cause, count in causes if count > 1)
        say((f"… and {len(left_out):,} more.{common} --json lists them all.", "dim"), stderr=stderr)


def show_dry_run(report: IndexReport) -> None:
    _show_verdicts(report.verdicts)
    if report.question_requests:
        say(
            f"Writing questions would take {counted(report.question_requests, 'request')} to the chat "
            f"model, and about {counted(report.question_tokens, 'token')}."
        )
    _list_warnings(report, stderr=False)


def _show_verdicts(verdicts: Sequence[Verdict]) -> None:
    for one in verdicts:
        notes = [one.reason, one.title, one.url, f"groups: {', '.join(one.groups)}" if one.groups else ""]
        say(
            (f"{one.state or one.verdict:12}", _STYLES.get(one.verdict, "yellow")),
            (one.page, "bold"),
            *(f"  {n}" for n in notes if n),
        )
        for chunk in one.chunks:
            start = " ".join(chunk.text[: 4 * _PREVIEW].split())[:_PREVIEW]
            say((f"{chunk.tokens:14} tokens  ", "dim"), f"{chunk.section}  " if chunk.section else "", (start, "dim"))
    counts = ", ".join(
        f"{count:,} {verdict}" for verdict, count in Counter(one.state or one.verdict for one in verdicts).items()
    )
    say(f"Dry run, so nothing was written. Pages: {counts}. {counted(sum(len(v.chunks) for v in verdicts), 'chunk')}.")
