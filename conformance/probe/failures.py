"""Say what an exception means: a missing feature, a broken run, or the target's behaviour."""

from __future__ import annotations

import inspect
import re
import sys
import traceback
from types import FrameType, ModuleType
from typing import Any, Tuple, Union

from conformance.probe import tracing
from conformance.probe.text import read_source
from conformance.probe.values import UnrecordableError

LACKING = "lacking"  # The target itself says that it does not implement this.
MISSING = "missing"
BROKEN = "broken"
BEHAVIOUR = "behaviour"
SKIPPED = "skipped"

MAX_MESSAGE = 2000

Asker = Union[
    str, Tuple[str, ...]
]  # The file of the code that calls the target, or several starts.

_SPEC_MISTAKES = (NameError, ImportError, SyntaxError, AssertionError, ZeroDivisionError)
_OUT_OF_MEMORY = re.compile(r"out of memory|(can't|cannot) allocate memory|bad_alloc", re.I)
_UNKNOWN_KEYWORD = re.compile(
    r"(unexpected|invalid|unrecognized|unknown) keyword|takes no keyword|keywords were incorrect",
    re.I,
)
_NOT_IN_THIS_BUILD = re.compile(
    r"library not found|requires compiling|not compiled with|without loading a library"
    r"|infer dtype of complex$|(has|have|with) no lowering|No lowering (found )?for"
    r"|has no implementation for the backend|DispatchStub: unsupported device type"
    r"|(not|n't) support (float64|double)|(float64|double)( dtype| type)? is (not |un)supported"
)
_REFUSAL = re.compile(
    r"not (yet |currently )?(been )?(implemented|supported)|(not|n't) (yet |currently )?support"
    r"|unsupported|unimplemented|once_differentiable|must override the setup_context"
    r"|is not registered|batching rule|ill-defined|n't have any grad op|is now removed|^vmap",
    re.I,
)
# Python and its libraries use the words of a refusal for mistakes too.
_SLIP = re.compile(
    r"unsupported (operand|format)|not supported between|object does(n't| not) support"
    r"|not supported for the input types|single memory location"
)
_OTHER_SIGNATURE = re.compile(r"positional argument|invalid combination of arguments")
_READ_ONLY = re.compile(r"not writable|read-only|can't set|has no setter|can't delete")
_PLAIN_VALUE = re.compile("'({})' object".format("|".join(tracing.PLAIN_TYPES)))
_CALLEE_OR_MODULE = re.compile(
    r"module '(?P<module>\w+)' has no|(?:[\w.]+<locals>\.)?(?P<callee>\w+)(?:\.__init__)?\(\) "
)
_LOOKUPS = ("__getattr__", "__getattribute__")


class SkipError(Exception):
    """The machine, and not the target, lacks something that the case needs."""


def message_of(error: BaseException) -> str:
    try:
        return str(error)[:MAX_MESSAGE]
    except Exception:
        return ""


def standard_name(kind: type) -> str:
    """The nearest built-in class, since every framework names its own subclasses differently."""
    return next(base.__name__ for base in kind.__mro__ if base.__module__ == "builtins")


def meaning(
    error: BaseException, spec_file: Asker, source: str | None = None, *, may_refuse: bool = False
) -> str:
    """`source` is the text of code that has a name but no file.

    A claim asks for what the docs promise, so a refusal is behaviour. A law asks for every
    derivative of any call, which the target `may_refuse` in its own words.
    """
    message = message_of(error)
    spec, calls = _frames(error, spec_file)
    if isinstance(error, SkipError):
        return SKIPPED
    if not isinstance(error, Exception) or isinstance(error, (MemoryError, UnrecordableError)):
        return BROKEN
    if _OUT_OF_MEMORY.search(message) or (not calls and _is_own_mistake(error, spec)):
        return BROKEN
    if isinstance(error, NotImplementedError) or _NOT_IN_THIS_BUILD.search(message):
        return LACKING
    if isinstance(error, (TypeError, ValueError)) and _UNKNOWN_KEYWORD.search(message):
        if source is None:
            source = read_source(spec_file) if isinstance(spec_file, str) else ""
        return MISSING if _passes_keyword(source, message) else BEHAVIOUR
    if isinstance(error, AttributeError) and _is_missing_attribute(message, calls):
        return MISSING
    return LACKING if may_refuse and _is_refusal(error, message, calls) else BEHAVIOUR


