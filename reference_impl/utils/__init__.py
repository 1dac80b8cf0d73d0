"""The counterpart of `torch.utils`."""

from . import checkpoint, hooks
