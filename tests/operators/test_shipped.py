"""The table's notation, and the shipped laws through `show` and pytest, on the reference."""

import subprocess
import sys

import pytest

from conformance.catalog import BUILT_IN
from conformance.cli import main
from specs.operators._table.rows import ZEROS, at, fixed, row


def test_a_row_gives_each_call_its_points_and_only_the_inputs_that_it_names():
    inputs = at(x=(2,), index=[1], w=fixed([2.0]))
    points = row("F.demo", "f(x, index)", inputs, ZEROS, also={"weight": "f(x, w, index=0)"})
    assert [(each.case, [own.name for own in each.inputs]) for each in points] == [
        ("nn.functional.demo/ordinary", ["x", "index"]),
        ("nn.functional.demo/zeros", ["x", "index"]),
        ("nn.functional.demo/weight", ["x", "w"]),
    ]
    assert points[0].call == "torch.nn.functional.demo(x, index)"
    assert [(each.values, each.varies) for each in points[1].inputs] == [
        ((0.0, 0.0), True),
        ((1,), False),
    ]


def test_a_row_with_an_unknown_trait_is_refused():
    with pytest.raises(ValueError, match="the traits are"):
        row("demo", "f(x)", at(x=(2,)), traits="complx")


@pytest.mark.parametrize(
    "arguments",
    [["operator.least-norm", "--case", "relu/at-kink"], ["operator.least-norm [relu/at-kink]"]],
)
def test_a_reproducer_states_the_expected_number_and_where_it_comes_from(capsys, arguments):
    assert main(["show", *arguments, "--repro", "--target", "reference"]) == 0
    script = capsys.readouterr().out
    assert "expected gradient of each output: [[0.0]], from the one-sided slopes" in script
    exec(script, {})
    assert "observed" in capsys.readouterr().out


def test_an_unknown_case_is_refused_with_the_operators_own(capsys):
    assert main(["show", "operator.gradient", "--case", "linalg.det/singulr", "--repro"]) == 2
    assert "linalg.det/singular" in capsys.readouterr().err


@pytest.mark.slow
def test_pytest_runs_the_laws_only_when_their_folder_is_named():
    def run(*arguments):
        command = [sys.executable, "-m", "pytest", "-q", "--conformance-target=reference"]
        return subprocess.run([*command, *arguments], capture_output=True, text=True).stdout

    assert "operator.gradient" not in run(BUILT_IN, "--collect-only")
    assert "2 passed" in run(
        BUILT_IN / "operators", "-k", "operator.no-grad[exp/ or operator.gradient[exp/ordinary"
    )
