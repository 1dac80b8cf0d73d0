"""The built-in operations, each beside its derivative. Importing a module offers its operations.

Rules are written in tensor operations, so higher derivatives need no code of their own. Where two
formulas differ only at NaN or infinity, the one that PyTorch uses is chosen.
"""

from . import (
    arithmetic,
    choice,
    complex_numbers,
    conversions,
    copies,
    exponentials,
    extremes,
    factories,
    formulas,
    gathering,
    indexing,
    logic,
    matrices,
    norms,
    pieces,
    piecewise,
    random,
    reading,
    reductions,
    shapes,
    softmax,
    symbols,
    trigonometry,
)
