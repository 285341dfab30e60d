"""The fit of the ranking's weights, on questions whose right page follows known weights."""

import numpy as np
import pytest

from twofold.evaluate.fitting import Example, fit
from twofold.search.ranking.linear import WEIGHTS
from twofold.settings import Settings


def examples(weights, count):
    chance, made = np.random.default_rng(0), []
    for _ in range(count):
        features = chance.random((12, len(weights)))
        right = (7 * features @ weights + chance.gumbel(size=12)).argmax()
        made.append(Example(features, np.arange(12), np.arange(12) == right))
    return made


def test_the_fit_finds_the_weights_behind_the_labels_but_none_below_zero():
    others = dict.fromkeys(WEIGHTS.values(), 0.0) | {"name_match_weight": 0.8}
    truth = [0.25, 0.75, *(others | {"length_weight": -0.1}).values()]
    fitted = fit(examples(truth, 500), Settings())
    assert fitted == pytest.approx({"blend_knn": 0.25, **others}, abs=0.12)
    assert Settings().changed(fitted).length_weight == 0


def test_questions_whose_page_was_not_found_change_nothing():
    missed = [Example(np.ones((1, 2 + len(WEIGHTS))), np.arange(1), np.array([False]))]
    assert Settings().changed(fit(missed, Settings())) == Settings()
