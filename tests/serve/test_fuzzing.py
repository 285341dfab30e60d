import json
import re
import subprocess
import sys
from collections import defaultdict
from urllib.parse import urlsplit


def statuses_by_operation(har):
    found = defaultdict(set)
    for entry in json.loads(har.read_text())["log"]["entries"]:
        path = re.sub("/pages/.*", "/pages/ID", urlsplit(entry["request"]["url"]).path)
        found[entry["request"]["method"], path].add(entry["response"]["status"])
    return found


def test_schemathesis_finds_no_server_error(served, tmp_path):
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.kb" = "default"\n')
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", "run"]
    options = ["--checks=not_a_server_error,response_schema_conformance", "--max-examples=15", "--seed=1"]
    options += ["--phases=coverage,fuzzing", f"--header=x-api-key: {served.key(write=True, groups=None)}"]
    options += ["--report=har", "--report-har-path=requests.har"]
    run = subprocess.run(
        [*command, f"{served.url}/openapi.json", *options], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert "Tested: 12" in run.stdout

    # A refusal is no server error either, so every operation must also have got past the key and done its work.
    statuses = statuses_by_operation(tmp_path / "requests.har")
    worked = {operation for operation, some in statuses.items() if some & {200, 204}}
    # A made-up id may well name no page.
    looked_up = {(method, "/api/kb/default/pages/ID") for method in ("GET", "DELETE")}
    worked |= {operation for operation in looked_up if 404 in statuses[operation]}
    assert len(worked) == 12, dict(statuses)
