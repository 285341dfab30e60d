import shutil
import signal
import subprocess
import sys
import threading
from functools import partial


def test_watch_follows_edits_and_a_replaced_folder_until_ctrl_c(write, tmp_path):
    docs = write({"a.md": "# Bees\n\nThey make honey."})
    command = [sys.executable, "-m", "twofold", "index", "docs", "--watch"]
    # A shell's background job ignores Ctrl-C, and would pass that on.
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, preexec_fn=hear_ctrl_c
    ) as watcher:
        guard = threading.Timer(120, watcher.kill)
        guard.start()

        def says(text):
            return any(text in line for line in watcher.stdout)

        try:
            assert says("1 added")
            write({"a.md": "# Bees\n\nThey make wax."})
            assert says("1 updated")
            shutil.rmtree(docs)
            write({"b.md": "Owls."}, "built").rename(docs)
            assert says("1 added, 1 removed")
            assert says("Watching")
            watcher.send_signal(signal.SIGINT)
            assert watcher.wait() in (0, 130)
        finally:
            guard.cancel()
            watcher.kill()
