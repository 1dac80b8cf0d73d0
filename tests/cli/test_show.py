"""`conformance show` as a search, and what it says of a claim that is false."""

import pytest

from conformance.catalog import load_catalog
from conformance.cli import main
from conformance.cli.search import claims_index
from conformance.search import asked

# What a user of PyTorch might type, and a claim that must be among the first five.
ANSWERS = {
    "no_grad": "grad-mode.no-grad",
    "torch.no_grad()": "grad-mode.no-grad",
    "no_grad in another thread": "threads.main-to-worker",
    "divide by zero": "masked-nan.division",
    "why is my gradient NaN?": "masked-nan.table",
    "torch.where nan gradient": "masked-nan.table",
    "retain_grad": "retain-grad.table",
    "gradient of an intermediate tensor": "retain-grad.non-leaf",
    "Trying to backward through the graph a second time": "backward.frees-graph",
    "retain_graph": "backward.retain-graph",
    "create_graph": "backward.create-graph",
    "modified by an inplace operation": "in-place.saved-input",
    "grad can be implicitly created only for scalar outputs": "backward.non-scalar",
    "freeze parameters": "leaf.frozen-parameter",
    "detach vs data": "detach.version-counter",
    "Tensor.detach": "detach.new-leaf",
    "hessian": "functional.hessian",
    "relu at zero": "subgradient.convex",
    "clamp gradient": "subgradient.clamp",
    "sqrt at 0": "subgradient.by-continuity",
    "max ties": "subgradient.max-tie",
    "hook order": "hook-order.leaf",
    "use_reentrant": "checkpoint.variant-left-out",
    "checkpoint random numbers": "checkpoint.rng-state",
    "mixed precision": "amp.backward-dtype",
    "GradScaler": "amp.step",
    "clip_grad_norm_": "clipping.norm",
    "zero_grad": "optimizers.zero-grad",
    "inference_mode": "inference-mode.nesting",
    "batchnorm eval": "eval.batch-norm",
    "mark_non_differentiable": "non-differentiable.materialize",
    "save_for_backward": "function.ctx-saves-only-tensors",
    "Variable volatile": "variable.volatile",
    "torch.autograd.grad allow_unused": "autograd-grad.allow-unused",
    "per-sample gradients": "vmap.per-example-gradients",
    "detect_anomaly": "anomaly.nan-raises",
    "numpy requires grad": "detach.before-numpy",
    "embedding padding_idx": "embedding.padding",
    "requires_grad_": "leaf.start-tracking",
    "gradient accumulation": "backward.accumulates",
    "backward twice": "backward.frees-graph",
    "element 0 of tensors does not require grad": "backward.needs-requires-grad",
    "leaf Variable used in an in-place operation": "in-place.leaf",
}
FAULT = """
format = 1
title = "it is off by one"
summary = "The sum is one too large."
releases = ["2.9.0", "2.13.0"]
[[symptom]]
claim = "demo.false"
observed = { "" = ["2 = 2"] }
"""


@pytest.fixture(scope="module")
def first_five():
    claims, index = claims_index(load_catalog())
    return lambda query: [claims[place].id for place in index.ranked(query)[:5]]


def test_each_question_on_record_leads_to_its_claim(first_five):
    assert [id for id, words in asked().items() if id not in first_five(words)] == []


@pytest.mark.parametrize(("query", "claim"), ANSWERS.items())
def test_a_name_or_everyday_words_find_the_claim(first_five, query, claim):
    assert claim in first_five(query)


@pytest.mark.parametrize("query", ["purple elephant", "purple elephant gradient", "the", "?!"])
def test_unrelated_words_find_no_claim(first_five, query):
    assert first_five(query) == []


def test_a_search_gives_claims_sentences_and_faults_and_marks_the_false(capsys):
    assert main(["show", "checkpoint", "preserve_rng_state"]) == 0
    claims, sentences = capsys.readouterr().out.split("Sentences of the docs")
    assert "checkpoint.rng-state" in claims
    assert "torch.utils.checkpoint.checkpoint (preserve_rng_state)" in sentences
    assert "WRONG: " in sentences


def test_a_refuted_claim_is_marked_wherever_it_is_shown(project, monkeypatch):
    monkeypatch.setattr("conformance.cli.search._sentences", lambda *_: [])
    project.claims(true="expect(1, 1)", false="expect(2, 1)")
    project.write("specs/faults/demo.toml", FAULT)
    mark = "REFUTED on PyTorch, last seen on 2.13.0: it is off by one"
    assert project.conformance("show", "demo").out.splitlines() == [
        "demo.true  Statement of true.",
        f"demo.false  [{mark}]  Statement of false.",
    ]
    assert mark in project.conformance("show", "demo.false").out
    assert mark in project.conformance("show", "false", "statements").out
    assert "REFUTED" not in project.conformance("show", "demo.true").out
    assert "The sum is one too large." in project.conformance("show", "--faults").out
    assert project.conformance("show", "purple").refused("nothing matches 'purple'")
