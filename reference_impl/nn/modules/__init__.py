"""Modules, at the path that PyTorch gives them."""
