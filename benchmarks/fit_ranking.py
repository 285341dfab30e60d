"""Fits the default weights of the `light` reranker, and scores each site and set by a fit that left it out.

uv run python benchmarks/fit_ranking.py DATA

Each folder of DATA/sites has `docs/`, and `questions.jsonl` with a `text` and the `pages` that answer it.
"""

import argparse
import json
from pathlib import Path
from statistics import fmean

from quality import SETS, row

import twofold
from twofold.evaluate.datasets import Question, read_corpus, read_questions
from twofold.evaluate.fitting import example_of, fit
from twofold.evaluate.metrics import NDCG
from twofold.evaluate.running import answer_all
from twofold.evaluate.tuning import CachedModels
from twofold.search.ranking.linear import WEIGHTS
from twofold.settings import Settings

# Every fit starts here, and not from the defaults, which have seen all the questions. Few questions meet a release
# note, so that weight stays close to its start.
START = Settings().changed(
    dict.fromkeys(WEIGHTS.values(), 0) | {"blend_knn": 0.5, "proximity_weight": 0.5, "main_page_weight": 0.3}
)
# How many questions a site and a set each count as, whatever their size.
SITE_COUNTS, SET_COUNTS = 120, 80


def site_questions(site):
    rows = map(json.loads, (site / "questions.jsonl").read_text(encoding="utf-8").splitlines())
    return [Question(one["id"], one["text"], {f"docs/{p}": 1 for p in one["pages"]}) for one in rows if one["pages"]]


class Labelled:
    def __init__(self, kb, questions, counts):
        self.store, self.models, self.questions = kb._store, CachedModels(kb._models), questions
        self.examples = [example_of(self.store, self.models, START, one) for one in questions]
        self.importance = [counts / len(questions)] * len(questions)

    def answers(self, weights):
        return list(answer_all(self.store, self.models, Settings().changed(weights), "hybrid", self.questions))


def fitted(some):
    return fit([e for one in some for e in one.examples], START, [i for one in some for i in one.importance])


def within(answers, rank):
    return f"{fmean(not one.question.grades.keys().isdisjoint(one.pages[:rank]) for one in answers):.3f}"


def report(name, answers):
    row(name, (within(answers, 1), within(answers, 3), f"{fmean(one.scores[NDCG] for one in answers):.3f}"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the unpacked data sets")
    parser.add_argument("--store", default=".twofold")
    parser.add_argument("--sets", nargs="*", default=SETS)
    args = parser.parse_args()
    sites, sets = {}, {}
    for site in sorted((args.data / "sites").iterdir()):
        kb = twofold.open(args.store, site.name)
        kb.index(site / "docs")
        sites[site.name] = Labelled(kb, site_questions(site), SITE_COUNTS)
    for name in args.sets:
        kb = twofold.open(args.store, f"eval-{name}")
        kb.add(read_corpus(args.data / name))
        sets[name] = Labelled(kb, read_questions(args.data / name), SET_COUNTS)

    every, answers = sites | sets, {}
    print("Fitted on all:", fitted(every.values()))
    row("Left out", ("first", "top three", "nDCG@10"))
    for name, left_out in every.items():
        answers[name] = left_out.answers(fitted([one for one in every.values() if one is not left_out]))
        report(name, answers[name])
    report("All sites", [one for name in sites for one in answers[name]])


if __name__ == "__main__":
    main()
