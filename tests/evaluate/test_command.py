import json
import subprocess
import sys

import pytest

CORPUS = {"bees": "Bees make honey from nectar.", "owls": "Owls hunt mice at night.", "tea": "Tea grows on hillsides."}
QUERIES = {"1": "how is honey made", "2": "nocturnal birds of prey", "3": "never labelled"}


@pytest.fixture
def run(write, tmp_path):
    def lines(texts):
        return "".join(json.dumps({"_id": key, "text": text}) + "\n" for key, text in texts.items())

    qrels = "query-id\tcorpus-id\tscore\n1\tbees\t1\n2\towls\t1\n2\ttea\t0\n"
    write({"corpus.jsonl": lines(CORPUS), "queries.jsonl": lines(QUERIES), "qrels/test.tsv": qrels}, "tiny")
    return lambda *arguments: subprocess.run(
        [sys.executable, "-m", "twofold", *arguments], cwd=tmp_path, capture_output=True, text=True
    )


def test_a_beir_folder_is_measured_in_a_kb_of_its_own_and_a_low_score_fails(run, tmp_path):
    summaries = json.loads(run("eval", "tiny", "--json").stdout)
    assert (summaries["default"]["ndcg@10"], summaries["keyword"]["ndcg@10"], summaries["full"]["questions"]) == (
        1,
        0.5,
        2,
    )
    (tmp_path / "labels.csv").write_text("question,page\nhow is honey made,tea\n")
    failed = run("eval", "labels.csv", "--kb", "eval-tiny", "--only", "rrf", "--fail-under", "0.9")
    assert failed.returncode == 1
    assert "wanted tea; got bees" in failed.stdout
    assert "under the 0.9" in failed.stderr


def test_a_broken_line_is_named_before_anything_is_indexed(run, tmp_path):
    (tmp_path / "tiny/corpus.jsonl").write_text('{"_id": "a", "text": "b"}\n{"text": "no id"}\n')
    failed = run("eval", "tiny")
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
    assert "Line 2" in failed.stderr
    assert not (tmp_path / ".twofold").exists()
