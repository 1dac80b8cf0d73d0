"""`check`, and all that a file of claims imports. Everything else in the package is private."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from conformance.checking import check as check
    from conformance.probe.claims import Torch, claim
    from conformance.probe.compiling import compiled
    from conformance.probe.observing import expect, observe, raises, warns

__all__ = ["Torch", "claim", "compiled", "expect", "observe", "raises", "warns"]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    """Imported late, so that the command is ready for Ctrl-C before it loads anything."""
    if name not in (*__all__, "check"):  # A target's Python may be too old to import that one.
        raise AttributeError(f"module 'conformance' has no attribute {name!r}")
    from importlib import import_module

    if name == "check":
        return import_module("conformance.checking").check
    home = {"Torch": "claims", "claim": "claims", "compiled": "compiling"}.get(name, "observing")
    return getattr(import_module(f"conformance.probe.{home}"), name)
