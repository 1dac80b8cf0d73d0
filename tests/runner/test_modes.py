import pytest

FRAMEWORK = """
import contextlib, threading

state = threading.local()


def factor():
    return getattr(state, "factor", 1)


@contextlib.contextmanager
def doubling():
    state.factor = 2
    yield
    state.factor = 1
"""
IN_EVERY_THREAD = """
import threading
from concurrent.futures import ThreadPoolExecutor

expect(torch.factor(), 2)
thread = threading.Thread(target=lambda: expect(torch.factor(), 2))
thread.start()
thread.join()
with ThreadPoolExecutor(1) as pool:
    expect(pool.submit(torch.factor).result(), 2)
"""
MODES = """
import contextlib
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode


def __getattr__(name):
    return getattr(torch, name)


class Doubling(TorchDispatchMode):
    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        return result + result if func is torch.ops.aten.mul.Tensor else result


class Lying(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        return 6.0 if func is torch.Tensor.tolist else func(*args, **(kwargs or {}))

"""
PRODUCT = "expect(torch.tensor(2.0) * torch.tensor(3.0), 6.0)"


def test_the_hook_is_entered_in_a_case_and_in_its_threads_and_pools(project):
    project.write("target.py", FRAMEWORK + "conformance_case = doubling")
    project.claims(a=IN_EVERY_THREAD, b=IN_EVERY_THREAD)
    assert project.run().verdicts == {"a": "holds", "b": "holds"}


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("raise NotImplementedError('no')\n    yield", "raised NotImplementedError on entry: no"),
        ("yield\n    raise KeyError(1)", "raised KeyError on exit"),
        ("calls.append(1)\n    assert len(calls) < 3\n    yield", "AssertionError on entry"),
    ],
)
def test_a_hook_that_fails_in_any_thread_makes_the_case_an_error(project, body, words):
    hook = f"calls = []\n@contextlib.contextmanager\ndef conformance_case():\n    {body}"
    project.write("target.py", FRAMEWORK + hook)
    project.claims(a=IN_EVERY_THREAD.replace(", 2)", ", 1)"))
    outcome = project.run()
    assert (outcome.code, outcome.verdicts) == (1, {"a": "error"})
    assert words in outcome.results["a"]["reason"]


def test_a_hook_of_the_wrong_kind_is_explained(project):
    project.claims(a="expect(1, 1)")
    project.write("target.py", "def conformance_case(): yield")
    assert "contextlib.contextmanager" in project.run().results["a"]["reason"]
    project.write("target.py", "import contextlib\nconformance_case = contextlib.nullcontext()")
    assert project.run().refused("conformance_case must be a function")


def test_a_hook_cannot_swallow_the_exception_of_a_case(project):
    hook = "import contextlib\nconformance_case = lambda: contextlib.suppress(Exception)"
    project.write("target.py", hook + "\ndef fail(): raise ValueError")
    project.claims(a="expect(1, 1)\ntorch.fail()")
    assert project.run().verdicts == {"a": "refuted"}


def test_a_hook_may_keep_a_thread_of_its_own(project):
    hook = """
@contextlib.contextmanager
def conformance_case():
    done = threading.Event()
    thread = threading.Thread(target=done.wait)
    thread.start()
    with doubling():
        yield
    done.set()
    thread.join()
"""
    project.write("target.py", FRAMEWORK + hook)
    project.claims(a="expect(torch.factor(), 2)")
    assert project.run().verdicts == {"a": "holds"}


def test_python_state_that_an_import_left_reaches_every_case(project):
    left = "import contextvars\nstate.factor = 2\nflag = contextvars.ContextVar('')\nflag.set(5)"
    project.write("target.py", FRAMEWORK + left)
    body = "expect([torch.factor(), torch.flag.get()], [2, 5])\ntorch.state.factor = 3"
    project.claims(a=body, b=body)
    assert project.run().verdicts == {"a": "holds", "b": "holds"}


@pytest.mark.slow
def test_the_fuzzer_enters_the_hook_and_stops_if_it_fails(project):
    adapter = "import reference_impl\n__getattr__ = lambda name: getattr(reference_impl, name)\n"
    fuzz = ("fuzz", "reference", "target.py", "--programs", 3)
    project.write("target.py", adapter + "conformance_case = reference_impl.enable_grad")
    assert project.conformance(*fuzz).code == 0
    project.write("target.py", adapter + "conformance_case = reference_impl.no_grad")
    assert project.conformance(*fuzz).code == 1
    project.write("target.py", adapter + "conformance_case = lambda: 1 / 0")
    assert project.conformance(*fuzz).refused("conformance_case raised ZeroDivisionError")


def test_an_adapter_that_forwards_keeps_the_submodules_that_nobody_imported(project):
    project.write("engine/__init__.py", "")
    project.write("engine/utils/__init__.py", "")
    project.write("engine/utils/checkpoint.py", "answer = 42")
    project.write("target.py", "import engine\n__getattr__ = lambda name: getattr(engine, name)")
    project.claims(a="expect(torch.utils.checkpoint.answer, 42)")
    assert project.run().verdicts == {"a": "holds"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "use",
    [
        "Doubling().__enter__()\nLying().__enter__()",
        "@contextlib.contextmanager\ndef conformance_case():\n  with Doubling(), Lying(): yield",
    ],
)
def test_pytorchs_modes_reach_the_case_but_not_our_reading_of_it(project, use):
    project.write("target.py", MODES + use)
    project.claims(a=PRODUCT)
    assert project.run().results["a"]["observations"][0]["observed"] == 12.0


@pytest.mark.slow
def test_a_default_device_that_an_import_set_is_carried(project):
    project.write("target.py", MODES + "torch.set_default_device('meta')")
    project.claims(a="expect(torch.ones(1).device.type, 'meta')")
    outcome = project.run()
    assert (outcome.code, outcome.data["runs"][0]["target"]["device"]) == (0, "meta")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("manager", "name"),
    [
        ("torch.no_grad()", "grad mode"),
        ("torch.autocast('cpu')", "autocast"),
        ("torch.autograd.graph.save_on_cpu()", "saved-tensor hooks"),
    ],
)
def test_other_state_that_an_import_left_is_refused_with_advice(project, manager, name):
    project.write("target.py", MODES + f"kept = {manager}\nkept.__enter__()")
    project.claims(a=PRODUCT)
    assert project.run().refused(name, "conformance_case")
