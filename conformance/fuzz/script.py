"""Writes a finding as a script that needs nothing of ours, and prints what differs."""

import shlex
import textwrap
from collections.abc import Sequence

from conformance.catalog.script_target import any_target
from conformance.fuzz.language.definitions import PRELUDE, definitions_for
from conformance.fuzz.language.program import render
from conformance.fuzz.summary import Finding
from conformance.fuzz.trials import ENDING, Disagreement
from conformance.probe.programs import MODE_AFTER_EXCEPTION, RAISES, TENSOR_READINGS
from conformance.runner.targets import Target

_IMPORT = """\
import importlib, sys

torch = importlib.import_module(sys.argv[1] if sys.argv[1:] else {default!r})
"""
_CHECKPOINT = """\
if not hasattr(getattr(torch, "utils", None), "checkpoint"):
    importlib.import_module(torch.__name__ + ".utils.checkpoint")
"""
_GUARDED = """\
try:
{body}
except Exception as error:
    line = error.__traceback__.tb_lineno - {offset}
    print("{label}: raised at line %d" % line + ({mode}))
    print(repr(error))
else:
"""
_READ = """\
def read(reading):
    try:
        return reading()
    except Exception:
        return "raises"
"""


def script(finding: Finding, targets: Sequence[Target]) -> str:
    trial = finding.trial
    lost = any(execution.lost for execution in trial.executions)
    head = [_comment(finding, targets), _imports(targets)]
    definitions = definitions_for(trial.program)
    if any("torch.utils" in each for each in definitions):
        head.append(_CHECKPOINT)
    if definitions or trial.disagreements[0].label != ENDING or lost:
        head += [PRELUDE, *definitions]
    if lost or any(RAISES in disagreement.values for disagreement in trial.disagreements):
        head.append(_READ)
    opening = "\n".join(head) + "\n"
    if trial.disagreements[0].label != ENDING:
        return "\n".join([opening + finding.source, "", *map(_print, trial.disagreements), ""])
    body = textwrap.indent(finding.source, "    ")
    guarded = _GUARDED.format(
        body=body, label=ENDING, mode=MODE_AFTER_EXCEPTION, offset=opening.count("\n") + 1
    )
    closing = [*(_every_reading(finding) if lost else []), f'print("{ENDING}: finished")']
    return opening + guarded + "".join(f"    {line}\n" for line in closing)


def _comment(finding: Finding, targets: Sequence[Target]) -> str:
    lines = ["Two implementations of autograd disagree on this program.", ""]
    for side, target in enumerate(targets):
        lines.append(shlex.join([target.python, finding.file_name, _argument(target)]))
        lines += [f"    {d.label}: {d.values[side]}" for d in finding.trial.disagreements]
    # A name or a value may hold a line break, which would end the comment.
    return "".join(f"# {line.encode('unicode_escape').decode()}".rstrip() + "\n" for line in lines)


def _argument(target: Target) -> str:
    return "reference_impl" if target.kind == "reference" else target.source


def _imports(targets: Sequence[Target]) -> str:
    installed = all(target.kind in ("reference", "torch") for target in targets)
    default = "torch" if installed and targets[0].kind == "torch" else _argument(targets[1])
    lines = _IMPORT.format(default=default) if installed else any_target(default) + "\n"
    for device in {target.device for target in targets if target.device}:
        lines += f"# For the target on {device}: torch.set_default_device({device!r})\n"
    return lines


def _print(disagreement: Disagreement) -> str:
    guarded = RAISES in disagreement.values
    value = f"read(lambda: {disagreement.expression})" if guarded else disagreement.expression
    return f'print("{disagreement.label}:", {value})'


def _every_reading(finding: Finding) -> list[str]:
    """The crash or hang may lie in reading a tensor's state."""
    tensors = ", ".join(render(finding.trial.program).tensors.values())
    readings = [f"    read(lambda: {each.format('tensor')})" for each in TENSOR_READINGS.values()]
    return [f"for tensor in [{tensors}]:", *readings]
