"""Whether a page has enough of one restricted text to give that text away."""

import numpy as np

from twofold.ingest.gate.origins import Origin
from twofold.ingest.shingles import PASSAGE_WORDS, PHRASE_WORDS, Mask, Shingles, are_among

# Changing every fourth word of a text at random leaves about this share of its phrases.
_SHARE = 0.4
# Fewer phrases than this in common may be a stock expression.
_FEWEST_PHRASES = 4
# A page gives a restricted text away by holding `_SHARE` of it only if that comes to this many phrases.
_FEWEST_PHRASES_OF_ORIGIN = 30
_NEARLY_ALL = 0.8
_PHRASES_IN_A_PASSAGE = PASSAGE_WORDS - PHRASE_WORDS + 1
_UNSEEN_SHARE_OF_A_PASSAGE = 2 / 3


class Overlap:
    """What a page shares with one origin. Each mask has an element for each of the page's distinct phrases."""

    def __init__(self, text: Shingles, origin: Origin) -> None:
        self.origin = origin
        self._text = text
        self.in_range = origin.sketch.in_range(text.phrases)
        self.shared = are_among(text.phrases, origin.sketch.phrases)
        self._passage_starts = np.flatnonzero(are_among(text.passages, origin.sketch.passages))

    def is_worth_a_closer_look(self) -> bool:
        """Whether the origin's sketch is only a sample, and enough of that is shared for the rest to matter."""
        sketch = self.origin.sketch
        return len(sketch.phrases) < sketch.size and bool(self.shared.sum() >= _SHARE / 2 * self.in_range.sum())

    def is_significant(self, seen: Mask, is_new_page: bool) -> bool:
        """`seen` marks the phrases that the page's readers could see anyway, such as those of a common footer."""
        sketch = self.origin.sketch
        shared = int((self.shared & ~seen).sum())
        has_much_of_origin = shared > 0 and shared >= _SHARE * len(sketch.phrases)
        if has_much_of_origin and shared * sketch.size >= _FEWEST_PHRASES_OF_ORIGIN * len(sketch.phrases):
            return True
        if shared >= _FEWEST_PHRASES or has_much_of_origin:
            if shared >= _SHARE * self.in_range.sum():
                return True
            # A restricted page may be mostly a public template. Moving it still brings nothing but its own text.
            if is_new_page and shared >= _NEARLY_ALL * (self.in_range & ~seen).sum():
                return True
        return self._has_unseen_passage(seen)

    def unseen_positions(self, seen: Mask) -> Mask:
        """For each word of the page, whether a shared phrase that is not `seen` starts there."""
        positions: Mask = self.shared[self._text.phrase_at]
        for start in self._passage_starts:
            positions[start : start + _PHRASES_IN_A_PASSAGE] = True
        return positions & ~seen[self._text.phrase_at]

    def explained(self) -> Mask:
        """The phrases that this origin accounts for, or may account for as far as its sample shows."""
        is_mostly_shared = self.shared.sum() >= _NEARLY_ALL * self.in_range.sum() > 0
        phrases: Mask = self.shared | (~self.in_range if is_mostly_shared else False)
        phrases[self._text.phrase_at[self.unseen_positions(np.zeros_like(phrases))]] = True
        return phrases

    def _has_unseen_passage(self, seen: Mask) -> bool:
        starts = self._passage_starts
        if not len(starts):
            return False
        unseen_before = np.concatenate([[0], np.cumsum(~seen[self._text.phrase_at])])
        unseen = unseen_before[starts + _PHRASES_IN_A_PASSAGE] - unseen_before[starts]
        return bool(unseen.max() >= _UNSEEN_SHARE_OF_A_PASSAGE * _PHRASES_IN_A_PASSAGE)
