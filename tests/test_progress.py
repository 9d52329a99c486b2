"""Long work shows its progress while it is under way, in a terminal and in a notebook."""

import os
import subprocess
import sys

import pytest
from jupyter_client.manager import run_kernel

# The last job ends only once the test has seen the line, and has made the file.
WAITING = """
import os, time
from surveyimpute import progress
from surveyimpute.parallel import run_all

progress._QUIET_SECONDS = 0

def job(item):
    run_all(abs, [1, 2], label="Hidden")
    deadline = time.monotonic() + 60
    while item == 3 and not os.path.exists({flag!r}) and time.monotonic() < deadline:
        time.sleep(0.01)

with progress.working("Imputing"):
    _ = run_all(job, range(4), 2, "Replicates")
"""
LINE = "Replicates [###############-----] 3/4, "


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_shows_the_steps_done_and_the_time_left(tmp_path):
    screen, terminal = os.openpty()
    program, shown = WAITING.format(flag=str(tmp_path / "seen")), ""
    with subprocess.Popen([sys.executable, "-c", program], stderr=terminal, env=os.environ | {"TERM": "xterm"}) as run:
        os.close(terminal)
        while LINE not in shown:
            shown += os.read(screen, 1000).decode() or pytest.fail(shown)
        (tmp_path / "seen").touch()
    os.close(screen)
    assert run.returncode == 0 and "Hidden" not in shown


def test_a_notebook_shows_one_output_and_empties_it(tmp_path):
    outputs = []

    def receive(message):
        if "data" in message["content"]:
            outputs.append((message["msg_type"], message["content"]["data"]["text/plain"]))
            if LINE in outputs[-1][1]:
                (tmp_path / "seen").touch()

    with run_kernel() as client:
        reply = client.execute_interactive(WAITING.format(flag=str(tmp_path / "seen")), output_hook=receive, timeout=90)
    kinds, lines = zip(*outputs)
    assert reply["content"]["status"] == "ok"
    assert kinds[0] == "display_data" and set(kinds[1:]) == {"update_display_data"}
    assert LINE in lines[-2] and lines[-1] == ""


def test_a_log_file_gets_no_progress(tmp_path):
    program = WAITING.format(flag=str(tmp_path))
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stderr == b""
