"""Decide the verdict of a case from what the worker recorded."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from conformance.catalog import Claim
from conformance.probe import failures
from conformance.results import NO_EXCEPTION, UNSTATED, Observation, Result, Verdict
from conformance.results.packed import collected
from conformance.results.values import agrees, tolerance_for
from conformance.runner import stacks
from conformance.runner.causes import with_cause
from conformance.runner.worker import Lost, Reply

_FOLDERS = re.compile(
    r"""(?<=["'])(?:[A-Za-z]:\\|/)[^"'\n]*[\\/](?=[^"'\n]+["'])"""
    r"""|(?<![\w/:.)\]])(?:[A-Za-z]:\\|/)(?:[^\s\\/"']+[\\/])+"""
)
_ADDRESS = re.compile(r"\b0x[0-9a-f]{6,}\b")


def judge(claim: Claim, case: str, outcome: Reply | Lost, checks_wording: bool) -> Result:
    if isinstance(outcome, Lost):
        result = _result(claim, case, Verdict.ERROR, (), _first_line(outcome.cause))
        result = with_cause(result, stack=stacks.below(claim.file.path, outcome.stack))
    elif problem := outcome.value["hook_error"]:
        result = not_run(claim, case, Verdict.ERROR, problem)
    else:
        result = _judge_reply(claim, case, outcome, checks_wording)
    return replace(result, output=_portable(outcome.output)) if result.failed else result


def is_declared_lack(outcome: Reply | Lost) -> bool:
    failure = outcome.value["failure"] if isinstance(outcome, Reply) else None
    return failure is not None and failure["declared"]


def not_run(claim: Claim, case: str, verdict: Verdict, reason: str) -> Result:
    """The result of a case from which no observation came back."""
    return with_cause(_result(claim, case, verdict, (), _first_line(reason)))


def _result(
    claim: Claim, case: str, verdict: Verdict, observations: Iterable[Observation], reason: str
) -> Result:
    source, role = claim.hash_of(case), claim.role(case)
    return Result(claim.id, case, verdict, tuple(observations), reason, source=source, role=role)


def _judge_reply(claim: Claim, case: str, reply: Reply, checks_wording: bool) -> Result:
    observations = [_observation(claim, raw, checks_wording) for raw in reply.value["observations"]]
    failure = reply.value["failure"]
    if failure and failure["meaning"] == failures.BEHAVIOUR and not claim.only_observes:
        observations.append(_unexpected_exception(claim, failure))
    verdict, reason = _verdict(claim, observations, failure, reply.value["leak"] or reply.leak)
    if verdict is Verdict.REFUTED and _lacks_its_dtype(claim, case, reply):
        reason = f"it needs float64, and the target {reply.value['unmet']}"
        return not_run(claim, case, Verdict.UNSUPPORTED, reason)
    result = _result(claim, case, verdict, observations, reason)
    return with_cause(result, reply.value["observations"], failure)


def _lacks_its_dtype(claim: Claim, case: str, reply: Reply) -> bool:
    """A law makes do with float32. What went wrong before a plain refusal stays wrong."""
    failure = reply.value["failure"]
    was_refused = failure is not None and failure["meaning"] == failures.LACKING
    return bool(reply.value["unmet"]) and not (was_refused or claim.role(case).subject)


def _verdict(
    claim: Claim, observations: list[Observation], failure: dict[str, Any] | None, leak: str | None
) -> tuple[Verdict, str]:
    reason = _first_line(f"{failure['type']}: {failure['message']}") if failure else ""
    unsupported = failure and failure["meaning"] in (failures.LACKING, failures.MISSING)
    if not all(observation.matches for observation in observations):
        return Verdict.REFUTED, reason if unsupported else ""
    if unsupported:
        return Verdict.UNSUPPORTED, reason
    if failure and failure["meaning"] == failures.SKIPPED:
        return Verdict.SKIPPED, failure["message"]
    if failure:
        if failure["unrecordable"]:
            reason = f"an observation cannot be recorded: {failure['message']}"
        return Verdict.ERROR, f"{reason} ({claim.file.name}:{failure['line'] or claim.line})"
    if leak:
        return Verdict.ERROR, leak
    if not observations:
        return Verdict.ERROR, f"no observation: {claim.location} reached no expect, raises or warns"
    if not any(observation.is_checked for observation in observations):
        return Verdict.SKIPPED, "it only observes values, for `conformance diff` to compare"
    return Verdict.HOLDS, ""


def _observation(claim: Claim, raw: dict[str, Any], checks_wording: bool) -> Observation:
    if raw["kind"] == "observe":
        return Observation(
            raw["label"], collected(raw["observed"]), UNSTATED, True, tuple(raw["tensors"])
        )
    label = raw.get("label") or claim.file.label(raw["kind"], raw["line"])
    observed, documented = raw["observed"], raw["documented"]
    if raw["kind"] == "expect":
        matches = agrees(observed, documented, tolerance_for(raw["tensors"]))
        tensors = tuple(raw["tensors"])
        return Observation(label, observed, documented, matches, tensors, bound=raw["bound"])
    misworded = raw["satisfied"] and checks_wording and not raw["is_like"]
    return Observation(
        label,
        observed,
        documented,
        matches=raw["satisfied"] and not misworded,
        message=_first_line(raw["message"]),
        unlike=raw["like"] if misworded else "",
    )


def _unexpected_exception(claim: Claim, failure: dict[str, Any]) -> Observation:
    line = failure["line"]
    return Observation(
        label=claim.file.statement_at(line) if line else failure.get("label", "a thread"),
        observed={"raises": failure["type"]},
        documented=NO_EXCEPTION,
        matches=False,
        message=_first_line(failure["message"]),
    )


def _first_line(message: str) -> str:
    return _portable(message.strip().partition("\n")[0])[:300]


def _portable(text: str) -> str:
    """Without folders and addresses, which differ from run to run and reveal the machine."""
    return _ADDRESS.sub("0x...", _FOLDERS.sub("", text))
