"""How the engine says that it lacks something: always with a NotImplementedError."""

from collections.abc import Callable
from enum import Enum
from typing import NoReturn


class Lack(Enum):
    COMPLEX = "complex numbers"
    FORWARD_MODE = "forward-mode differentiation"
    TRANSFORMS = "vmap and the function transforms"
    ACCELERATORS = "devices other than the CPU"
    DISPATCHER = "the operator dispatcher and its overrides"
    RARE_OPERATIONS = "operations and layers beyond the everyday ones"
    TUNING = "switches that only tune speed, memory or diagnostics"

    def refuse(self) -> NoReturn:
        raise NotImplementedError(f"the reference engine lacks {self.value}")


class MissingName(AttributeError, NotImplementedError):
    """An AttributeError too, so that `hasattr` works."""


def missing(path: str) -> NoReturn:
    """The one rule for every name that the engine does not define."""
    raise MissingName(f"the reference engine lacks {path}")


def module_getattr(module: str) -> Callable[[str], NoReturn]:
    """Make the `__getattr__` of the module with this `__name__`."""

    def __getattr__(name: str) -> NoReturn:
        missing(".".join([*module.split(".")[1:], name]))

    return __getattr__
