"""Ranking quality, what each stage adds, and confidence, as the tables of docs/quality.md.

uv run python benchmarks/quality.py DATA
"""

import argparse
import random
import tempfile
from pathlib import Path
from statistics import fmean

import twofold
from twofold.evaluate.datasets import read_corpus, read_questions, read_unanswerable
from twofold.evaluate.metrics import auc
from twofold.search.ranking.linear import WEIGHTS

SETS = ("scifact", "techqa-sample", "wixqa-sample", "anthropic-docs", "aws-docs-small")
RANKINGS = {
    "Keyword alone": ("keyword", {}),
    "Vector alone": ("vector", {}),
    "Fused by rank": ("rrf", {}),
    "Then the blend of the legs": ("light", dict.fromkeys(WEIGHTS.values(), 0)),
    "Then the weighted features: **the default**": ("default", {}),
    "Then the cross-encoder: `full`": ("full", {}),
    "The default without the exact rule": ("default", {"max_pins": 0}),
    "The default with boosts 4, 3, 2, 1": ("default", {"boost_search_terms": 4, "boost_title": 2, "boost_section": 1}),
    "`article-2`": ("article-2", {}),
}


def row(label, cells):
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def ranking(kbs, questions, label, configuration, settings, limit=None):
    runs = (kbs[name].evaluate(questions[name][:limit], [configuration], settings=settings) for name in SETS)
    scores = [fmean(run.ndcg(configuration)) for run in runs]
    row(label, (f"{score:.3f}" for score in (*scores, fmean(scores))))


def flagged(responses):
    return f"{fmean(response.low_confidence for response in responses):.1%}"


def told_apart(answerable, unanswerable):
    area = auc(*([response.confidence for response in some] for some in (answerable, unanswerable)))
    return f"{flagged(unanswerable)} (AUC {area:.2f})"


def on_ten_pages(pages, questions, off_topic, seed):
    """Responses to the own and the off-topic questions of a kb of ten answering pages."""
    chosen = set(random.Random(seed).sample(sorted({page for one in questions for page in one.grades}), 10))
    with tempfile.TemporaryDirectory() as store, twofold.open(store) as kb:
        kb.add(page for page in pages if page.id in chosen)
        own = [kb.search(one.text) for one in questions if chosen & set(one.grades)]
        return own, [kb.search(one.text) for one in off_topic[seed::12]]


def confidence(data, name, kb, questions, off_topic):
    own = [kb.search(one.text) for one in questions]
    every_page = set(kb.page_ids())
    removed = [kb.search(one.text, filter={"$page": list(every_page - set(one.grades))}) for one in questions]
    pages = read_corpus(data / name)
    small = [on_ten_pages(pages, questions, off_topic, seed) for seed in range(4)]
    cells = [flagged(own), flagged(kb.search(one.text) for one in off_topic)]
    cells += [flagged(response for both in small for response in both[kind]) for kind in (0, 1)]
    row(name, [*cells, told_apart(own, removed)])
    if (data / name / "unanswerable.jsonl").is_file():
        hard = [kb.search(one.text) for one in read_unanswerable(data / name / "unanswerable.jsonl")]
        print(f"{name}, its own unanswerable questions: {told_apart(own, hard)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the unpacked data sets")
    parser.add_argument("--store", default=".twofold")
    parser.add_argument("--slow-sample", type=int, default=12, help="questions of each set for article-1")
    args = parser.parse_args()
    kbs = {name: twofold.open(args.store, f"eval-{name}") for name in SETS}
    questions = {name: read_questions(args.data / name) for name in SETS}
    for name, kb in kbs.items():
        kb.add(read_corpus(args.data / name))

    row("nDCG@10", (*SETS, "mean"))
    for label, (configuration, settings) in RANKINGS.items():
        ranking(kbs, questions, label, configuration, settings)
    row("Flagged", ("own", "off topic", "own, 10 pages", "off topic, 10 pages", "own, without the answer"))
    off_topic = read_questions(args.data / "xquad-en")
    for name, kb in kbs.items():
        confidence(args.data, name, kb, questions[name], off_topic)
    for configuration in ("default", "article-1"):
        ranking(kbs, questions, f"`{configuration}`, first {args.slow_sample}", configuration, {}, args.slow_sample)


if __name__ == "__main__":
    main()
