"""Name the cause of a case that does not hold, in the same words wherever one fix would mend it.

A cause depends on no other case, and quotes no message of the target.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from conformance.probe import failures
from conformance.results import Observation, Result, Verdict
from conformance.results.fingerprints import fingerprint
from conformance.results.values import show

Raw = dict[str, Any]

_LAST_ATTRIBUTE = re.compile(r"\.(\w+(?:\(\))?(?: is (?:not )?None)?)(?: for .*)?[\])]*$")
_FIRST_CALL = re.compile(r"(\w+)\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)$")
_PRODUCERS = ("numpy/", "scipy/")
# Every operator passes through the first on its way to native code, and every backward pass
# through the second. So these places would make one cause of unrelated failures.
_DEFAULT_DEVICE, _ENGINE = "torch/utils/_device.py", "_engine_run_backward"


def with_cause(
    result: Result,
    observations: Sequence[Raw] = (),
    failure: Raw | None = None,
    stack: Sequence[Sequence[Any]] = (),
) -> Result:
    """The first thing that went wrong is the cause; `observations` are as the worker sent them.

    `stack` holds the target's frames at a crash.
    """
    if result.verdict is Verdict.HOLDS:
        return result
    pairs = zip(result.observations, observations, strict=False)
    first, raw = next(((seen, raw) for seen, raw in pairs if not seen.matches), (None, failure))
    frames = (raw or {}).get("frames", stack)
    if first and raw:
        cause = _of_mismatch(result, first, raw)
    elif failure and failure["meaning"] in (failures.LACKING, failures.MISSING):
        cause = _of_lack(result, failure)
    elif failure and result.mismatches:
        cause = f"{failure['type']} {_place(frames) or _in_call(result)}"
    elif place := _place(stack):
        cause = f"{fingerprint(result)[0]} {place}"
    elif result.verdict is Verdict.ERROR:
        cause = f"{fingerprint(result)[0]}, in {_subject(result)}"
    else:
        cause = result.reason
    lines = tuple("{}:{} in {}".format(*each) for each in frames if each[0] != _DEFAULT_DEVICE)
    return replace(
        result, cause=cause, traceback=lines if result.failed or not _is_named(failure) else ()
    )


def _is_named(failure: Raw | None) -> bool:
    return bool(failure and failure["missing"])


def _of_lack(result: Result, failure: Raw) -> str:
    if failure["missing"]:
        return f"{failure['missing']} is missing"
    if result.role.subject or not _place(failure["frames"]):
        return f"something that {_subject(result)} needs is not implemented"
    return f"not implemented {_place(failure['frames'])}"


def _of_mismatch(result: Result, seen: Observation, raw: Raw) -> str:
    observed = show(seen.observed)
    if raw["kind"] != "expect":
        if seen.unlike:
            return f"a message is not like /{seen.unlike}/"
        wanted = next(iter(seen.documented.values())) or "nothing"
        place = _place(raw.get("frames", []))
        about = f"like /{raw['like']}/" if raw["like"] else f"in {result.claim}"
        return (
            f"{observed} {place}, and not {wanted}"
            if place
            else f"{observed}, and not {wanted} {about}"
        )
    if raw.get("raised"):
        return f"{raw['raised']} {_place(raw['frames']) or f'in {_subject(result)}'}"
    if result.role.subject and _holds_none(seen.observed):
        return f"a gradient of None in {_subject(result)}"
    attribute = _LAST_ATTRIBUTE.search(seen.label)
    if attribute and not result.role.subject:
        if isinstance(seen.observed, bool):
            return f".{attribute[1]} is {observed} where it should not be, in {result.topic}"
        if (seen.observed is None) != (seen.documented is None):
            state = "is None" if seen.observed is None else "is set"
            return f".{attribute[1]} {state} where it should not be, in {result.topic}"
    return f"a wrong value in {_subject(result)}"


def _holds_none(observed: Any) -> bool:
    """As a law records it: alone, beside the other inputs' gradients, or in words."""
    if isinstance(observed, str):
        return observed.split()[:1] == ["None"]
    return observed is None or (isinstance(observed, list) and None in observed)


def _place(frames: Sequence[Sequence[Any]]) -> str:
    """The innermost frame that is the framework's own, and not that of its array library."""
    own = [frame for frame in frames if not frame[0].startswith((*_PRODUCERS, _DEFAULT_DEVICE))]
    return "at {}:{} in {}".format(*own[-1]) if own and own[-1][2] != _ENGINE else ""


def _in_call(result: Result) -> str:
    call = _FIRST_CALL.search(result.mismatches[0].label)
    is_telling = call and call[1] not in ("expect", "backward", "grad")
    return f"from {call[1]}()" if call and is_telling else f"in {_subject(result)}"


def _subject(result: Result) -> str:
    return result.role.subject or result.claim
