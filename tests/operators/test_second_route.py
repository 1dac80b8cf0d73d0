"""Every number by which a known fault convicts PyTorch is confirmed with mpmath, at 150 digits."""

import math
import random

import numpy as np
import pytest
from mpmath import mp

from conformance.catalog import load_catalog
from conformance.laws import KINK, Call, pattern
from conformance.laws.transforms import direction_of_tangent
from conformance.results.operators import RAISES
from conformance.runner.suite import run_cases
from conformance.runner.worker import started
from conformance.shipped import Suite
from specs.operators._table import POINTS
from tests.operators.precise import TORCH, array

pytestmark = pytest.mark.slow

# These record no slope. Each of their causes has a claim with literal values in core.
WITHOUT_NUMBERS = ("mutation", "checkpoint", "incoming-nan")
# test_closed_forms.py has these, and what is recorded in words.
ELSEWHERE = ("finite-elements", "forward-continuity")
# These have closed forms too: the first two in core, and the others in test_closed_forms.py.
BY_CLOSED_FORM = (
    "native_dropout/default",
    "autograd.Function/cube",
    "_weight_norm/ordinary",
    "nanmean/bias-beside-a-nan-row",
    "nn.functional.multi_head_attention_forward/beside-a-masked-query",
    *(case for case in POINTS if case.endswith(("/overwritten", "short-index"))),
)


class Precise:
    def __init__(self, point):
        import torch

        self.point, self.call = point, Call(torch, point.subject())
        self.x = array([mp.mpf(each) for each in self.call.x])
        self.step = mp.mpf("1e-30")

    def values(self, x):
        names, parts = {"torch": TORCH}, iter(x)
        for each in self.point.inputs:
            if not each.varies:
                numbers = [n if isinstance(n, int) else mp.mpmathify(n) for n in each.values]
            elif each.dtype == "complex128":
                numbers = [mp.mpc(next(parts), next(parts)) for _ in each.values]
            else:
                numbers = [next(parts) for _ in each.values]
            names[each.name] = array(numbers).reshape(each.shape)
        found = eval(self.point.call, names)
        outputs = found if isinstance(found, list | tuple) else [found]
        flat = []
        for output, slot in zip(outputs, self.call.outputs, strict=True):
            for n in array(output).flat:
                flat += [mp.re(n), mp.im(n)] if slot.is_complex else [mp.re(n)]
        return array(flat)

    def slope(self, function, direction, scale=1):
        move = array(direction) * self.step * scale
        return lambda x: (function(x + move) - function(x - move)) / (2 * self.step * scale)

    def gradient(self, *directions):
        def function(x):
            return mp.fdot(self.values(x), self.call.weights)

        for direction in directions:
            function = self.slope(function, direction)
        pairs = zip(np.eye(len(self.x), dtype=int).tolist(), self.x, strict=True)
        scaled = ((axis, 1 if directions else abs(x) or 1) for axis, x in pairs)
        return [self.slope(function, *each)(self.x) for each in scaled]

    def one_sided(self, direction):
        moved = self.values(self.x + array(direction) * self.step)
        return (moved - self.values(self.x)) / self.step

    def expected(self, law, label):
        u, v = pattern(len(self.x), 0, 2), pattern(len(self.x), 3, 5)
        if law == "continuity":
            side = -1 if self.x[0] == 1 else 1
            (slope,) = side * self.one_sided([side])
            return [math.copysign(math.inf, slope) if abs(slope) > 50 else slope]
        if law == "forward-mode":
            direction = direction_of_tangent(self.call)
            if "alone" in label:
                direction = self.call.within(direction, self.call.names.index(label.split()[2]))
            scale = min(1, max(map(abs, self.x)) or 1)
            return self.slope(self.values, direction, scale)(self.x)
        if law == "in-place" or "incoming" in label:
            return self.slope(self.values, u)(self.x)
        if label == "forward over forward":
            return [mp.fdot(self.gradient(u), v)]
        order = {"gradient": 0, "complex": 0, "third-order": 2}.get(law, 1)
        return self.gradient(*[u, v][:order])

    def is_least_subgradient(self, row):
        """Of some output, or its least supergradient."""
        draw = random.Random(0)
        directions = [[draw.uniform(-1, 1) for _ in row] for _ in range(60)]
        gaps = np.array([self.one_sided(d) - mp.fdot(row, d) for d in directions], dtype=float)
        for sign in (1, -1):
            descent = self.one_sided([-sign * each for each in row]) + sign * mp.fdot(row, row)
            if any(((sign * gaps).min(axis=0) > -1e-5) & (abs(descent.astype(float)) < 1e-4)):
                return True
        return False


def numbers(value):
    if isinstance(value, dict):
        return [float(value["float"])] if "float" in value else value["complex"]
    return [n for each in value for n in numbers(each)] if isinstance(value, list) else [value]


def is_in_words(observation):
    return isinstance(observation.documented, str)


def is_confirmed(precise, law, observation):
    if precise.point.kind == KINK:
        pairs = zip(observation.observed, observation.documented, strict=True)
        return all(precise.is_least_subgradient(right) for seen, right in pairs if seen != right)
    exact = [float(each) for each in precise.expected(law, observation.label)]
    noise = (
        1e-6 * max(abs(each) for each in exact if math.isfinite(each)) if law != "continuity" else 0
    )
    close = pytest.approx(exact, rel=1e-5, abs=noise or 1e-12)
    if observation.label == "forward over forward":  # A sum, which carries every entry's error.
        close = pytest.approx(exact, rel=1e-5, abs=max(noise, observation.bound))
    return numbers(observation.documented) == close and numbers(observation.observed) != close


def test_every_known_fault_with_a_number_is_confirmed_by_mpmath():
    catalog = load_catalog(suites={Suite.OPERATORS})
    faults = [each for each in catalog.faults if each.claim in catalog.claims]
    cases = {(catalog.claims[fault.claim], case) for fault in faults for case in fault.observed}
    with started(["torch"]) as (worker,):
        results = run_cases(worker, catalog, list(cases)).results
    confirmed, doubtful = set(), []
    with mp.workdps(150):
        for result in results:
            law = result.claim.partition(".")[2]
            disputed = [
                each
                for each in result.mismatches
                if each.observed != RAISES and not is_in_words(each)
            ]
            if (
                disputed
                and law not in WITHOUT_NUMBERS + ELSEWHERE
                and result.case not in BY_CLOSED_FORM
            ):
                precise = Precise(POINTS[result.case])
                assert list(precise.values(precise.x).astype(float)) == pytest.approx(
                    precise.call.y, rel=1e-6, abs=1e-9
                ), f"{result.case} is defined wrongly in precise.py"
                confirmed.add(result.name)
                doubtful += [
                    (result.name, each.label)
                    for each in disputed
                    if not is_confirmed(precise, law, each)
                ]
    assert doubtful == []
    assert confirmed
