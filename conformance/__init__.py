"""The spec API: all that a file of claims imports. Everything else in the package is private."""

from conformance.probe.claims import Torch, claim
from conformance.probe.observing import expect, observe, raises, warns

__all__ = ["Torch", "claim", "expect", "observe", "raises", "warns"]
__version__ = "0.1.0"
