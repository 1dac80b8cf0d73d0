"""The second side plays PyTorch: its faults are planted by rewriting the source that it runs."""

import json
import re

import pytest

from conformance.catalog import BUILT_IN, load_catalog
from conformance.errors import UsageError
from conformance.fuzz.known import FILE_NAME, load_known
from conformance.fuzz.language.forms import BACKWARD, CLONE, PARAMETER, SCALE
from conformance.fuzz.language.parsing import parse
from conformance.fuzz.language.program import render
from conformance.fuzz.triage import explain
from conformance.fuzz.trials import Ending, Execution, Trial

KNOWN = load_known(BUILT_IN)
CLAMP = "{r} = {x}.clamp(min={k})"
LEAF = "a = torch.tensor(0.0, dtype=torch.float64, requires_grad=True)"


def clamp_as(replacement):
    """The clone gives the result a node with one input, as clamp's is."""
    return lambda source: re.sub(r"(\w+)\.clamp\(min=([-\d.]+)\)", replacement + ".clone()", source)


passes_at_bound = clamp_as(r"torch.where(\1 >= \2, \1, \2)")


def wrong_abs(source):
    return re.sub(r"(\w+)\.abs\(\)", r"torch.where(\1 >= 0, \1, -\1)", source)


@pytest.fixture
def explained(in_process):
    def run(program, fault, pytorch_side=1):
        return in_process(lambda trial: explain(trial, KNOWN, pytorch_side), program, str, fault)

    return run


@pytest.fixture
def through(line):
    """A program in which `operation` meets the values 1, 3 and 0 among other statements."""

    def build(*operations):
        last = 3 + len(operations)
        return (
            line(PARAMETER, 0, k=(0.5, 1.5, 0.0)),
            line(PARAMETER, 1, k=3.0),
            line(CLONE, 2, 1, modes=("torch.no_grad()",)),
            line(SCALE, 3, 0, k=2.0),
            line("{x}.retain_grad()", 3),
            *(line(form, 4 + i, 3 + i, k=k) for i, (form, k) in enumerate(operations)),
            line("{r} = {x} * {y}", last + 1, last, 1),
            line(BACKWARD, last + 1),
        )

    return build


def test_a_difference_is_reduced_to_its_cause(explained, through):
    finding = explained(through(("{r} = {x}.abs()", 0.0)), wrong_abs).finding
    assert render(finding.program).lines == (LEAF, "b = a.abs()", "b.sum().backward()")
    assert [(d.label, d.values) for d in finding.disagreements] == [("a.grad", (0.0, 1.0))]


def test_a_known_difference_is_named_with_its_claim(explained, through):
    explanation = explained(through((CLAMP, 1.0)), passes_at_bound)
    assert (explanation.claims, explanation.finding) == ({"subgradient.clamp"}, None)


def test_the_known_program_with_another_value_is_a_finding(explained, through):
    halves = clamp_as(r"torch.maximum(\1, torch.full_like(\1, \2))")
    explanation = explained(through((CLAMP, 1.0)), halves)
    assert not explanation.claims
    assert explanation.finding.disagreements[0].values == (0.0, 0.5)


@pytest.mark.parametrize("pytorch_side", [None, 0])
def test_pytorchs_fault_in_another_target_is_a_finding(explained, through, pytorch_side):
    explanation = explained(through((CLAMP, 1.0)), passes_at_bound, pytorch_side)
    assert not explanation.claims
    assert "clamp" in render(explanation.finding.program).text


def test_a_known_difference_does_not_hide_another_statements(explained, through):
    program = through(("{r} = {x}.abs()", 0.0), (CLAMP, 0.0))
    program = (*program[:-1], program[-1]._replace(operands=(4,)))
    explanation = explained(program, lambda source: wrong_abs(passes_at_bound(source)))
    assert explanation.claims == {"subgradient.clamp"}
    assert "abs" in render(explanation.finding.program).text


def test_a_known_difference_does_not_hide_one_in_another_element(explained, through):
    doubles_above_two = clamp_as(
        r"torch.where(\1 > 2, \1 * 2 - \1.detach(), torch.where(\1 >= \2, \1, \2))"
    )
    explanation = explained(through((CLAMP, 1.0)), doubles_above_two)
    assert explanation.claims == {"subgradient.clamp"}
    assert explanation.finding.disagreements[0].values == (1.0, 2.0)


def keeps_the_flag(source):
    stale = r"(lambda flag: (\1.detach_(), setattr(\1, 'retains_grad', flag)))(\1.retains_grad)"
    return re.sub(r"(\w+)\.detach_\(\)", stale, source)


def refuses_a_retaining_second_output(source):
    return re.sub(r"(\w+)\.mul_\(", r"\1.retains_grad and \1.output_nr and 1 / 0; \1.mul_(", source)


def program_of(*lines):
    return parse("\n".join([LEAF, *lines]))


CHANGED_SECOND_OUTPUT = ("b, c = Twins.apply(a)", "c.retain_grad()", "c.mul_(2.0)")


@pytest.mark.parametrize(
    ("fault", "claim", "lines"),
    [
        (
            keeps_the_flag,
            "retain-grad.flag-after-detach",
            [
                "b = torch.tensor(0.0, dtype=torch.float64)",
                "b.add_(a)",
                "b.retain_grad()",
                "b.detach_()",
            ],
        ),
        (
            refuses_a_retaining_second_output,
            "interaction.retained-second-output",
            [
                "b = torch.tensor(0.0, dtype=torch.float64)",
                "b.add_(a)",
                "c, d = LazyTwins.apply(b)",
                "d.sum().backward(inputs=[d], retain_graph=True)",
                "d.mul_(2.0)",
            ],
        ),
    ],
)
def test_a_known_fault_is_recognised_in_a_program_unlike_the_recorded_one(
    explained, fault, claim, lines
):
    explanation = explained(program_of(*lines), fault)
    assert (explanation.claims, explanation.finding) == ({claim}, None)


