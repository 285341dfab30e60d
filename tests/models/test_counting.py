import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from twofold.models.onnx.files import locate
from twofold.models.onnx.local import load_embedder
from twofold.models.registry import ENGLISH_EMBEDDER, MULTILINGUAL_EMBEDDER

WORDS = ["the", "Error:", "x_y.z()", "12345", "don't", "|", "naïve", "密码", "->", "😀", "...", "{", "/", '"a",']
WORDS += ["[CLS]", "a[SEP].", "'sure're?!'ll", "`ls`$HOME^2", "https://example.com/" + "getPool-2/" * 12, "x" * 120]
LINES = st.lists(st.lists(st.sampled_from(WORDS), min_size=1).map(" ".join), min_size=1).map("\n".join)


@pytest.mark.parametrize("name", [ENGLISH_EMBEDDER, MULTILINGUAL_EMBEDDER, "sentence-transformers/all-MiniLM-L6-v2"])
def test_counting_by_word_never_falls_short_of_the_tokenizer(name):
    tokenizer = Tokenizer.from_file(str(locate(name).folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()

    @given(LINES)
    def check(text):
        true = len(tokenizer.encode(text, add_special_tokens=False))
        assert true <= load_embedder(name).count_tokens([text])[0] <= true + text.count("\n")

    check()
