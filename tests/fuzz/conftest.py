"""Targets with one planted fault each, and a way to run reductions without workers."""

import functools
import json
import textwrap

import pytest

import reference_impl
from conformance.fuzz.language.forms import FORMS
from conformance.fuzz.language.program import Experiment, Instruction
from conformance.fuzz.pair import request
from conformance.fuzz.trials import Ending, Execution, Trial
from conformance.probe.programs import run_programs

ADAPTER = """\
import os, time
import reference_impl
from reference_impl import Tensor

def __getattr__(name):
    return getattr(reference_impl, name)

"""


class Fuzzing:
    def __init__(self, project):
        self.project = project

    def target(self, fault, name="faulty.py"):
        """The reference engine, changed by a few lines."""
        self.project.write(name, ADAPTER + textwrap.dedent(fault))
        return name

    def run(self, first, second, *options, programs=300):
        path = self.project.root / "fuzz.json"
        path.unlink(missing_ok=True)
        outcome = self.project.conformance(
            "fuzz", first, second, "--programs", programs, "--json", path, *options
        )
        outcome.data = json.loads(path.read_text()) if path.exists() else None
        return outcome


@pytest.fixture
def fuzzing(project):
    return Fuzzing(project)


@pytest.fixture(scope="session")
def line():
    """line("{r} = {x}.abs()", 1, 0): results come first, then operands."""
    forms = {form.template: form for form in FORMS}

    def build(template, *variables, k=0.0, modes=()):
        form = forms[template] if isinstance(template, str) else template
        return Instruction(form, variables[: form.results], variables[form.results :], k, modes)

    return build


@pytest.fixture(scope="session")
def in_process():
    """Finish a reduction on two functions that each change a program's source before it runs."""

    @functools.cache
    def outcome(body, definitions, tensors):
        item = {"body": body, "definitions": definitions, "tensors": tensors}
        ((ending, *rest),) = run_programs(reference_impl, [item])
        return Execution(Ending(ending), *rest)

    def trial(experiment, sides):
        program, detours = experiment
        outcomes = []
        for on_pytorch, change in enumerate(sides):
            item = request(program, [d for d in detours if on_pytorch or d.both_sides])
            definitions, tensors = tuple(item["definitions"]), tuple(item["tensors"])
            outcomes.append(outcome(change(item["body"]), definitions, tensors))
        return Trial(program, tuple(outcomes), detours)

    def finish(start, program, *sides):
        task = start(trial(Experiment(program), sides))
        try:
            candidate = next(task)
            while True:
                candidate = task.send(trial(candidate, sides))
        except StopIteration as finished:
            return finished.value

    return finish