def _is_refusal(error: BaseException, message: str, calls: list[FrameType]) -> bool:
    if "NoneType" in message:
        return False
    if _SLIP.search(message) or _OTHER_SIGNATURE.search(message):
        # Only where it is about the asker's own arguments, which wrappers may have passed on.
        is_passed_on = all(each.f_code.co_flags & inspect.CO_VARARGS for each in calls)
        return isinstance(error, TypeError) and is_passed_on
    return _REFUSAL.search(message) is not None


def _is_own_mistake(error: BaseException, spec: FrameType | None) -> bool:
    """Also a wrong use of the standard library, of the spec's own helper, or of our API."""
    if isinstance(error, _SPEC_MISTAKES):
        return True
    named = _CALLEE_OR_MODULE.match(message_of(error))
    if spec is None or named is None or not isinstance(error, (TypeError, AttributeError)):
        return False
    if named.group("module"):
        imported = isinstance(spec.f_globals.get(named.group("module")), ModuleType)
        return imported or named.group("module") in getattr(sys, "stdlib_module_names", ())
    callee = {**spec.f_globals, **spec.f_locals}.get(named.group("callee"))
    homes = (spec.f_globals.get("__name__"), "conformance.probe.observing")
    return getattr(callee, "__module__", None) in homes


def _passes_keyword(source: str, message: str) -> bool:
    """One that the source never passes is a bug inside the target."""
    quoted = re.search(r"keyword argument '(\w+)'", message)
    return quoted is None or re.search(rf"\b{quoted[1]}(\s*=|[\"'])", source) is not None


def _is_missing_attribute(message: str, calls: list[FrameType]) -> bool:
    # Raised inside any other call, it is a bug of the target and no missing feature.
    asked_by_spec = not calls or _is_lookup(calls[0], message)
    return asked_by_spec and not _PLAIN_VALUE.match(message) and not _READ_ONLY.search(message)


def _is_lookup(call: FrameType, message: str) -> bool:
    """A `__getattr__`, under that name or, going by its last argument, under another."""
    code = call.f_code
    last = call.f_locals.get(code.co_varnames[code.co_argcount - 1]) if code.co_argcount else None
    return code.co_name in _LOOKUPS or (type(last) is str and last in re.findall(r"\w+", message))


def _frames(error: BaseException, spec_file: Asker) -> tuple[FrameType | None, list[FrameType]]:
    """The spec's innermost frame, and the calls below it."""
    spec = None
    calls: list[FrameType] = []
    for frame, _ in traceback.walk_tb(error.__traceback__):
        calls.append(frame)
        if frame.f_code.co_filename.startswith(spec_file):
            spec, calls = frame, []
    return spec, calls


def _first_cause(error: BaseException) -> BaseException:
    """A law passes a missing name on as a NotImplementedError, which the target never raised."""
    seen = [error]
    while seen[-1].__cause__ is not None and seen[-1].__cause__ not in seen:
        seen.append(seen[-1].__cause__)
    return seen[-1]


def describe(error: BaseException, spec_file: str) -> dict[str, Any]:
    lines = [
        line
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_filename == spec_file
    ]
    return {
        "meaning": meaning(error, spec_file),
        "declared": isinstance(_first_cause(error), NotImplementedError),
        "type": standard_name(type(error)),
        "message": message_of(error),
        "unrecordable": isinstance(error, UnrecordableError),
        "line": lines[-1] if lines else None,
        "frames": tracing.frames(error, spec_file),
        "missing": tracing.missing_name(error, message_of(error)),
    }
