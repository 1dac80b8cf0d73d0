"""The worker's job of running the fuzzer's programs, and reading autograd's state after each."""

from __future__ import annotations

import functools
import json
import threading
import traceback
import warnings
from contextlib import suppress
from types import CodeType
from typing import Any, Callable

from conformance.probe import failures, modes
from conformance.probe.surrounding import HookError, around_case, hook_of

# Label -> expression. They are read once the program has ended, since reading a view's grad_fn
# changes what PyTorch does next, and a finding's script prints the very same expressions.
GLOBAL_READINGS = {"calls": "calls", "grad mode": "torch.is_grad_enabled()"}
TENSOR_READINGS = {
    "{0}": "plain({0})",
    "{0}.requires_grad": "{0}.requires_grad",
    "{0}.is_leaf": "{0}.is_leaf",
    "{0}.grad_fn is None": "{0}.grad_fn is None",
    "{0}.retains_grad": "{0}.retains_grad",
    "{0}.is_inference()": "{0}.is_inference()",
    "{0}.grad": "plain({0}.grad)",
    "{0}.grad.requires_grad": "getattr({0}.grad, 'requires_grad', None)",
    "tangent of {0}": "tangent({0})",
}
MISSING = "missing"
RAISES = "raises"

# What an exception interrupts is left in no particular state, except for the mode.
MODE_AFTER_EXCEPTION = '"" if torch.is_grad_enabled() else ", with grad mode off"'

_FILE = "<program>"


def run_programs(torch: Any, programs: list[dict[str, Any]]) -> list[list[Any]]:
    """A thread costs as much as a program, so one is given up only when it may hold a leftover."""
    if hook_of(torch) is not None:
        return [_in_own_case(torch, program) for program in programs]
    answers: list[list[Any]] = []

    def answer_until_soiled() -> None:
        modes.Inheritance.current.restore_python_state()
        for program in programs[len(answers) :]:
            answers.append(run_program(torch, program))
            if answers[-1][0] != "finished" or not _in_default_mode(torch):
                with suppress(Exception):  # Some targets keep one mode for the whole process.
                    torch.set_grad_enabled(True)
                return

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        while len(answers) < len(programs):
            done = len(answers)
            thread = threading.Thread(target=answer_until_soiled, daemon=True)
            thread.start()
            thread.join()
            if len(answers) == done:
                raise RuntimeError("a program's thread ended without an answer")
    return answers


def _in_own_case(torch: Any, program: dict[str, Any]) -> list[Any]:
    """Under `conformance_case`, each program is a case with a thread of its own."""
    outcome: list[Any] = []

    def answer() -> None:
        modes.Inheritance.current.restore_python_state()
        try:
            with warnings.catch_warnings(), around_case(torch):
                warnings.simplefilter("ignore")
                outcome.append(run_program(torch, program))
        except HookError as error:
            outcome.append(error)
        with suppress(Exception):
            torch.set_grad_enabled(True)

    thread = threading.Thread(target=answer, daemon=True)
    thread.start()
    thread.join()
    if isinstance(outcome[-1], HookError):
        raise outcome[-1]
    return list(outcome[-1])


def _in_default_mode(torch: Any) -> bool:
    grad = _read(lambda _: torch.is_grad_enabled(), None)
    inference = _read(lambda _: torch.is_inference_mode_enabled(), None)
    return grad is True and inference in (False, MISSING)


def run_program(torch: Any, program: dict[str, Any]) -> list[Any]:
    """The ending, the line and message of an exception, and the final state as JSON text."""
    names: dict[str, Any] = {"torch": torch, "__name__": "program"}
    try:
        return _outcome(names, program)
    finally:
        if names.get("levels"):  # It belongs to the whole process.
            torch.autograd.forward_ad.exit_dual_level()


def _outcome(names: dict[str, Any], program: dict[str, Any]) -> list[Any]:
    try:
        for definition in program["definitions"]:
            exec(_compiled(definition), names)
        exec(compile(program["body"], _FILE, "exec", dont_inherit=True), names)
    except BaseException as error:
        ending = "unsupported" if _is_lack(error, program["body"]) else "raised"
        message = f"{type(error).__name__}: {failures.message_of(error)}"
        mode = _read(lambda _: eval(_compiled(MODE_AFTER_EXCEPTION, "eval"), names), None)
        return [ending, _line_of(error), message, "" if mode in (MISSING, RAISES) else mode]
    with modes.suspended():
        return ["finished", 0, "", _state(names, program["tensors"])]


@functools.lru_cache(maxsize=None)
def _compiled(source: str, mode: str = "exec") -> CodeType:
    code: CodeType = compile(source, _FILE, mode, dont_inherit=True)
    return code


def _is_lack(error: BaseException, body: str) -> bool:
    return failures.meaning(error, _FILE, body) in (failures.LACKING, failures.MISSING)


def _line_of(error: BaseException) -> int:
    frames = traceback.walk_tb(error.__traceback__)
    return next((line for frame, line in frames if frame.f_code.co_filename == _FILE), 0)


def _state(names: dict[str, Any], tensors: list[str]) -> str:
    overall, of_tensor = eval(_compiled(_READERS, "eval"), names)
    rows = [[_read(reader, None) for reader in overall]]
    rows += [[_read(reader, names[name]) for reader in of_tensor] for name in tensors]
    return json.dumps(rows, default=_stand_in)


_READERS = ", ".join(
    "[{}]".format(", ".join("lambda x: " + reading.format("x") for reading in table.values()))
    for table in (GLOBAL_READINGS, TENSOR_READINGS)
)


def _read(reader: Callable[[Any], Any], tensor: Any) -> Any:
    try:
        return reader(tensor)
    except Exception as error:
        return MISSING if _is_lack(error, "") else RAISES


def _stand_in(value: Any) -> Any:
    """NumPy's scalars count as the Python values that they hold."""
    return value.item() if type(value).__module__ == "numpy" else f"a {type(value).__name__}"
