import json
import re
import shutil
import signal
import subprocess
import sys
import time
import venv
from pathlib import Path

import pytest

from conformance.fuzz.campaign import paired, programs_of
from conformance.fuzz.known import FILE_NAME, load_known, shared_crashes
from conformance.fuzz.language.generator import Generator
from conformance.fuzz.language.program import Experiment, render
from conformance.fuzz.reduction.lockstep import Lockstep
from conformance.fuzz.triage import explain
from conformance.fuzz.trials import Ending
from conformance.runner.worker import started

SPECS = Path(__file__).parents[2] / "specs"
WRONG_RELU = "Tensor.relu = lambda x, relu=Tensor.relu: relu(x * 2 - x.detach())"


def script_says(script, target):
    done = subprocess.run([sys.executable, script, target], capture_output=True, text=True)
    return done.returncode, done.stdout.splitlines()


def test_a_target_agrees_with_itself_and_most_programs_run_backward(fuzzing):
    outcome = fuzzing.run("reference", "reference")
    assert outcome.code == 0
    assert (outcome.data["format"], outcome.data["programs"]) == (1, 300)
    assert outcome.data["findings"] == []
    assert outcome.data["reached_backward"] > outcome.data["programs"] / 2
    assert "% of the programs ran a backward pass" in outcome.out
    assert not Path("fuzz-findings").exists()


def test_one_cause_is_one_finding_whose_script_prints_the_differing_value(fuzzing):
    faulty = fuzzing.target(WRONG_RELU)
    outcome = fuzzing.run("reference", faulty)
    (finding,) = outcome.data["findings"]
    assert (outcome.code, finding["statements"]) == (1, 3)
    assert finding["programs"] > 1
    assert Path(finding["script"]).parent == Path("fuzz-findings")
    assert not re.search(r"(import|from) conformance", Path(finding["script"]).read_text())
    assert script_says(finding["script"], "reference_impl") == (0, ["a.grad: 1.0"])
    assert script_says(finding["script"], faulty) == (0, ["a.grad: 2.0"])
    assert fuzzing.run("reference", faulty).data == outcome.data


@pytest.mark.slow
def test_the_script_of_an_exception_prints_the_line(fuzzing):
    faulty = fuzzing.target("Tensor.sin = lambda x: 1 / 0")
    (finding,) = fuzzing.run("reference", faulty).data["findings"]
    assert finding["differences"][0]["values"] == ["finished", "raised at line 2"]
    assert script_says(finding["script"], "reference_impl")[1] == ["the program: finished"]
    assert script_says(finding["script"], faulty)[1][0] == "the program: raised at line 2"


@pytest.mark.slow
def test_a_crash_is_a_finding_and_the_run_goes_on(fuzzing):
    faulty = fuzzing.target("Tensor.exp = lambda x: os._exit(7)")
    outcome = fuzzing.run("reference", faulty, programs=150)
    (finding,) = outcome.data["findings"]
    assert (outcome.code, outcome.data["programs"]) == (1, 150)
    assert finding["differences"][0]["values"] == ["finished", "crashed by exiting with code 7"]
    assert script_says(finding["script"], faulty) == (7, [])
    assert script_says(finding["script"], "reference_impl") == (0, ["the program: finished"])

    alike = fuzzing.run(faulty, faulty, programs=150)
    assert (alike.code, len(alike.data["findings"])) == (1, 1)
    assert alike.data["died_on_both"] == alike.data["findings"][0]["programs"]
    assert "found to crash or hang both targets" in alike.out


def test_a_crash_that_no_program_repeats_still_fails_the_run(fuzzing):
    faulty = fuzzing.target("""
        def exp(x, exp=Tensor.exp):
            if not os.path.exists("crashed"):
                open("crashed", "w").close()
                os._exit(7)
            return exp(x)
        Tensor.exp = exp
    """)
    outcome = fuzzing.run("reference", faulty, programs=150)
    assert (outcome.code, outcome.data["unrepeated_crashes"]) == (1, 1)


@pytest.mark.slow
def test_a_hang_is_a_finding_and_its_cause_is_left_out(fuzzing):
    faulty = fuzzing.target("Tensor.sin = lambda x: time.sleep(600)")
    outcome = fuzzing.run("reference", faulty, "--timeout", "3")
    (finding,) = outcome.data["findings"]
    assert (finding["statements"], finding["differences"][0]["values"][1]) == (2, "hung")
    assert (outcome.data["programs"], outcome.data["left_out"]) == (300, ["x.sin()"])


def test_what_a_target_lacks_is_left_out_and_counted(fuzzing):
    lacking = fuzzing.target("""
        def refuse(*arguments):
            raise NotImplementedError("not [bold]yet\\x1b")
        class Mean(reference_impl.autograd.Function):
            forward = staticmethod(lambda ctx, x: mean(x))
            backward = staticmethod(refuse)
        mean, Tensor.mean = Tensor.mean, lambda x, *dim: mean(x, *dim) if dim else Mean.apply(x)
        del Tensor.register_post_accumulate_grad_hook
    """)
    outcome = fuzzing.run("reference", lacking, programs=300)
    assert outcome.data["left_out"] == [
        "x.mean()",
        "x.register_post_accumulate_grad_hook(watch_field(n))",
    ]
    assert 0 < outcome.data["unsupported"] < 20
    assert "not [bold]yet\\x1b" in outcome.out


