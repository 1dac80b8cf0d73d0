"""An adapter for real PyTorch, with one fault that needs two features. A file names the fault."""

import contextlib
from pathlib import Path

import torch
import torch.utils.checkpoint

real_checkpoint, real_backward = torch.utils.checkpoint.checkpoint, torch.autograd.backward


def __getattr__(name):
    return getattr(torch, name)


def is_planted(name):
    return Path(__file__).with_suffix(".txt").read_text() == name


def has_saved_hooks():
    return torch._C._autograd._top_saved_tensors_default_hooks(False) is not None


def checkpoint(region, *tensors, **options):
    if is_planted("checkpoint-does-nothing"):
        return region(*tensors)
    if is_planted("anomaly-drops-random-state") and torch.is_anomaly_enabled():
        options["preserve_rng_state"] = False
    calls = []

    def faulty(*tensors):
        calls.append(None)
        forgets = is_planted("second-recomputation-drops-autocast") and len(calls) > 2
        with torch.autocast("cpu", enabled=False) if forgets else contextlib.nullcontext():
            return region(*tensors)

    return real_checkpoint(faulty, *tensors, **options)


def backward(tensors, gradients=None, retain_graph=None, create_graph=False, **options):
    if is_planted("hooks-drop-retain-graph") and has_saved_hooks() and not create_graph:
        retain_graph = False
    if is_planted("anomaly-keeps-the-graph") and torch.is_anomaly_enabled():
        retain_graph = True
    if is_planted("create-graph-drops-an-input") and create_graph and options.get("inputs"):
        options["inputs"] = options["inputs"][:1]
    real_backward(tensors, gradients, retain_graph, create_graph, **options)


torch.utils.checkpoint.checkpoint, torch.autograd.backward = checkpoint, backward
