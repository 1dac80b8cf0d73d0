"""The built-in operations, each beside its derivative.

Rules are written in tensor operations, so higher derivatives need no code of their own. Where two
formulas differ only at NaN or infinity, the one that PyTorch uses is chosen.
"""
