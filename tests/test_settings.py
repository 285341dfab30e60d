import pytest

import twofold
from twofold import InvalidInput, Settings


def test_settings_stay_with_their_own_kb(tmp_path):
    with twofold.open(tmp_path, "one") as base:
        base.configure(blend_knn=0.25, keep_pages=["a"], min_cosine=0.3)
        base.configure(min_cosine=None)
    with twofold.open(tmp_path, "one") as one, twofold.open(tmp_path, "two") as two:
        assert one.settings == Settings(blend_knn=0.25, keep_pages=("a",))
        assert two.settings == Settings()


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("rrf_k", "10", 10),
        ("min_match", "0.5", 0.5),
        ("hide_junk", "False", False),
        ("keep_pages", "a.md, b.md", ("a.md", "b.md")),
        ("exclude_phrases", '["Sorry, no"]', ("Sorry, no",)),
    ],
)
def test_text_is_read_as_the_settings_type(name, typed, value):
    assert getattr(Settings().changed({name: typed}), name) == value


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"blend_kn": 1}, "Did you mean blend_knn"),
        ({"blend_knn": 2}, "from 0 to 1"),
        ({"blend_knn": float("nan")}, "from 0 to 1"),
        ({"rrf_k": 1.5}, "whole number"),
        ({"lexical_knn_weight": 0}, "at least"),
        ({"rerank": "heavy"}, "off or light or full"),
        ({"language": "German"}, "two-letter"),
        ({"synonyms": ["car"]}, "a = b"),
    ],
)
def test_a_bad_setting_is_refused_and_nothing_is_kept(kb, changes, message):
    with pytest.raises(InvalidInput, match=message):
        kb.configure(shortlist=7, **changes)
    assert kb.settings.shortlist == Settings().shortlist
