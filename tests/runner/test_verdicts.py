import pytest

TARGET = """
import warnings

class Tensor:
    shape, dtype = (2,), "demo.float64"
    grad = None
    def __init__(self, values): self.values = values
    def tolist(self): return self.values
    def __repr__(self): raise SystemExit("repr must never be called")

def fail(kind, message="something went wrong"): raise kind(message)
def buggy(): return Tensor([]).internal
def sloppy(): return undefined_name
def plain(): pass
def miswired(): plain(private_option=1)
def warn(kind, message): warnings.warn(message, kind)
__getattr__ = lambda name: getattr(warnings, name)
def swallowing(hook):
    try: hook()
    except Exception: pass
"""

IN_THREAD = """
import threading
barrier = threading.Barrier(2, timeout=60)
def work():
    {}
    barrier.wait()
thread = threading.Thread(target=work)
thread.start()
barrier.wait()
thread.join()
expect(1, 1)
"""

BODIES = {
    "holds": {
        "equal": "expect(torch.Tensor([1.0, 2.0]), [1.0, 2.0])",
        "nan": "expect(float('nan'), float('nan'))",
        "noise": "expect(0.1 + 0.2, 0.3)",
        "raised": "with raises(RuntimeError):\n    torch.fail(RuntimeError)",
        "other_wording": "with raises(RuntimeError, like='leaf'):\n    torch.fail(RuntimeError)",
        "absence": "with raises(AttributeError, like='absent'):\n    torch.absent",
        "warned": "with warns(UserWarning):\n    torch.warn(UserWarning, 'hm')",
        "silent": "with warns(None):\n    torch.plain()",
    },
    "refuted": {
        "unequal": "expect(1.0, 2.0)\nexpect(1.0, 1.0)",
        "none_for_zeros": "expect(None, [0.0])",
        "true_for_one": "expect(True, 1)",
        "shape": "expect([[1.0]], [1.0])",
        "tiny": "expect(0.0, 1e-9)",
        "double": "expect(torch.Tensor([1.0, 2.000001]), [1.0, 2.0])",
        "text_for_nan": "expect('nan', float('nan'))",
        "object_for_none": "expect(object(), None)",
        "not_raised": "with raises(RuntimeError):\n    torch.plain()",
        "other_class": "with raises(RuntimeError):\n    torch.fail(ValueError)",
        "not_warned": "with warns(UserWarning):\n    torch.plain()",
        "other_warning": "with warns(UserWarning):\n    torch.warn(FutureWarning, 'hm')",
        "not_silent": "with warns(None):\n    torch.warn(UserWarning, 'hm')",
        "exception": "expect(1, 1)\ntorch.fail(RuntimeError)",
        "attribute_of_none": "torch.Tensor([]).grad.tolist()",
        "bug_in_target": "torch.buggy()",
        "keyword_in_target": "torch.miswired()",
        "keyword_twice": "torch.fail(ValueError, **{'kind': 1})",
        "recursion": "with raises(RuntimeError):\n    torch.fail(RecursionError)",
        "name_error_in_target": "torch.sloppy()",
        "mismatch_then_missing": "expect(1, 2)\ntorch.absent",
        "in_thread": IN_THREAD.format("torch.fail(RuntimeError)"),
        "mismatch_in_thread": IN_THREAD.format("expect(1, 2)"),
    },
    "unsupported": {
        "module_attribute": "expect(1, 1)\ntorch.absent",
        "tensor_attribute": "torch.Tensor([]).absent()",
        "keyword": "torch.plain(absent=1)",
        "old_keyword": "torch.fail(ValueError, 'Unexpected keyword arguments: absent')",
        "left_out_of_the_build": "torch.fail(RuntimeError, 'svd: BLAS library not found')",
        "declined": "torch.fail(NotImplementedError)",
        "declined_in_raises": "with raises(RuntimeError):\n    torch.fail(NotImplementedError)",
        "missing_in_raises": "with raises(Exception, like='absent'):\n    torch.absent",
        "seen_after_a_thread_failed": """
            import threading
            seen = []
            thread = threading.Thread(target=lambda: seen.append(torch.absent))
            thread.start()
            thread.join()
            expect(seen, [1])
        """,
        "missing_in_pool": """
            import threading
            from concurrent.futures import ThreadPoolExecutor
            with ThreadPoolExecutor() as pool:
                future = pool.submit(lambda: torch.absent)
                future.exception()
                threading.Barrier(2, timeout=0.01).wait()
        """,
        "missing_in_thread": IN_THREAD.format("torch.absent"),
    },
    "error": {
        "nothing_observed": "torch.plain()",
        "typo": "expect(1, 1)\nmisspelt",
        "typo_in_library": "import math\nmath.sqr(4.0)",
        "own_helper": "def helper(x): pass\nhelper(y=1)",
        "one_argument": "expect(1)",
        "bad_pattern": "with raises(ValueError, like='('):\n    torch.fail(ValueError)",
        "typo_in_raises": "with raises(Exception):\n    misspelt",
        "memory": "with raises(RuntimeError):\n    torch.fail(RuntimeError, 'CUDA out of memory')",
        "exits": "expect(1, 1)\ntorch.fail(SystemExit)",
        "opaque_expectation": "expect(object(), object())",
        "swallowed": "expect(1, 1)\ntorch.swallowing(lambda: expect([0] * 10**6, []))",
    },
}


