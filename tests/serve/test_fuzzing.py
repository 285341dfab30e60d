import subprocess
import sys


def test_schemathesis_finds_no_server_error(served, tmp_path):
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.kb" = "default"\n')
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", "run"]
    options = ["--checks=not_a_server_error,response_schema_conformance", "--max-examples=15", "--seed=1"]
    options += ["--phases=coverage,fuzzing", f"--header=x-api-key: {served.key(write=True, groups=None)}"]
    run = subprocess.run(
        [*command, f"{served.url}/openapi.json", *options], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert "Tested: 12" in run.stdout
