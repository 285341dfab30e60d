import pytest

from twofold.text.plain import between_fences, plain
from twofold.text.rendering import render


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        (r"Read\-only \(see below\)\.", "Read-only (see below)."),
        (r"C:\\Users\\me\.txt", r"C:\Users\me.txt"),
        (r"First\. Then `a\.b`\. See [this](x.md)\.", r"First. Then a\.b. See this."),
        (r"One\. **Two**\, \*three\*", "One. Two, *three*"),
    ],
)
def test_escapes_are_removed_outside_code(markdown, text):
    assert plain(markdown) == render(markdown)[1] == text


def test_a_fence_may_open_the_text_and_follow_another():
    parts = list(between_fences("```py\na\n```\n~~~\nb\n~~~"))
    assert [text.strip() for text, is_code, _ in parts if is_code] == ["a", "b"]
    assert "".join(text + fence for text, _, fence in parts) == "```py\na\n```\n~~~\nb\n~~~"