@pytest.mark.parametrize("verdict", BODIES)
def test_each_outcome_gets_its_verdict(project, verdict):
    project.write("target.py", TARGET)
    project.claims(control="expect(1, 1)", **BODIES[verdict])
    outcome = project.run()
    assert outcome.verdicts == {"control": "holds", **dict.fromkeys(BODIES[verdict], verdict)}
    assert outcome.code == int(verdict in ("refuted", "error"))


def test_an_observation_is_labelled_by_its_source_and_snapshotted_at_once(project):
    project.claims(
        a="seen = [1]\nexpect(\n    seen + [],\n    [1],\n)\nexpect(seen, [1])\nseen.append(2)"
    )
    observations = project.run().results["a"]["observations"]
    assert [(each["label"], each["observed"]) for each in observations] == [
        ("seen + []", [1]),
        ("seen", [1]),
    ]


def test_a_claim_with_no_observation_is_named_by_file_and_line(project):
    project.claims(a="pass")
    assert "specs/demo.py:2" in project.run().results["a"]["reason"]


def test_wording_is_enforced_on_the_reference(project):
    body = "x = torch.ones(1)\nwith raises(RuntimeError, like='{}'):\n    x.retain_grad()"
    project.claims(right=body.format("requir"), wrong=body.format("banana"))
    outcome = project.run(target="reference")
    assert outcome.verdicts == {"right": "holds", "wrong": "refuted"}
    assert "like /banana/" in outcome.out


def test_a_claim_for_another_device_is_skipped_and_alone_is_no_pass(project):
    project.spec('''
        @claim("demo.gpu", needs="cuda")
        def gpu(torch):
            """On a GPU."""
            expect(1, 1)
    ''')
    outcome = project.run()
    assert outcome.verdicts == {"gpu": "skipped"}
    assert outcome.refused("nothing was checked", "cuda")


PROPERTY = '''
    @claim("demo.law", cases={"pinned": {"x": [0.0, 0.0, 0.0]}}, given={"x": "vector"})
    def law(torch, x):
        """Doubling is adding to itself."""
        expect(torch.double(x), [value + value for value in x])
'''


def test_a_broken_property_reports_a_shrunk_input(project):
    project.spec(PROPERTY)
    project.write("target.py", "def double(x): return [2 * abs(value) for value in x]")
    outcome = project.run()
    assert outcome.verdicts == {"law pinned": "holds", "law generated": "refuted"}
    shrunk = [value for value in outcome.results["law generated"]["inputs"]["x"] if value]
    assert len(shrunk) == 1
    assert shrunk[0] in (-0.25, -0.5, -1.0, -2.0)


def test_every_target_gets_the_same_inputs_of_a_property(project):
    project.spec(PROPERTY)
    logging = """
        def double(x):
            print(x, file=open(__file__ + ".log", "a"))
            return [2 * value for value in x]
    """
    for name in ("a.py", "b.py"):
        project.write(name, logging)
        assert project.run(target=name).code == 0
    a, b = ((project.root / f"{name}.py.log").read_text().splitlines() for name in "ab")
    assert a == b
    assert len(set(a)) > 1
