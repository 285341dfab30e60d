import random

import pytest
import pytrec_eval

from twofold.evaluate.metrics import auc, measure, p_value
from twofold.evaluate.tuning import cross_validate


@pytest.mark.parametrize("seed", range(25))
def test_metrics_agree_with_trec_eval(seed):
    chance = random.Random(seed)
    pages = [f"p{n}" for n in range(30)]
    grades = {page: chance.randint(1, 3) for page in chance.sample(pages, chance.randint(1, 14))}
    ranking = chance.sample(pages, chance.randint(1, 25))
    names = {"ndcg@10": "ndcg_cut_10", "recall@5": "recall_5", "mrr": "recip_rank", "success@1": "success_1"}
    judge = pytrec_eval.RelevanceEvaluator({"q": grades}, {"ndcg_cut", "recall", "recip_rank", "success"})
    expected = judge.evaluate({"q": {page: float(-rank) for rank, page in enumerate(ranking)}})["q"]
    assert measure(ranking, grades) == pytest.approx({ours: expected[theirs] for ours, theirs in names.items()})


def test_the_p_value_is_that_of_the_exact_sign_flip_test():
    assert p_value([1] * 5 + [0.5] * 20, [0] * 5 + [0.5] * 20) == pytest.approx(2 / 2**5, abs=0.01)
    assert p_value([0.3, 0.9], [0.3, 0.9]) == 1


def test_separation_counts_ties_as_halves():
    assert auc([0.9, 0.5], [0.5, 0.1]) == 3.5 / 4


def test_a_trial_that_wins_on_one_question_gains_nothing_when_that_is_held_out():
    current, fluke = [0.5] * 20, [1.0] + [0.49] * 19
    best, held_out = cross_validate([current, fluke])
    assert best == 1
    assert sum(held_out) < sum(current)
