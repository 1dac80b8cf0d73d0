import json
from random import Random

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import reference_impl
from conformance.fuzz.campaign import programs_of, rounds
from conformance.fuzz.language.forms import CLONE, DUAL, FORMS, MODES, PARAMETER, Action
from conformance.fuzz.language.generator import Generator
from conformance.fuzz.language.model import Model, is_sound
from conformance.fuzz.language.parsing import parse
from conformance.fuzz.language.program import features, render, size
from conformance.fuzz.pair import request
from conformance.probe.programs import run_programs

GENERATOR = Generator()
programs = st.randoms(use_true_random=False).map(GENERATOR.program)
examples = settings(
    max_examples=60, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
)


@examples
@given(programs)
def test_every_program_is_sound_valid_python_that_can_be_read_back(program):
    source = render(program)
    assert is_sound(program)
    assert len(source.lines) == size(program) == len(source.owners)
    compile(source.text, "program", "exec")
    assert render(parse(source.text)).text == source.text


@examples
@given(programs)
def test_the_model_knows_every_shape_and_the_engine_supports_every_program(program):
    model = Model()
    for instruction in program:
        model.apply(instruction)
    item = request(program)
    checks = [
        f"assert {name} is None or tuple({name}.shape) == {model.tensors[variable].shape}"
        for variable, name in render(program).tensors.items()
    ]
    item["body"] = "\n".join([item["body"], *checks])
    ((ending, _, message, _),) = run_programs(reference_impl, [item])
    assert ending != "unsupported"
    assert not message.startswith("AssertionError")


def test_a_mode_that_is_set_by_a_call_is_not_read_as_a_with_block(line):
    source = render((line(PARAMETER, 0),)).text + "\ntorch.set_grad_enabled(True)"
    assert render(parse(source)).text == source


def test_every_form_and_mode_is_generated():
    used = set().union(*map(features, programs_of(range(2500), 0, GENERATOR)))
    assert used == {*FORMS, *MODES}


def test_what_is_left_out_is_never_generated():
    left_out = {CLONE, *MODES, *(form for form in FORMS if form.action is Action.WRITE)}
    generator, random = Generator(left_out), Random(0)
    assert all(left_out.isdisjoint(features(generator.program(random))) for _ in range(300))


def test_a_seed_decides_the_programs():
    first, again, other = (programs_of(range(20), seed, GENERATOR) for seed in (1, 1, 2))
    assert first == again != other


def test_a_longer_run_starts_with_the_programs_of_a_shorter_one():
    def run(count):
        return [p for numbers in rounds(count) for p in programs_of(numbers, 0, GENERATOR)]

    assert len(run(130)) == 130
    assert run(130)[:55] == run(55)


def test_neighbours_share_a_with_block_and_each_with_counts(line):
    outer, inner = "torch.no_grad()", "torch.enable_grad()"
    program = (
        line(PARAMETER, 7, k=(1.0, 2.0)),
        line(CLONE, 3, 7, modes=(outer,)),
        line(CLONE, 5, 3, modes=(outer, inner)),
        line("{x}.zero_()", 5, modes=(outer,)),
    )
    assert render(program).lines[1:] == (
        "with torch.no_grad():",
        "    b = a.clone()",
        "    with torch.enable_grad():",
        "        c = b.clone()",
        "    c.zero_()",
    )
    assert size(program) == 6


def test_a_kink_takes_no_rounded_value_even_through_an_alias(line):
    start = (line(PARAMETER, 0), line(CLONE, 1, 0), line("{r} = {x}.detach()", 2, 1))
    kink = line("{r} = {x}.relu()", 3, 1)
    assert is_sound((*start, kink))
    assert not is_sound((*start, line("{x}.exp_()", 2), kink))


def test_a_divisor_cannot_be_a_negative_zero(line):
    start = (line(PARAMETER, 0), line("{r} = -{x}", 1, 0))
    assert is_sound((*start, line("{r} = {x} / {y}", 2, 1, 0)))
    assert not is_sound((*start, line("{r} = {x} / {y}", 2, 0, 1)))


def test_no_write_reads_memory_that_overlaps_its_own(line):
    start = (line(PARAMETER, 0, k=(1.0, 2.0)), line(CLONE, 1, 0), line("{r} = {x}[:1]", 2, 1))
    assert is_sound((*start, line("{x}.add_({y})", 1, 0)))
    assert not is_sound((*start, line("{x}.add_({y})", 1, 2)))


def test_a_program_has_duals_or_poles_but_never_both(line):
    leaf, dual, pole = line(PARAMETER, 0), line(DUAL, 1, 0, 0), line("{r} = {x}.log()", 2, 0)
    assert is_sound((leaf, dual))
    assert is_sound((leaf, pole))
    assert not is_sound((leaf, dual, pole))
    assert not is_sound((leaf, pole, dual))


def test_tangents_are_read_and_the_level_is_closed_however_a_program_ends():
    start = "a = torch.tensor(3.0, dtype=torch.float64)\nb = dual(a, a)\n"
    failing, square = (request(parse(start + end)) for end in ("b.backward()", "c = b * b"))
    first, second = run_programs(reference_impl, [failing, square])
    assert (first[0], second[0]) == ("raised", "finished")
    assert [row[-1] for row in json.loads(second[3])[1:]] == [0.0, 3.0, 18.0]
    assert reference_impl.autograd.forward_ad._current_level == -1
