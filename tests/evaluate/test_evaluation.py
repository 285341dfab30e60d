import pytest
import pytrec_eval
from fakes import WordReranker

import twofold
from twofold import InvalidInput, Page, SearchFailed
from twofold.evaluate.datasets import Question

PAGES = [
    Page(
        "help/kiln notes.md", "# Kilns\n\nFiring a kiln takes hours. Fault KL-2201 stops it.", url="https://x.test/kiln"
    ),
    Page("help/clay.md", "# Clay, café style\n\nClay must dry first. Set dry_hours to 12."),
    Page("old/clay.md", "# Old clay\n\nAn archive."),
]
CLEAN = 'question,page\n"firing, how long?",help/kiln notes.md\ncafé clay,help/clay.md\n'


@pytest.fixture
def read(kb, tmp_path):
    kb.add(PAGES)

    def read_file(content):
        (tmp_path / "q.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return [(question.text, list(question.grades)) for question in kb.read_questions(tmp_path / "q.csv")]

    return read_file


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        "Our labels;;\n;;\nPage;Note;Question\n"
        "https://x.test/kiln/#top;;firing, how long?\n\nClay, café style;x;café clay",
        "query\tpage_id\n firing,  how long? \tkiln notes.md\ncafé clay\t.\\help\\clay.md\n\t\n",
    ],
)
def test_labels_read_the_same_however_they_were_saved(read, content):
    assert read(content) == [("firing, how long?", ["help/kiln notes.md"]), ("café clay", ["help/clay.md"])]


def test_rows_add_pages_to_a_question_and_an_empty_page_means_no_answer(read):
    assert read("question,page\nclay,help/clay.md\nclay,old/clay.md\nfootball,\n") == [
        ("clay", ["help/clay.md", "old/clay.md"]),
        ("football", []),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\nc,d\n", "no header row"),
        ("question,page\nq,clay.md\n", "Line 2 .* could be help/clay.md or old/clay.md"),
        ("question,page\n\nq,help/cley.md\n", "Line 3 .* Did you mean help/clay.md"),
        ("question,page\nwhy, though,help/clay.md\n", "line 2 has more cells"),
        ('question,page\n"why,help/clay.md\nq,help/clay.md\nr,help/clay.md\n', "line 2 opens a quote"),
        ("question,page\n,help/clay.md\n", "has no question"),
    ],
)
def test_doubtful_labels_are_refused_with_their_line(read, content, message):
    with pytest.raises(InvalidInput, match=message):
        read(content)


def test_every_configuration_is_reported_and_its_trec_run_scores_the_same(kb, tmp_path, embedder):
    kb.add(PAGES)
    questions = [
        Question("a", "firing a kiln", {"help/kiln notes.md": 1}),
        Question("b", "clay must dry", {"old/clay.md": 1}),
        Question("c", "football", {}),
    ]
    with twofold.open(tmp_path / "store", embedder=embedder, reranker=WordReranker("archive")) as base:
        evaluation = base.evaluate(questions)
    summaries = evaluation.to_dict()
    assert list(summaries) == ["keyword", "vector", "rrf", "light", "full", "default", "article-1", "article-2"]
    default = summaries["default"]
    assert (default["success@1"], default["mrr"], default["questions"]) == (0.5, 0.75, 2)
    assert [worst["question"] for worst in default["worst"]] == ["clay must dry"]
    assert default["unanswerable"] == {"questions": 1, "flagged": 1, "auc": 1}
    evaluation.write_trec(tmp_path / "runs")
    qrels = pytrec_eval.parse_qrel((tmp_path / "runs/qrels").read_text().splitlines())
    run = pytrec_eval.parse_run((tmp_path / "runs/default.run").read_text().splitlines())
    scores = pytrec_eval.RelevanceEvaluator(qrels, {"ndcg_cut"}).evaluate(run)
    assert (scores["a"]["ndcg_cut_10"] + scores["b"]["ndcg_cut_10"]) / 2 == pytest.approx(default["ndcg@10"])


def test_a_lost_leg_stops_an_evaluation(kb, embedder):
    kb.add(PAGES)
    embedder.query_error = ConnectionError("refused")
    with pytest.raises(SearchFailed, match="refused"):
        kb.evaluate([Question("a", "kiln", {"help/clay.md": 1})], ["default"])


def test_identifiers_make_questions_without_labels(kb):
    kb.add(PAGES)
    questions = kb.identifier_questions()
    bare = {question.text: list(question.grades) for question in questions if question.id.startswith("bare")}
    assert bare == {"KL-2201": ["help/kiln notes.md"], "dry_hours": ["help/clay.md"]}
    assert kb.evaluate(questions, ["default"]).to_dict()["default"]["success@1"] == 1
    assert len(questions) == 4


@pytest.fixture
def twins(kb, tmp_path, embedder):
    """For each word, one page has it in the title, and another in its text."""
    words = [f"{first}{second}ium" for first in "bcdfg" for second in "aeiou"]
    kb.add(Page(f"title-{word}", f"Entry {n}.", title=word) for n, word in enumerate(words))
    kb.add(Page(f"text-{word}", f"See {word} and so on.", title="Entry") for word in words)
    with twofold.open(tmp_path / "store", embedder=embedder, reranker=WordReranker("nothing")) as base:
        base.configure(blend_knn=0, boost_title=0, boost_search_terms=0.01)
        yield base, lambda kind: [Question(word, word, {f"{kind}-{word}": 1}) for word in words]


def test_tuning_keeps_settings_that_win_on_held_out_questions(twins):
    base, questions = twins
    tuning = base.tune(questions("title"))
    assert tuning.wins
    assert base.evaluate(questions("title"), ["default"]).to_dict()["default"]["ndcg@10"] == 1 > tuning.current


def test_tuning_changes_nothing_without_a_gain(twins):
    base, questions = twins
    before = base.settings
    assert not base.tune(questions("text")).wins
    assert base.settings == before
    with pytest.raises(InvalidInput, match="at least 20"):
        base.tune(questions("text")[:5])
