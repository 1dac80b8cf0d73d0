"""The spec API: all that a file of claims imports. Everything else in the package is private."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from conformance.probe.claims import Torch, claim
    from conformance.probe.observing import expect, observe, raises, warns

__all__ = ["Torch", "claim", "expect", "observe", "raises", "warns"]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    """Imported late, so that the command is ready for Ctrl-C before it loads anything."""
    if name not in __all__:
        raise AttributeError(f"module 'conformance' has no attribute {name!r}")
    from conformance.probe import claims, observing

    return getattr(claims if name in ("Torch", "claim") else observing, name)
