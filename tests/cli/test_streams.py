import json
import signal
import subprocess
import sys
import threading
import time

import pytest

from conformance.cli import commands, main

COMMAND = f"{sys.executable} -m conformance run --target reference -k retain-grad.non-leaf"


def shell(rest, folder):
    return subprocess.run(f"{COMMAND} {rest}", shell=True, cwd=folder, capture_output=True)


@pytest.mark.parametrize("rest", ["/dev/stdout >> log", "/dev/fd/3 3>> log >> log"])
def test_json_sent_to_a_stream_is_added_to_the_log_behind_it(tmp_path, rest):
    (tmp_path / "log").write_text("earlier\n")
    assert shell(f"--json {rest}", tmp_path).returncode == 0
    first, data, *table = (tmp_path / "log").read_text().splitlines()
    assert (first, json.loads(data)["format"]) == ("earlier", 1)
    assert table[-1] == "This run found nothing new."


def test_closed_streams_change_no_verdict(tmp_path):
    done = shell("<&- >&-", tmp_path)
    assert (done.returncode, done.stderr) == (0, b"")


def hear_interrupts():
    """A shell's background job ignores them, and so would its children."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.slow
@pytest.mark.parametrize("delay", [0, 0.01, 0.03, 0.06, 0.1, 0.2, 0.4, 0.8])
def test_an_early_interrupt_gives_no_traceback(delay):
    script = "import sys; from conformance.cli import main; "
    script += "sys.addaudithook(lambda event, a: event == 'import' and "
    script += "a[0] == 'conformance.cli.commands' and print(flush=True)); sys.exit(main(['run']))"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    for _ in range(3):
        host = subprocess.Popen([sys.executable, "-c", script], preexec_fn=hear_interrupts, **pipes)
        host.stdout.readline()
        time.sleep(delay)
        host.send_signal(signal.SIGINT)
        printed = host.communicate()[1]
        if "Exception ignored" not in printed:  # Python drops one that arrives in a finaliser.
            break
    assert (printed, host.returncode) == ("conformance: interrupted\n", 130)


class WhenNamed:
    def __set_name__(self, owner, name):
        raise KeyboardInterrupt


def in_a_class_definition():
    type("Owner", (), {"field": WhenNamed()})


def behind_another_error():
    try:
        raise KeyboardInterrupt
    finally:
        threading.Lock().release()


@pytest.mark.parametrize("interrupt", [in_a_class_definition, behind_another_error])
def test_an_interrupt_ends_the_command_wherever_it_arrives(interrupt, monkeypatch, capsys):
    def execute(arguments):
        interrupt()
        print("went on")
        return 0

    monkeypatch.setattr(commands, "execute", execute)
    assert (main([]), *capsys.readouterr()) == (130, "", "conformance: interrupted\n")
