"""The spec API: all that a file of claims imports. Everything else in the package is private."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from conformance.probe.claims import Torch, claim
    from conformance.probe.compiling import compiled
    from conformance.probe.observing import expect, observe, raises, warns

__all__ = ["Torch", "claim", "compiled", "expect", "observe", "raises", "warns"]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    """Imported late, so that the command is ready for Ctrl-C before it loads anything."""
    if name not in __all__:
        raise AttributeError(f"module 'conformance' has no attribute {name!r}")
    from importlib import import_module

    home = {"Torch": "claims", "claim": "claims", "compiled": "compiling"}.get(name, "observing")
    return getattr(import_module(f"conformance.probe.{home}"), name)