def test_an_ignored_detach_is_recognised_on_an_inference_tensor_that_is_no_leaf(explained):
    def ignores_it(source):
        return re.sub(r"(\w+)\.detach_\(\)", r"(\1.is_inference() or \1.detach_())", source)

    modes = ("with torch.inference_mode():", "    with torch.enable_grad():")
    program = program_of(*modes, "        b = Square.apply(a)", "b.detach_()")
    explanation = explained(program, ignores_it)
    assert (explanation.claims, explanation.finding) == ({"inference-mode.tracked-detach"}, None)


def test_a_known_fault_does_not_hide_the_other_targets_in_the_same_statement(in_process):
    def drops_the_gradient(source):
        return re.sub(r"(\w+)\.detach_\(\)", r"\1.detach_(); \1.grad = None", source)

    program = program_of("b = a.clone()", "b.retain_grad()", "b.sum().backward()", "b.detach_()")
    explanation = in_process(
        lambda trial: explain(trial, KNOWN, 1), program, drops_the_gradient, keeps_the_flag
    )
    assert explanation.claims == {"retain-grad.flag-after-detach"}
    assert "a.grad" in [each.label for each in explanation.finding.disagreements]


def test_a_new_fault_that_a_detour_happens_to_avoid_is_a_finding(explained):
    def refuses_abs_too(source):
        source = refuses_a_retaining_second_output(source)
        return re.sub(r"(\w+)\.abs\(\)", r"(1 / 0 if \1.output_nr else \1.abs())", source)

    explanation = explained(program_of("b, c = Twins.apply(a)", "d = c.abs()"), refuses_abs_too)
    assert not explanation.claims
    assert "abs" in render(explanation.finding.program).text


def loses_detach_without_grad(source):
    return re.sub(r"(\w+)\.detach_\(\)", r"(torch.is_grad_enabled() and \1.detach_())", source)


def test_a_fault_outside_the_known_ones_grad_mode_is_a_finding(explained):
    program = program_of("with torch.no_grad():", "    a.detach_()")
    assert "no_grad" in render(explained(program, loses_detach_without_grad).finding.program).text


def test_a_wrong_value_is_not_put_down_to_a_known_exception():
    (entry,) = (e for e in KNOWN if e.claim == "interaction.accumulate-after-double-backward")

    def trial(*gradients):
        rows = ([[[], True], *[[0.0] * 6 + [grad, None, 0.0]] * 3] for grad in gradients)
        sides = (Execution(Ending.FINISHED, state=json.dumps(each)) for each in rows)
        return Trial(entry.program, tuple(sides))

    assert entry.could_cause(trial(0.0, "raises"), 1)
    assert not entry.could_cause(trial(0.0, 2.0), 1)


def test_another_wrong_value_at_the_known_kink_survives_the_detour(explained, through):
    def halves_in_vectors(source):
        hook = r"lambda ins, _: (ins[0].where(\2 != \3, ins[0] / 2),)"
        halved = rf"\g<0>; \1.dim() and \1.grad_fn and \1.grad_fn.register_hook({hook})"
        return passes_at_bound(re.sub(r"(\w+) = (\w+)\.clamp\(min=([-\d.]+)\)", halved, source))

    explanation = explained(through((CLAMP, 1.0)), halves_in_vectors)
    assert explanation.finding.disagreements[0].values == ([0.0], [0.5])


def test_what_a_detour_itself_changes_is_no_finding_and_hides_none(explained):
    first, *rest = CHANGED_SECOND_OUTPUT
    hook = "c.grad_fn.register_prehook(before_node(1, 1.0))"
    lines = [first, hook, *rest, "c.sum().backward()"]
    explanation = explained(program_of(*lines), refuses_a_retaining_second_output)
    assert explanation.claims == {"interaction.retained-second-output"}
    assert explanation.finding is None

    program = program_of(*lines, "d = a.abs()", "d.sum().backward()")
    both = explained(program, lambda source: wrong_abs(refuses_a_retaining_second_output(source)))
    assert "abs" in render(both.finding.program).text


def test_every_known_difference_is_a_recorded_fault_of_a_claim():
    assert KNOWN
    assert {entry.claim for entry in KNOWN} <= {fault.claim for fault in load_catalog().faults}


ENTRY = """format = 1
[[difference]]
claim = "a.b"
program = "torch.set_grad_enabled(False)"
documented = { x = 1 }
observed = { x = 2 }
detours = { "{x}.zero_()" = "pass" }
"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('claim = "a.b"', "", "'claim' is missing"),
        ("torch.set_grad_enabled(False)", "b = a.clone()", "no such line"),
        ("zero_", "one_", "one of the fuzzer's forms"),
        ('"a.b"', "1", "'claim' must be a string"),
        ("[[difference]]", "[[difference]]\nneeds = ['fly']", "'needs' cannot be 'fly'"),
        ("[[difference]]", "[[difference]]\nboth = true", "unknown key"),
        ("{ x = 2 }", "{ y = 2 }", "same labels"),
    ],
)
def test_a_malformed_entry_is_refused_with_its_cause(tmp_path, old, new, message):
    (tmp_path / FILE_NAME).write_text(ENTRY.replace(old, new))
    with pytest.raises(UsageError, match=f"{FILE_NAME}.*{message}"):
        load_known(tmp_path)
