import json
import re
import subprocess
import sys
from collections import defaultdict
from urllib.parse import urlsplit

import pytest

from twofold.serve.limits import Limits


def statuses_by_operation(har):
    found = defaultdict(set)
    for entry in json.loads(har.read_text())["log"]["entries"]:
        path = re.sub("/pages/.*", "/pages/ID", urlsplit(entry["request"]["url"]).path)
        path = re.sub("/(rules|models)/.*", r"/\1/ID", path)
        found[entry["request"]["method"], path].add(entry["response"]["status"])
    return found


@pytest.mark.parametrize(("kind", "open_operations"), [("secret", 42), ("public", 17), ("token", 17)])
def test_schemathesis_finds_no_server_error(serve, tmp_path, kind, open_operations):
    served = serve(limits=Limits(public_rate=1000))
    key = served.key(write=True, groups=None, answers=1000)
    if kind == "public":
        key = served.public_key(filter={"team": "x"}, answers=1000)
    elif kind == "token":
        key = served.token(key, groups=["hr"])
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.kb" = "default"\n')
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", "run"]
    options = ["--checks=not_a_server_error,response_schema_conformance", "--max-examples=15", "--seed=1"]
    options += ["--phases=examples,coverage,fuzzing", f"--header=x-api-key: {key}"]
    options += ["--report=har", "--report-har-path=requests.har"]
    run = subprocess.run(
        [*command, f"{served.url}/openapi.json", *options], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert "Tested: 42" in run.stdout

    # A refusal is no server error either, so every operation must also have got past the key and done its work.
    statuses = statuses_by_operation(tmp_path / "requests.har")
    worked = {operation for operation, some in statuses.items() if some & {200, 204}}
    # A made-up id may well name no page or rule.
    worked |= {(method, path) for (method, path), some in statuses.items() if path.endswith("/ID") and 404 in some}
    worked |= {
        (method, path)
        for (method, path), some in statuses.items()
        if path.endswith(("/questions", "/synonyms")) and 404 in some
    }
    # A made-up upload has no parts on the server.
    worked |= {(method, path) for (method, path), some in statuses.items() if path.endswith("/push") and 409 in some}
    assert len(worked) == open_operations, dict(statuses)