def test_a_target_that_can_run_no_program_is_refused(fuzzing):
    assert fuzzing.run("reference", "target.py").refused("lacks what every program needs")


@pytest.mark.parametrize(
    "fault",
    [
        "tensor = lambda *values, **options: 1 / 0",
        "tensor = lambda *values, **options: os._exit(7) "
        "if '<program>' in sys._getframe(1).f_code.co_filename else 1 / 0",
        "Tensor.__getattribute__ = lambda x, name: object.__getattribute__(x, 'no_grad_field' "
        "if name == 'grad' and '<program>' in sys._getframe(1).f_code.co_filename else name)",
    ],
    ids=["every program raises", "every program crashes", "no gradient can be read"],
)
def test_two_targets_that_are_broken_alike_do_not_pass(fuzzing, fault):
    first, second = (fuzzing.target(f"import sys\n{fault}", name) for name in ("a.py", "b.py"))
    assert fuzzing.run(first, second, programs=10).refused("no program could be compared")


def test_two_environments_that_load_one_module_are_refused(fuzzing, monkeypatch):
    for name in ("old", "new"):
        venv.create(name, symlinks=True)
    fuzzing.project.write("work/framework.py", "")
    monkeypatch.setenv("PYTHONPATH", "work")
    assert fuzzing.run("module:framework@old", "module:framework@new").refused("both loaded")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--programs", "0"], "positive whole number"),
        (["--programs", "many"], "positive whole number"),
        (["--timeout", "nan"], "positive number of seconds"),
        (["--out", "target.py"], "not a writable folder"),
        (["--json", "target.py"], "is one of the inputs"),
        (["--json", "same", "--out", "same"], "two outputs"),
    ],
)
def test_bad_options_are_refused_before_anything_runs(fuzzing, options, words):
    assert fuzzing.run("reference", "reference", *options).refused(words)


def test_ctrl_c_keeps_what_was_found(fuzzing):
    faulty = fuzzing.target(WRONG_RELU)
    command = ["fuzz", "reference", faulty, "--programs", "1000000", "--json", "kept.json"]
    with subprocess.Popen(
        [sys.executable, "-m", "conformance", *command],
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not list(Path().glob("fuzz-findings/*.py")):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        printed = process.communicate()[0]
    data = json.loads(Path("kept.json").read_text())
    assert (process.returncode, data["interrupted"]) == (130, True)
    assert data["programs"] < 1_000_000
    assert Path(data["findings"][0]["script"]).exists()
    assert "b = a.relu()" in printed


@pytest.mark.slow
def test_the_reference_and_pytorch_differ_only_in_known_ways(fuzzing):
    shutil.copy(SPECS / FILE_NAME, "specs")
    outcome = fuzzing.run("reference", "torch", programs=5000)
    assert (outcome.code, outcome.data["findings"], outcome.data["unsupported"]) == (0, [], 0)
    assert 0 < outcome.data["detoured"] <= sum(each["programs"] for each in outcome.data["known"])
    assert f"{outcome.data['detoured']} programs could be judged only under" in outcome.out


@pytest.mark.slow
def test_a_known_crash_of_both_pytorchs_is_compared_under_its_detour():
    known = shared_crashes(load_known(SPECS))
    (stale,) = (entry for entry in known if entry.claim == "hooks.stale-view")
    with started(["torch", "torch"]) as workers, paired(workers) as pair:
        lockstep = Lockstep(pair)
        (trial,) = lockstep.run([Experiment(stale.program)], 60)
        (explanation,) = lockstep.results([explain(trial, known, pair.pytorch_side)], 60, chunk=1)
    assert trial.died_on_both
    assert (explanation.claims, explanation.finding) == ({stale.claim}, None)


@pytest.mark.slow
def test_each_known_difference_is_real_and_its_detours_remove_it():
    with started(["reference", "torch"]) as workers, paired(workers) as pair:
        for entry in load_known(SPECS):
            experiments = [Experiment(entry.program), Experiment(entry.program, entry.detours)]
            plain, detoured = pair.start(pair.batch(experiments), timeout=60, chunk=1)()
            assert entry.is_shown_by(plain, pair.pytorch_side), (entry.claim, plain.disagreements)
            assert [outcome.ending for outcome in detoured.executions] == [Ending.FINISHED] * 2
            assert not detoured.disagreements, entry.claim


@pytest.mark.slow
def test_a_detour_on_pytorchs_side_changes_nothing_where_the_targets_agree():
    known = load_known(SPECS)
    detours = tuple(d for entry in known if not entry.both_sides for d in entry.detours)
    programs = programs_of(range(2000), 0, Generator())
    with started(["reference", "torch"]) as workers, paired(workers) as pair:
        plain, detoured = (
            pair.start(pair.batch([Experiment(p, taken) for p in programs]), timeout=60)()
            for taken in ((), detours)
        )
    changed = [
        b for a, b in zip(plain, detoured, strict=True) if b.disagreements and not a.disagreements
    ]
    assert [(render(trial.program).text, trial.disagreements) for trial in changed] == []
