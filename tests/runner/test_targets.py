import signal
import sys
import venv

import pytest

from conformance.runner.worker import _cause


def test_a_module_is_found_through_pythonpath(project, monkeypatch):
    project.write("elsewhere/engine/__init__.py", "__version__ = '3.1'\nanswer = 42")
    monkeypatch.setenv("PYTHONPATH", "elsewhere")
    project.claims(a="expect(torch.answer, 42)")
    outcome = project.run(target="module:engine")
    assert outcome.code == 0
    assert outcome.data["runs"][0]["target"]["version"] == "3.1"


def test_another_environment_sees_none_of_the_hosts_packages(project):
    venv.create(project.root / "bare@env", symlinks=True)
    project.write("target.py", "import importlib.util\nfind = importlib.util.find_spec")
    project.claims(a="expect(torch.find('rich'), None)")
    for where in ("bare@env", project.root / "bare@env/bin/python"):
        outcome = project.run(target=f"{project.root}/target.py@{where}")
        assert outcome.code == 0
        assert outcome.data["runs"][0]["target"]["name"] == "target.py@bare@env"
    assert project.run(target="torch@bare@env").refused("does not load", "torch")


def test_results_hold_what_reproduces_them_and_no_absolute_path(project):
    project.write(
        "target.py", "def fail(): raise OSError(f'cannot open {__file__!r} or /usr/lib/x.so')"
    )
    project.claims(a="torch.fail()")
    outcome = project.run(target=project.root / "target.py")
    (run,) = outcome.data["runs"]
    assert run.keys() >= {"suite", "seed"}
    assert run["target"]["platform"].startswith(sys.platform)
    assert run["results"][0]["observations"][0]["message"] == "cannot open 'target.py' or x.so"
    assert project.root.parent.name not in (project.root / "results.json").read_text()


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("pytorch", "unknown target"),
        ("module:", "unknown target"),
        ("absent.py", "no such adapter"),
        ("torch@", "after the @"),
        ("torch@nowhere", "no Python interpreter"),
        ("module:absent", "does not load"),
    ],
)
def test_a_bad_target_is_refused_in_one_line(project, target, cause):
    project.claims(a="expect(1, 1)")
    assert project.run(target=target).refused(cause)


@pytest.mark.slow
def test_cuda_without_a_gpu_is_refused_in_one_line(project, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    project.claims(a="expect(1, 1)")
    assert project.run(target="torch:cuda").refused("no CUDA GPU")


@pytest.mark.slow
def test_the_chosen_device_reaches_a_claims_own_threads(project):
    project.claims(
        a="""
        from concurrent.futures import ThreadPoolExecutor
        expect(torch.ones(1).device.type, "meta")
        with ThreadPoolExecutor() as pool:
            expect(pool.submit(torch.ones, 1).result().device.type, "meta")
        """
    )
    outcome = project.run(target="torch:meta")
    assert outcome.verdicts == {"a": "holds"}
    assert outcome.data["runs"][0]["target"]["device"] == "meta"


@pytest.mark.parametrize(
    "start",
    [
        "cuda.is_initialized = lambda: True",
        "os.register_at_fork(after_in_child=lambda: setattr(cuda, '_is_in_bad_fork', lambda: 1))",
        "ctypes.CDLL = lambda *_: types.SimpleNamespace(cuDeviceGetCount=lambda count: 0)",
    ],
    ids=["made a tensor", "asked is_available()", "another library started the driver"],
)
def test_a_target_whose_import_starts_cuda_is_not_forked(project, start):
    adapter = f"""
        import ctypes, os, sys, types
        cuda = types.SimpleNamespace(is_initialized=lambda: False, _is_in_bad_fork=lambda: False)
        sys.modules["torch"] = types.SimpleNamespace(cuda=cuda)
        importer = os.getpid()
        {start}
    """
    project.write("target.py", adapter)
    same = "expect(torch.os.getpid(), torch.importer)"
    project.claims(a=same, crash="torch.os.abort()", after=same)
    assert project.run().verdicts == {"a": "holds", "crash": "error", "after": "holds"}


@pytest.mark.parametrize(
    ("code", "name"),
    [
        (0xC0000005, "SIGSEGV"),
        (0xC00000FD, "SIGSEGV"),
        (0xC0000409, "SIGABRT"),
        (0xC0000094, "SIGFPE"),
        (0xC000001D, "SIGILL"),
        (0xC0000006, "SIGBUS"),
    ],
)
def test_a_crash_on_windows_has_the_cause_of_the_same_crash_elsewhere(code, name):
    assert _cause({"ended": code}) == _cause({"ended": -signal.Signals[name]})
