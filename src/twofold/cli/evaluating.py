"""`eval` and `tune`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import twofold
from twofold.cli.options import DEFAULT_KB, DEFAULT_STORE, Embedder, Json, Store, assignments
from twofold.cli.terminal import print_json, progress_shown, say
from twofold.errors import InvalidInput, TwofoldError
from twofold.records import Progress
from twofold.wording import counted

if TYPE_CHECKING:
    from twofold.evaluate.datasets import Question

Kb = Annotated[
    str | None,
    typer.Option(
        "--kb",
        metavar="NAME",
        help="Which knowledge base to use. Default: the one named default, or eval-NAME for a BEIR folder.",
    ),
]
Split = Annotated[
    str, typer.Option(help="Which labels of a BEIR folder to use: the name of a file in its qrels/, without .tsv.")
]
_COLUMNS = {"ndcg@10": "nDCG@10", "recall@5": "recall@5", "mrr": "MRR", "success@1": "first", "flagged": "flagged"}


def evaluate(
    dataset: Annotated[
        Path | None,
        typer.Argument(
            metavar="DATASET",
            help="A CSV file with the columns question and page, or a data set's folder in the BEIR layout.",
        ),
    ] = None,
    identifiers: Annotated[
        bool,
        typer.Option("--identifiers", help="Test with the pages' own error codes and names, instead of a data set."),
    ] = False,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help=(
                "Run only this configuration: default, keyword, vector, rrf, light, full, article-1 or article-2. "
                "Repeatable."
            ),
        ),
    ] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Try a setting without saving it. Repeatable."),
    ] = None,
    unanswerable: Annotated[
        Path | None, typer.Option(help="A JSON Lines file of questions that should get no confident answer.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Use only this many questions, from the start of the data set.")
    ] = None,
    trec: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Write the results and the labels to this folder, in TREC format."),
    ] = None,
    fail_under: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=1,
            help="Exit with 1 if the current settings' nDCG@10, a ranking score from 0 to 1, is below this.",
        ),
    ] = None,
    split: Split = "test",
    embedder: Embedder = None,
    store: Store = DEFAULT_STORE,
    kb: Kb = None,
    json: Json = False,
) -> None:
    """Measure search quality and speed on your own questions.

    \b
    Example:
      twofold eval questions.csv --only default --fail-under 0.8
    """
    from twofold.evaluate.datasets import read_unanswerable
    from twofold.evaluate.running import check_names

    if identifiers == (dataset is not None):
        raise InvalidInput("Give a BEIR folder, a CSV file of question and page, or --identifiers.")
    names = [name for some in only or (["default"] if identifiers else []) for name in some.split(",")]
    names += ["default"] if names and fail_under is not None else []
    check_names(names)
    settings = assignments(changes or [])
    twofold.Settings().changed(settings)
    off_topic = read_unanswerable(unanswerable) if unanswerable else []
    with progress_shown() as progress, _labelled(dataset, split, store, kb, embedder, progress) as (base, questions):
        evaluation = base.evaluate(questions[:limit] + off_topic, names, settings=settings, progress=progress)
    if trec:
        evaluation.write_trec(trec)
    summaries = evaluation.to_dict()
    if json:
        print_json(summaries)
    else:
        _show(summaries)
    if fail_under is not None and (score := summaries["default"]["ndcg@10"]) < fail_under:
        raise TwofoldError(f"nDCG@10 is {score:.4f}, under the {fail_under} that was asked for.")


def tune(
    dataset: Annotated[
        Path,
        typer.Argument(
            metavar="DATASET",
            help="A CSV file with the columns question and page, or a data set's folder in the BEIR layout.",
        ),
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report the best settings without saving them.")] = False,
    split: Split = "test",
    store: Store = DEFAULT_STORE,
    kb: Kb = None,
    json: Json = False,
) -> None:
    """Fit the ranking's settings to your own questions.

    This needs at least 20 questions, each with its right page. The new settings are saved only if they do clearly
    better on questions that they were not fitted to.
    """
    with progress_shown() as progress, _labelled(dataset, split, store, kb, None, progress) as (base, questions):
        tuning = base.tune(questions, keep=not dry_run, progress=progress)
    if json:
        print_json(tuning.to_dict() | {"kept": tuning.wins and not dry_run})
        return
    scores = f"{tuning.current:.3f} now, {tuning.held_out:.3f} tuned (p = {tuning.p_value:.3f})"
    say(f"nDCG@10 on {tuning.questions} held-out questions: {scores}.")
    found = " ".join(f"{name}={value}" for name, value in tuning.changes.items())
    say(f"{'Would keep' if dry_run else 'Kept'} {found}" if tuning.wins else "No clear gain, so nothing was changed.")


@contextmanager
def _labelled(
    dataset: Path | None, split: str, store: str, kb: str | None, embedder: str | None, progress: Progress
) -> Iterator[tuple["twofold.KnowledgeBase", list["Question"]]]:
    """A BEIR folder brings its own pages. Other questions are put to an existing knowledge base."""
    from twofold.evaluate.datasets import read_corpus, read_questions

    if dataset and not dataset.exists():
        raise InvalidInput(f"{dataset} does not exist. Give a BEIR folder, or a CSV file of question and page.")
    if not (dataset and dataset.is_dir()):
        with twofold.open(store, kb or DEFAULT_KB, create=False, embedder=embedder) as base:
            yield base, base.read_questions(dataset) if dataset else base.identifier_questions()
        return
    questions, pages = read_questions(dataset, split), read_corpus(dataset)
    with twofold.open(store, kb or f"eval-{dataset.resolve().name}", embedder=embedder) as base:
        others = set(base.page_ids()) - {page.id for page in pages}
        if others and kb:
            raise InvalidInput(f"{kb!r} holds pages from elsewhere. Leave --kb out, and the data set gets its own.")
        base.delete(others)
        base.reembed(progress=progress)
        base.add(pages, progress=progress)
        yield base, questions


def _show(summaries: dict[str, dict[str, Any]]) -> None:
    is_compared = any("p_value" in summary for summary in summaries.values())
    headings = "".join(f"{name:>10}" for name in (*_COLUMNS.values(), "p50 ms", "p95 ms", "p" if is_compared else ""))
    say((f"{'':10}{headings}".rstrip(), "bold"))
    for name, summary in summaries.items():
        cells = [f"{summary[key]:.3f}" for key in _COLUMNS] + [f"{summary[key]:.1f}" for key in ("p50_ms", "p95_ms")]
        cells.append(f"{summary['p_value']:.3f}" if "p_value" in summary else "")
        say((f"{name:10}" + "".join(f"{cell:>10}" for cell in cells), "bold" if name == "default" else ""))
    main = summaries.get("default") or next(iter(summaries.values()))
    note = " p: the chance that a row differs from the default by luck." if is_compared else ""
    say((f"{counted(main['questions'], 'question')}.{note}", "dim"))
    if other := main.get("unanswerable"):
        unanswerable = counted(other["questions"], "unanswerable question")
        say(f"Flagged {other['flagged']:.1%} of {unanswerable} (AUC {other['auc']:.3f}).")
    for number, worst in enumerate(main["worst"]):
        if not number:
            say()
            say(("Worst questions", "bold"))
        say(f"  {worst['ndcg@10']:.2f}  {worst['question'][:100]}")
        say((f"        wanted {', '.join(worst['wanted'][:3])}; got {', '.join(worst['got'][:1]) or 'nothing'}", "dim"))
