"""`--seed`, shrinking and resemblance, on real PyTorch with a fault planted in `cumsum`."""

import contextlib
import io
import re

import pytest

from conformance.cli import main
from conformance.results.combining import combine
from conformance.results.storage import load_results

pytestmark = pytest.mark.slow

PLANTED = """
import torch

def __getattr__(name):
    return getattr(torch, name)

def cumsum(x, dim, **options):
    y = torch.cumsum(x, dim, **options)
    is_wrong = x.dim() > 1 and dim == 0 and len(x) > 2
    return y.detach() + (y - y.detach()) * (1.5 if is_wrong else 1.0)
"""
CUMSUM = ["--suite=operators", "-kgradient [cumsum/"]


def command(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        code = main(list(map(str, arguments)))
    return code, printed.getvalue()


def generated(path):
    return [each for each in load_results(path).runs[0].results if "=" in each.case]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exploring")
    (folder / "planted.py").write_text(PLANTED)
    return folder


@pytest.fixture(scope="module")
def seeded(folder):
    """Against a baseline that covers the suite, so that a drawn call might pass for a newer one."""
    (folder / "baseline.toml").write_text(
        'format = 1\n[covered]\nplanted = ["operator.gradient [cumsum/ordinary]"]\n'
    )
    options = ["-kforward-mode [cholesky_inverse/", "--seed=3", f"--json={folder / 'seeded.json'}"]
    options.append(f"--baseline={folder / 'baseline.toml'}")
    return command("run", f"--target={folder / 'planted.py'}", *CUMSUM, *options)


def test_a_drawn_failure_is_shrunk_and_its_script_is_literal(folder, seeded):
    (shrunk,) = [
        each for each in generated(folder / "seeded.json") if each.smallest.startswith("cumsum")
    ]
    assert seeded[0] == 1 and "newer than the baseline" not in seeded[1]
    assert re.fullmatch(r"cumsum/x=3(x[12])+,dim=0", shrunk.smallest)
    assert shrunk.smallest in shrunk.reproduce and "shrunk to" in seeded[1]
    code, script = command(
        "show", shrunk.claim, f"--case={shrunk.smallest}", "--repro", "--target=reference"
    )
    assert code == 0 and "x = torch.tensor([[" in script


def test_a_failure_that_resembles_a_known_fault_says_so_and_is_not_excused(folder, seeded):
    failures = [each for each in generated(folder / "seeded.json") if each.unexpected]
    assert {(each.role.subject, each.resembles) for each in failures} == {
        ("cumsum", ""),
        ("cholesky_inverse", "the tangent of cholesky_inverse has a wrong formula"),
    }


def test_a_seed_draws_the_same_calls_whatever_else_is_selected_and_another_draws_others(
    folder, seeded
):
    def cases(*options):
        command("run", "--target=reference", *CUMSUM, *options, f"--json={folder / 'own.json'}")
        return {each.case for each in generated(folder / "own.json")}

    drawn = {each.case for each in generated(folder / "seeded.json") if "cumsum" in each.case}
    assert cases("--seed=3") == drawn
    assert drawn != cases("--seed=4") != cases()


def test_a_diff_with_a_seeded_file_runs_the_calls_of_the_file(folder, seeded):
    code, printed = command("diff", folder / "seeded.json", "reference", *CUMSUM)
    assert code == 1
    assert "became right" in printed and "not run on one side" not in printed


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["-ksubgradient"], "no generated call is selected"),
        ([*CUMSUM, "--baseline=b.toml", "--update-baseline"], "takes no --seed"),
    ],
)
def test_a_seed_that_could_do_nothing_or_harm_is_refused(capsys, options, words):
    assert main(["run", "--target=reference", "--seed=1", *options]) == 2
    assert words in capsys.readouterr().err


def test_the_jobs_of_a_matrix_join_into_one_column(folder):
    paths = [folder / f"{name}.json" for name in ("sin", "cos")]
    for path in paths:
        chosen = ["--suite=operators", f"-k[{path.stem}/x=2x3]"]
        assert command("run", "--target=reference", *chosen, f"--json={path}")[0] == 0
    (run,) = combine(map(load_results, paths)).runs
    assert {each.role.subject for each in run.results} == {"sin", "cos"}
