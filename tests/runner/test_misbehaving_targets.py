import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from conformance.runner import process

pytestmark = pytest.mark.slow

TARGET = """
import ctypes, os, subprocess, sys, threading, time

anomaly = False
local = threading.local()
def is_anomaly_enabled(): return anomaly
def is_grad_enabled(): return getattr(local, "enabled", True)

class Huge:
    shape, dtype = (10**6, 10**6), "float32"
    def tolist(self): return [[0.0] * 10**6 for _ in range(10**6)]

class Unconvertible:
    shape, dtype = (), "float32"
    def tolist(self): raise RuntimeError("no data")

def segfault(): ctypes.string_at(0)
def abort(): os.abort()
def exit_zero(): os._exit(0)
def sleep(): time.sleep(600)
def spin_in_c(): 10 ** 10 ** 10
def flood():
    while True: print("x" * 1000)
def flood_once(): os.write(2, b"x" * 1_100_000)
def allocate():
    kept = []
    while True: kept.append(b"x" * 10_000_000)
def thread(): threading.Thread(target=sleep).start()
def child(): subprocess.Popen(["sleep", "600"], start_new_session=True)
def process_mode(): globals()["anomaly"] = True
def thread_mode(): local.enabled = False
def close_stdout(): sys.stdout.close()
def read_stdin(): return input()
def huge(): return Huge()
def unconvertible(): return Unconvertible()
def cyclic():
    value = []
    value.append(value)
    return value
"""

CAUSES = {
    "segfault": "SIGSEGV",
    "abort": "SIGABRT",
    "exit_zero": "code 0",
    "flood": "flooded",
    "flood_once": "flooded",
    "allocate": "memory",
    "thread": "thread",
    "child": "child process",
    "process_mode": "anomaly mode",
    "thread_mode": "grad mode",
    "close_stdout": "closed",
    "huge": "100,000 items",
    "unconvertible": "cannot be recorded",
    "cyclic": "nested",
}
CLEAN = "expect([torch.is_anomaly_enabled(), torch.is_grad_enabled()], [False, True])"


@pytest.fixture(autouse=True, params=["fork", "no fork"])
def scratch(request, project, monkeypatch):
    """Runs each test on both paths, and checks that it leaves no process and no file."""
    folder = project.root / "tmp"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    monkeypatch.setenv("CONFORMANCE_NO_FORK", "1" if request.param == "no fork" else "")
    project.write("target.py", TARGET)
    yield folder
    assert eventually(lambda: not survivors(folder) and not any(folder.iterdir()))
    assert not list(project.root.glob("core*"))


def survivors(folder):
    found = psutil.process_iter(["environ"])
    return [
        each
        for each in found
        if (each.info["environ"] or {}).get("TMPDIR", "").startswith(str(folder))
        and each.pid != os.getpid()
    ]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def run_each_between_clean_cases(project, names, *arguments):
    bodies = {}
    for name in names:
        bodies |= {name: f"expect(torch.{name}(), None)", f"after_{name}": CLEAN}
    project.claims(**bodies)
    outcome = project.run(*arguments)
    assert {outcome.verdicts[f"after_{name}"] for name in names} == {"holds"}
    assert outcome.code == 1
    return outcome


def test_each_misbehaviour_costs_its_own_case_an_error_that_names_the_cause(project, monkeypatch):
    monkeypatch.setattr(process, "MAX_GROWTH_BYTES", 200_000_000)
    outcome = run_each_between_clean_cases(project, CAUSES)
    for name, cause in CAUSES.items():
        assert outcome.verdicts[name] == "error", name
        assert cause in outcome.results[name]["reason"]


def test_a_hang_times_out(project):
    outcome = run_each_between_clean_cases(project, ["sleep", "spin_in_c"], "--timeout", 1.5)
    for name in ("sleep", "spin_in_c"):
        assert outcome.results[name]["reason"].startswith("timed out")


def test_a_target_that_reads_stdin_finds_it_empty(project):
    outcome = run_each_between_clean_cases(project, ["read_stdin"])
    assert outcome.results["read_stdin"]["observations"][0]["observed"] == {"raises": "EOFError"}


def test_a_mismatch_refutes_even_if_a_mode_then_leaks(project):
    project.claims(a="expect(1, 2)\ntorch.process_mode()", b=CLEAN)
    assert project.run().verdicts == {"a": "refuted", "b": "holds"}


def test_printing_is_harmless_and_is_kept_for_the_case_that_fails(project):
    project.write("target.py", "print('conformance {\"ready\": 1}')")
    project.claims(a="print('first')\nexpect(1, 1)", b="print('second')\nexpect(1, 2)")
    outcome = project.run()
    assert outcome.verdicts == {"a": "holds", "b": "refuted"}
    assert outcome.results["b"]["output"] == "second\n"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import absent_module", "absent_module"),
        ("import os; os._exit(0)", "code 0"),
        ("import os; os.abort()", "SIGABRT"),
        ("def broken(:", "SyntaxError"),
        ("10 ** 10 ** 10", "timed out"),
    ],
)
def test_a_target_that_never_loads_is_refused_in_one_line(project, monkeypatch, source, cause):
    if cause == "timed out":
        monkeypatch.setenv("CONFORMANCE_LOAD_TIMEOUT", "0.5")
    project.write("target.py", source)
    project.claims(a="expect(1, 1)")
    assert project.run().refused("does not load", cause)


@pytest.mark.parametrize(
    ("stop", "moment"),
    [(signal.SIGINT, "case"), (signal.SIGKILL, "case"), (signal.SIGKILL, "import")],
)
def test_a_stopped_host_leaves_nothing_behind(project, scratch, stop, moment):
    hang = "\ndef hang():\n    child()\n    open('hanging', 'w').close()\n    spin_in_c()\n"
    project.write("target.py", TARGET + hang + ("hang()" if moment == "import" else ""))
    project.claims(a="torch.hang()")
    command = [
        "-m",
        "conformance",
        "run",
        "--target",
        "target.py",
        "--specs",
        "specs",
        "-k",
        "demo",
    ]
    host = subprocess.Popen(
        [sys.executable, *command],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert eventually((project.root / "hanging").exists)
    assert len(survivors(scratch)) >= 4
    host.send_signal(stop)
    assert "Traceback" not in host.communicate()[1]
    assert host.returncode == (130 if stop == signal.SIGINT else -stop)
