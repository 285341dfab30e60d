"""Decides how a question is answered: by the chat model, by a quotation, or with a no that costs no model call."""

from collections.abc import Callable
from dataclasses import replace
from time import monotonic

from twofold.ask.prompt import build_messages
from twofold.ask.reply import quotation
from twofold.ask.stream import AnswerStream, ModelCall
from twofold.models.registry import Models, as_chat
from twofold.records import Answer
from twofold.search import pipeline
from twofold.search.request import LONGEST_QUERY, AskRequest
from twofold.text.detection import detect

PASSAGE_TOKENS = 4000
_QUOTATION_TOKENS = 300
# A question with less confidence than this is plainly off topic. `benchmarks/answers.py threshold` measures it.
OFF_TOPIC = 0.2


def start_answer(
    request: AskRequest, outcome: pipeline.Outcome, models: Models, on_answer: Callable[[Answer, float, bool], None]
) -> AnswerStream:
    """`outcome` is that of the request's search.

    `on_answer` gets the answer, the milliseconds that it took, and whether the model was called.
    """
    started, call = monotonic(), None
    if outcome.settings.chat and _is_worth_reading(outcome):
        # The model judges the passages better than the flag does, so it is not told of the flag's doubts.
        unflagged = outcome._replace(response=replace(outcome.response, low_confidence=False))
        context = pipeline.context(unflagged, models, PASSAGE_TOKENS)
        if context.passages:
            messages = build_messages(context, request.history)
            call = ModelCall(as_chat(outcome.settings.chat), messages, context, outcome.settings)
    return AnswerStream(
        call,
        without_model=lambda: quotation(pipeline.context(outcome, models, _QUOTATION_TOKENS), outcome.settings),
        on_answer=lambda answer: on_answer(answer, outcome.response.ms + 1000 * (monotonic() - started), bool(call)),
    )


def _is_worth_reading(outcome: pipeline.Outcome) -> bool:
    """Low confidence says little if the search lost a leg, or if the question is not in the pages' language.

    Nor does it if the question has an unknown code among other words. That may be the asker's own invoice number, which
    a model can tell from an error code and a search cannot.
    """
    response, generation = outcome.response, outcome.state.generation
    if not response.results or not generation:
        return False
    has_code_among_words = response.unknown_literals and outcome.query.other_words
    if response.confidence >= OFF_TOPIC or response.degraded or has_code_among_words:
        return True
    return detect(response.query[:LONGEST_QUERY], fallback=generation.language) != generation.language
