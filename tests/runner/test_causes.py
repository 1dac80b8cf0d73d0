import pytest

FRAMEWORK = """
def helper(x):
    return x[0]

def dispatch(kernel):
    try:
        kernel()
    except Exception as error:
        raise RuntimeError("WORDING") from error

def first(): dispatch(lambda: helper(None))
def second(): dispatch(lambda: helper(1))
def third(): dispatch(lambda: 1 / 0)
def make(size): return None
"""


@pytest.fixture
def outcome(project):
    project.write("target.py", FRAMEWORK)
    project.claims(
        long="expect(1, 1)\nexpect(2, 2)\ntorch.first()",
        short="torch.second()",
        other="torch.third()",
        name="torch.absent.inner",
        keyword="torch.make(size=1, pinned=True)",
        lax="with raises(RuntimeError, like='leaf'):\n    torch.make(1)",
        lax_too="with raises(RuntimeError, like='leaf'):\n    torch.make(2)",
        value="expect(1, 2)",
        good="expect(1, 1)",
    )
    return project.run()


def test_cases_that_one_fix_would_mend_share_a_cause_and_no_others_do(outcome):
    causes = {name: result.get("cause") for name, result in outcome.results.items()}
    assert causes["long"] == causes["short"] == "RuntimeError at target.py:2 in helper"
    assert causes["lax"] == causes["lax_too"]
    assert (causes["name"], causes["keyword"]) == (
        "absent is missing",
        "make(pinned=...) is missing",
    )
    assert (len(set(causes.values())), causes["good"]) == (7, None)
    assert outcome.results["short"]["traceback"][0] == "target.py:11 in second"


def test_an_adapters_namespace_is_not_named_as_the_owner_of_a_missing_name(project):
    project.write("target.py", "import types\nautograd = types.SimpleNamespace()")
    project.claims(
        direct="torch.autograd.forward_ad",
        anew="try:\n    torch.autograd.forward_ad\n"
        "except AttributeError as error:\n    raise AttributeError(str(error))",
    )
    assert {each["cause"] for each in project.run().results.values()} == {"forward_ad is missing"}


def test_nobody_is_told_to_add_a_name_to_a_python_number(project):
    project.write(
        "target.py",
        "def mod(x):\n    try:\n        return x.device\n"
        "    except AttributeError as error:\n        raise NotImplementedError(str(error))",
    )
    project.claims(a="torch.mod(1.5)")
    assert project.run().results["a"]["cause"].startswith("not implemented at target.py")


@pytest.mark.parametrize("format", [None, "text", "markdown", "rst", "html"])
def test_the_largest_cause_comes_first_with_its_shortest_claim(project, outcome, format):
    report = format and project.conformance("report", "results.json", "--format", format)
    text = (report or outcome).out
    plan = text[text.lower().index("fix these first") :]
    assert (
        plan.index("helper") < plan.index("show demo.short --repro --target") < plan.index("leaf")
    )
    assert "all topics" in plan.lower()


@pytest.mark.slow
def test_cases_that_hang_are_set_aside_for_workers_of_their_own_and_a_slow_one_still_holds(project):
    project.write("target.py", "import os, time")
    hang = "open(f'{torch.os.getpid()}.at', 'w').write('')\ntorch.time.sleep(99)"
    project.claims(a=hang, b=hang, slow="torch.time.sleep(1.5)\nexpect(1, 1)", quick="expect(1, 1)")
    outcome = project.run("--timeout", 4)
    assert outcome.verdicts == {"a": "error", "b": "error", "slow": "holds", "quick": "holds"}
    assert outcome.results["a"]["reason"] == "timed out: no answer in 4 s"
    assert len(list(project.root.glob("*.at"))) == 4
