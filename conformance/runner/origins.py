"""Notice when a target is not the module that its name suggests."""

import sys

from conformance.errors import UsageError
from conformance.runner.worker import Worker


def refuse_same_module(first: Worker, second: Worker) -> None:
    """Two environments that load one module differ in name only. One environment is deliberate."""
    a, b = first.origin, second.origin
    if not a.file or a.file != b.file or first.info.device != second.info.device:
        return
    if not (a.hides or b.hides or a.packages == b.packages):
        return  # One wrapper, around what each environment has.
    problem = f"{first.target.name} and {second.target.name} both loaded {a.file}"
    if a.environment != b.environment:
        raise UsageError(f"{problem}, so there is nothing to compare; is it on PYTHONPATH?")
    print(f"conformance: notice: {problem}, which is compared with itself", file=sys.stderr)


def warn_of_hidden_module(worker: Worker) -> None:
    origin = worker.origin
    if origin.hides and worker.target.name != worker.target.family:
        loaded = f"{worker.target.name} loaded {origin.file}"
        print(f"conformance: warning: {loaded}, and not {origin.hides}", file=sys.stderr)
