"""Runs llama-server and Triton on loopback. scripts/model_servers.sh installs them."""

import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
HOME = Path(os.environ.get("TWOFOLD_MODEL_SERVERS") or CACHE / "twofold-model-servers")
TRITON_CONFIG = """backend: "python"
max_batch_size: 4
input [{name: "TEXT", data_type: TYPE_STRING, dims: [1]}]
output [{name: "VECTOR", data_type: TYPE_FP32, dims: [1024]}]
instance_group [{kind: KIND_CPU}]
"""


class Server:
    def __init__(self, command, port_option, health, folder, env=None, shared_memory=None):
        self.shared_memory = shared_memory
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            port = free.getsockname()[1]
        self.url, self.health, self.log = f"http://127.0.0.1:{port}", health, folder / "server.log"
        self.command, self.env = [*command, port_option, str(port)], os.environ | (env or {})

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.kill()

    def start(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(self.command, env=self.env, stdout=log, stderr=log, process_group=0)
        # The pipe closes however pytest ends, so no server outlives it.
        watch = ["bash", "-c", f"read -r; kill -KILL -- -{self.process.pid} 2>/dev/null"]
        self.watchdog = subprocess.Popen(watch, stdin=subprocess.PIPE, process_group=0)
        deadline = time.monotonic() + 120
        with httpx.Client(trust_env=False) as client:
            while self.process.poll() is None and time.monotonic() < deadline:
                with suppress(httpx.TransportError):
                    if client.get(self.url + self.health).is_success:
                        return
                time.sleep(0.05)
        self.kill()
        pytest.fail(f"The server did not start:\n{self.log.read_text()[-3000:]}")

    def kill(self):
        self.watchdog.stdin.close()
        self.watchdog.wait()
        self.process.wait()
        # A killed server leaves its shared memory behind: Triton's regions, or the mark of llama.cpp's OpenMP.
        for left in Path("/dev/shm").glob(self.shared_memory or f"__KMP_REGISTERED_LIB_{self.process.pid}_*"):
            left.unlink()

    def hang(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)


def require(*parts):
    if missing := [part for part in parts if not (HOME / f"{part}.done").exists()]:
        give_up = pytest.fail if os.environ.get("TWOFOLD_REQUIRE_SERVERS") else pytest.skip
        give_up(f"Not installed: {', '.join(missing)}. Run scripts/model_servers.sh.")


def llama(folder, model, *options):
    require("llama", "gguf")
    command = [HOME / "llama/bin/llama-server", "-m", HOME / f"gguf/{model}.gguf", "--host", "127.0.0.1"]
    return Server([*command, "--threads", "1", "--no-warmup", *options], "--port", "/health", folder)


def triton(folder):
    require("triton")
    [packages] = HOME.glob("triton/lib/python*/site-packages")
    root, model = packages / "pytriton/tritonserver", folder / "models/words"
    (model / "1").mkdir(parents=True)
    (model / "config.pbtxt").write_text(TRITON_CONFIG)
    shutil.copy(Path(__file__).with_name("triton_model.py"), model / "1/model.py")
    ask = "import sysconfig; print(sysconfig.get_config_var('LIBDIR'))"
    libraries = subprocess.check_output([HOME / "triton/bin/python", "-c", ask], text=True).strip()
    # The wheel has a stub for each Python, and Triton looks for one beside its backend.
    backend = folder / "backends/python"
    backend.mkdir(parents=True)
    stubs = root / "python_backend_stubs" / packages.parent.name.removeprefix("python")
    for file in [*stubs.iterdir(), *(root / "backends/python").iterdir()]:
        (backend / file.name).symlink_to(file)
    region = f"twofold-test-{os.getpid()}-"
    command = [
        root / "bin/tritonserver",
        f"--model-repository={model.parent}",
        f"--backend-directory={backend.parent}",
        f"--backend-config=python,shm-region-prefix-name={region}",
        "--http-address=127.0.0.1",
        "--allow-grpc=false",
        "--allow-metrics=false",
    ]
    libraries += f":{packages / 'nvidia_pytriton.libs'}"
    env = {
        "LD_LIBRARY_PATH": libraries,
        "PATH": f"{HOME / 'triton/bin'}:{os.environ['PATH']}",
        "PYTHONPATH": str(packages),
    }
    return Server(command, "--http-port", "/v2/models/words/ready", folder, env, f"{region}*")
