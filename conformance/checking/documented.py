"""The modules of `torch.nn` whose gradient is documented to differ from their slope."""

from typing import Any


def padding_rows(torch: Any, module: Any) -> dict[int, int]:
    """By the id of an embedding's weight, the row that gets no gradient. It is held fixed."""
    kinds = (torch.nn.Embedding, torch.nn.EmbeddingBag)
    tables = (each for each in module.modules() if isinstance(each, kinds))
    return {id(each.weight): each.padding_idx for each in tables if each.padding_idx is not None}


def iterates_in_training(module: Any) -> bool:
    """Spectral normalisation takes its vectors for constants, which they are only in eval mode."""
    hooks = module._forward_pre_hooks.values()
    kinds = (type(each) for each in (module, *hooks))
    return any(k.__module__.startswith("torch.") and "SpectralNorm" in k.__name__ for k in kinds)
