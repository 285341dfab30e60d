"""Shows a response to a person."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from rich.padding import Padding
from rich.text import Text

from twofold.cli.terminal import console, inert_lines, say, styled
from twofold.records import Answer, Citation, Evidence, Facets, Hit, Ranked, Response, Snippet
from twofold.wording import LEG_NAMES, counted

if TYPE_CHECKING:
    from twofold.ask.stream import AnswerStream

_INDENT = 4
_MOST_VERSIONS = 5
_MOST_VALUES, _LONGEST_VALUE = 10, 40


def show(response: Response, page: int, size: int) -> None:
    """A response that has `rankings` is explained."""
    explain = response.rankings is not None
    ranked = {one.id: one for one in (response.rankings or {}).get("final", ())}
    for typed, meant in () if response.low_confidence else response.corrections.items():
        say((f"Also searched for “{meant}” in place of “{typed}”.", "dim"))
    if response.unknown_literals:
        say((f"No page mentions {', '.join(response.unknown_literals)}.", "yellow"))
    if response.low_confidence:
        say(
            ("No confident answer.", "bold yellow"), " These are only the closest passages." if response.results else ""
        )
    for stage in response.stages:
        if stage.name in response.degraded:
            say((f"Answered without the {LEG_NAMES.get(stage.name, stage.name)} stage.", "yellow"))
    for rank, hit in enumerate(response.results, (page - 1) * size + 1):
        say()
        _show_hit(rank, hit)
        if explain:
            _show_numbers(
                {"score": hit.score, "bm25": hit.bm25_score, "cosine": hit.knn_score, "rerank": hit.rerank_score}
            )
            if hit.id in ranked:
                if reason := ranked[hit.id].reason:
                    say(" " * _INDENT, reason)
                if question := ranked[hit.id].question:
                    say(" " * _INDENT, (f"The page has the question “{question}”.", "dim"))
                _show_reasons(ranked[hit.id])
    say()
    if response.facets:
        show_facets(response.facets)
        say()
    if response.evidence:
        _show_evidence(response.evidence, response.confidence)
    for stage in response.stages if explain else ():
        say((f"{stage.name:12}{stage.status:8}{stage.hits:5} {stage.ms:8.1f} ms  {stage.detail}", "dim"))
    more = f" More with --page {page + 1}." if response.has_more else ""
    say((f"{counted(len(response.results), 'hit')} in {response.ms:.0f} ms.{more}", "dim"))


def show_answer(stream: "AnswerStream") -> None:
    """A terminal gets the text as it is written. A pipe gets only the final text, as a failure may replace the rest."""
    shown = ""
    if console().is_terminal and stream.calls_model:
        for item in stream:
            if isinstance(item, Answer):
                answer = item
            else:
                print(inert_lines(item), end="", flush=True)
                shown += item
    else:
        answer = stream.answer()
    if shown:
        print()
    if shown != answer.text:
        if shown:
            say(("That answer broke off, and this one replaces it:", "yellow"))
        # A quotation has one source, which is listed right below it, so it needs no citation mark.
        print(inert_lines(answer.text.removesuffix("\n\n[1]") if answer.quoted else answer.text))
    if answer.citations:
        say()
    for citation in answer.citations:
        heading = " › ".join(filter(None, (citation.title, citation.section)))
        say(f"[{citation.number}] ", (heading, "bold"), "  ", (_location(citation), "cyan"))
    for leg in LEG_NAMES.keys() & answer.degraded:
        say((f"Answered without the {LEG_NAMES[leg]} stage.", "yellow"), stderr=True)
    if answer.quoted and not stream.calls_model:
        hint = "For a written answer, run `twofold config chat=openai:MODEL@URL`."
        say((hint, "dim"), stderr=True)


def show_suggestions(response: Response) -> None:
    for hit in response.results:
        snippet = hit.snippet or Snippet("", [])
        above = f"{hit.title} > {hit.section}".removesuffix(snippet.text).replace(" > ", " › ") if hit.section else ""
        line = styled((above, "dim")) + _highlighted(snippet) + styled("  ", (_location(hit), "cyan"))
        console().print(line, soft_wrap=True)
    say((f"{counted(len(response.results), 'suggestion')} in {response.ms:.0f} ms.", "dim"))


def show_facets(facets: Facets) -> None:
    for key, counts in facets.items():
        values = [f"{_shortened(value)} ({pages:,})" for value, pages in counts.items()]
        more = ", and more with --json" if values[_MOST_VALUES:] else ""
        say((f"{key}: ", "bold"), ", ".join(values[:_MOST_VALUES]) or "no page has it", (more, "dim"))
    if not facets:
        say("No page has metadata. `twofold index --meta KEY=VALUE` adds some.")


def _shortened(value: str) -> str:
    return value if len(value) <= _LONGEST_VALUE else f"{value[: _LONGEST_VALUE - 1]}…"


def _location(hit: Hit | Citation) -> str:
    return hit.url or "#".join(filter(None, (hit.page, hit.anchor)))


def _highlighted(snippet: Snippet) -> Text:
    text = Text("\n").join(map(styled, snippet.text.split("\n")))
    for start, end in snippet.highlights:
        text.stylize("bold yellow", start, end)
    return text


def _show_hit(rank: int, hit: Hit) -> None:
    say((f"{rank:>2}. ", "dim"), (hit.title or hit.page, "bold"), f" › {hit.section}" if hit.section else "")
    found_by = " + ".join(LEG_NAMES[leg] for leg in hit.match_via) or "pinned"
    say(" " * _INDENT, (_location(hit), "cyan"), (f"  {found_by}", "dim"), (", exact" if hit.exact else "", "green"))
    if others := [one["version"] or one["page"] for one in hit.other_versions]:
        more = f" and {len(others) - _MOST_VERSIONS} more" if len(others) > _MOST_VERSIONS else ""
        own = f"Version {hit.metadata['version']}. " if hit.metadata.get("version") else ""
        say(" " * _INDENT, (f"{own}Also in {', '.join(others[:_MOST_VERSIONS])}{more}.", "dim"))
    passage = _highlighted(hit.snippet or Snippet("", []))
    console().print(Padding.indent(passage, _INDENT), width=min(console().width, 110))


def _show_reasons(reasons: Ranked | Evidence) -> None:
    """A line for each feature that has a weight: its label, its name, its value and what it adds, largest first."""
    for name in sorted(reasons.contributions, key=lambda name: -reasons.contributions[name]):
        value = f"{reasons.features[name]:.3f}" if name in reasons.features else ""
        added = f"  adds {reasons.contributions[name]:z.3f}"
        say(" " * _INDENT, (f"{reasons.labels.get(name, ''):35}{name:>15} {value:5}{added}", "dim"))


def _show_evidence(evidence: Evidence, confidence: float) -> None:
    say((f"Confidence {confidence:.2f}. ", "bold"), evidence.rule or "It is low when these add up to less than 0:")
    _show_reasons(evidence)
    say()


def _show_numbers(numbers: Mapping[str, float | None]) -> None:
    if numbers:
        say(" " * _INDENT, ("  ".join(f"{name} {v:.3f}" for name, v in numbers.items() if v is not None), "dim"))
