"""Where the gradients of matrix decompositions exist, and where they are large or not finite."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

SPECTRAL = ["torch.linalg.eig", "torch.linalg.eigh", "torch.linalg.svd", "torch.svd"]
NAMES = {name: {"name": name} for name in ("linalg.eig", "linalg.eigh", "linalg.svd", "svd")}


def gradient_of(torch: Torch, function: Any, rows: list[list[float]]) -> Any:
    """The gradient in float64, rounded to float32 so that it has that tolerance."""
    matrix = torch.tensor(rows, dtype=torch.float64, requires_grad=True)
    return torch.autograd.grad(function(matrix).sum(), matrix)[0].float()


def named(torch: Torch, name: str) -> Any:
    return getattr(torch.linalg if "." in name else torch, name.rpartition(".")[2])


def leading_vector(torch: Torch, name: str, matrix: Any) -> Any:
    """The eigenvector or left singular vector that belongs to the largest value."""
    parts = named(torch, name)(matrix)
    values, vectors = parts[:2] if "eig" in name else (parts[1], parts[0])
    return vectors[:, values.abs().argmax()]


def tilt(torch: Torch, name: str, rows: list[list[float]]) -> Any:
    """The gradient of the slope of the leading vector, which has no sign or phase."""

    def slope(matrix: Any) -> Any:
        vector = leading_vector(torch, name, matrix)
        return (vector[1] / vector[0]).real

    return gradient_of(torch, slope, rows)


@claim("decompositions.gap", docs=SPECTRAL, cases=NAMES)
def vectors_divide_by_the_gap(torch: Torch, name: str) -> None:
    """A vector's gradient is the reciprocal of the gap between two values, and not finite at 0."""
    for gap in (0.5, 2.0**-20):
        expect(tilt(torch, name, [[2.0, 0.0], [0.0, 2.0 - gap]]).sum(), 1 / gap)
    repeated = gradient_of(
        torch, lambda a: leading_vector(torch, name, a).real, [[2.0, 0.0], [0.0, 2.0]]
    )
    expect(repeated.isfinite().all(), False)


@claim(
    "decompositions.phase",
    docs=SPECTRAL,
    cases={name: NAMES[name] for name in NAMES if "." in name},
)
def loss_may_not_depend_on_the_phase(torch: Torch, name: str) -> None:
    """A loss that depends on the phase of a complex vector is refused in the backward pass."""
    matrix = torch.tensor([[3.0, 1j], [-1j, 2.0]], dtype=torch.complex128, requires_grad=True)
    vector = leading_vector(torch, name, matrix)
    expect(
        torch.autograd.grad(vector.abs()[0], matrix, retain_graph=True)[0].isfinite().all(), True
    )
    with raises(RuntimeError, like="phase|ill-defined"):
        (vector.real + 3 * vector.imag).sum().backward()


@claim(
    "decompositions.values-alone",
    docs=SPECTRAL,
    cases={name: {"name": name} for name in ("eigvals", "eigvalsh", "svdvals")},
)
def values_have_a_gradient_when_they_repeat(torch: Torch, name: str) -> None:
    """The values alone have the right gradient, even where two of them are equal."""
    values = getattr(torch.linalg, name)
    expect(sorted(values(torch.tensor([[2.0, 1.0], [1.0, 2.0]])).real.tolist()), [1.0, 3.0])
    expect(
        gradient_of(torch, lambda a: values(a).real ** 2, [[3.0, 0.0], [0.0, 3.0]]),
        [[6.0, 0.0], [0.0, 6.0]],
    )


@claim("decompositions.nearly-defective", docs="torch.linalg.eig")
def eigenvalues_are_steep_near_a_defective_matrix(torch: Torch) -> None:
    """The eigenvalues of [[2, 1], [c, 2]] are 2 ± sqrt(c), whose slope has no bound near c = 0."""
    for root in (2.0**-2, 2.0**-12):
        gradient = gradient_of(
            torch, lambda a: torch.linalg.eigvals(a).real.max(), [[2.0, 1.0], [root**2, 2.0]]
        )
        expect(gradient[1, 0], 0.5 / root)


@claim(
    "decompositions.small-singular-value",
    docs=SPECTRAL,
    cases={name: NAMES[name] for name in NAMES if "svd" in name},
)
def only_a_rectangle_divides_by_singular_values(torch: Torch, name: str) -> None:
    """A small or zero singular value harms the vectors' gradient only if the matrix is oblong."""

    def second_slope(matrix: Any) -> Any:
        vector = named(torch, name)(matrix)[0][:, 1]
        return vector[2] / vector[1]

    for small in (2.0**-20, 0.0):
        expect(tilt(torch, name, [[2.0, 0.0], [0.0, small]])[1, 0], 0.5)
    expect(
        gradient_of(torch, second_slope, [[2.0, 0.0], [0.0, 2.0**-20], [0.0, 0.0]])[2, 1], 2.0**20
    )
    singular = gradient_of(
        torch, lambda a: named(torch, name)(a)[0], [[2.0, 0.0], [0.0, 0.0], [0.0, 0.0]]
    )
    expect(singular.isfinite().all(), False)


@claim("decompositions.extra-vectors", docs=SPECTRAL)
def extra_singular_vectors_are_constants(torch: Torch) -> None:
    """The vectors that only complete a basis pass no gradient back."""
    tall, wide = [[3.0], [4.0]], [[3.0, 4.0]]
    for function in (torch.linalg.svd, lambda a: torch.svd(a, some=False)):
        expect(
            gradient_of(
                torch, lambda a, f=function: f(a)[0][0] ** 2 * torch.tensor([1.0, 7.0]), tall
            ),
            [[0.1536], [-0.1152]],
        )
    expect(gradient_of(torch, lambda a: torch.linalg.svd(a).Vh[1], wide), [[0.0, 0.0]])
    expect(gradient_of(torch, lambda a: torch.svd(a, some=False).V[:, 1], wide), [[0.0, 0.0]])


@claim("decompositions.svd-without-vectors", docs="torch.svd")
def singular_values_need_no_vectors(torch: Torch) -> None:
    """torch.svd differentiates the singular values even with compute_uv=False."""
    expect(
        gradient_of(torch, lambda a: torch.svd(a, compute_uv=False).S, [[3.0], [4.0]]),
        [[0.6], [0.8]],
    )


@claim("decompositions.pinv", docs="torch.linalg.pinv")
def pseudoinverse_ignores_repeated_values(torch: Torch) -> None:
    """The pseudoinverse has the gradient of the inverse where singular values repeat."""
    for hermitian in (False, True):
        gradient = gradient_of(
            torch,
            lambda a, h=hermitian: torch.linalg.pinv(a, hermitian=h)[0, 0],
            [[2.0, 0.0], [0.0, 2.0]],
        )
        expect(gradient, [[-0.25, 0.0], [0.0, 0.0]])


@claim(
    "decompositions.lu",
    docs=["torch.linalg.lu", "torch.linalg.lu_factor", "torch.lu"],
    cases={
        "lu": {"name": "lu", "at": 0},
        "linalg.lu": {"name": "linalg.lu", "at": 1},
        "linalg.lu_factor": {"name": "linalg.lu_factor", "at": 0},
    },
)
def lu_divides_by_its_pivots(torch: Torch, name: str, at: int) -> None:
    """The gradient of an LU factor grows as the reciprocal of a pivot."""
    for pivot in (2.0, 2.0**-20):
        gradient = gradient_of(
            torch, lambda a: named(torch, name)(a)[at][1, 0], [[pivot, 1.0], [pivot / 2, 3.0]]
        )
        expect(gradient, [[-0.5 / pivot, 0.0], [1 / pivot, 0.0]])


@claim("decompositions.lu-singular", docs=["torch.linalg.lu", "torch.lu"])
def singular_lu_is_silently_not_finite(torch: Torch) -> None:
    """At a singular matrix, lu() raises nothing and its gradient is not finite."""
    for factor in (lambda a: torch.linalg.lu(a).L, lambda a: torch.lu(a)[0]):
        expect(gradient_of(torch, factor, [[0.0, 4.0], [0.0, 2.0]]).isfinite().all(), False)


@claim("decompositions.lu-factor-singular", docs="torch.linalg.lu_factor")
def lu_factor_refuses_a_singular_matrix(torch: Torch) -> None:
    """lu_factor() raises at an exactly singular matrix, before any gradient is asked for."""
    expect(
        torch.linalg.lu_factor(torch.tensor([[2.0, 4.0], [1.0, 3.0]])).LU, [[2.0, 4.0], [0.5, 1.0]]
    )
    with raises(RuntimeError, like="zero"):
        torch.linalg.lu_factor(torch.tensor([[2.0, 4.0], [1.0, 2.0]], requires_grad=True))


@claim("decompositions.qr-modes", docs="torch.linalg.qr")
def qr_is_differentiable_by_mode_and_shape(torch: Torch) -> None:
    """QR differentiates any shape if reduced, no tall one if complete, and none for R alone."""
    tall, wide = [[3.0], [4.0]], [[3.0, 1.0, 2.0], [4.0, 5.0, 7.0]]
    shapes = [
        [list(part.shape) for part in torch.linalg.qr(torch.ones(3, 2), **options)]
        for options in ({}, {"mode": "complete"}, {"mode": "r"})
    ]
    expect(shapes, [[[3, 2], [2, 2]], [[3, 3], [3, 2]], [[0], [2, 2]]])

    def length(mode: str) -> Any:
        return lambda a: torch.linalg.qr(a, mode=mode).R[0, 0].abs()

    expect(gradient_of(torch, length("reduced"), tall), [[0.6], [0.8]])
    for mode in ("reduced", "complete"):
        expect(gradient_of(torch, length(mode), wide), [[0.6, 0.0, 0.0], [0.8, 0.0, 0.0]])
    for mode, rows in (("complete", tall), ("r", tall), ("r", wide)):
        with raises(RuntimeError, like="mode"):
            gradient_of(torch, length(mode), rows)


@claim("decompositions.qr-dependent-columns", docs="torch.linalg.qr")
def qr_needs_independent_leading_columns(torch: Torch) -> None:
    """QR has no finite gradient if its leading columns are dependent, even at full rank."""
    for mode in ("reduced", "complete"):
        gradient = gradient_of(
            torch,
            lambda a, m=mode: torch.linalg.qr(a, mode=m).R,
            [[0.0, 4.0, 1.0], [0.0, 2.0, 3.0]],
        )
        expect(gradient.isfinite().all(), False)


@claim("decompositions.ormqr", docs=["torch.ormqr", "torch.linalg.householder_product"])
def ormqr_is_differentiable(torch: Torch) -> None:
    """ormqr() multiplies by I - tau v v', and differentiates all three of its arguments."""
    reflector, tau, other = (
        torch.tensor(each, requires_grad=True) for each in ([[9.0], [2.0]], [0.5], [[3.0], [5.0]])
    )
    product = torch.ormqr(reflector, tau, other)
    product[0, 0].backward()
    expect(product, [[-3.5], [-8.0]])
    expect([reflector.grad, tau.grad, other.grad], [[[0.0], [-2.5]], [-13.0], [[0.5], [-1.0]]])


@claim("decompositions.reflector-norm", docs="torch.linalg.householder_product")
def diagonal_of_a_reflector_is_never_read(torch: Torch) -> None:
    """A tau of one over the squared norm of the stored column is harmless: its top counts as 1."""
    tau = torch.tensor([0.04], dtype=torch.float64)
    gradient = gradient_of(
        torch, lambda a: torch.linalg.householder_product(a, tau), [[3.0], [4.0]]
    )
    expect(gradient, [[0.0], [-0.04]])


@claim("decompositions.logdet-singular", docs="torch.logdet")
def logdet_takes_no_svd(torch: Torch) -> None:
    """The backward pass of logdet runs no SVD at a singular matrix, and is not finite there."""
    names: list[str] = []

    class Recorder(torch.utils._python_dispatch.TorchDispatchMode):
        def __torch_dispatch__(
            self, function: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            names.append(str(function))
            return function(*args, **(kwargs or {}))

    with Recorder():
        gradient = gradient_of(torch, torch.logdet, [[2.0, 4.0], [1.0, 2.0]])
    expect(
        [any("solve" in name for name in names), any("svd" in name for name in names)],
        [True, False],
    )
    expect(gradient.isfinite().any(), False)


@claim("decompositions.lobpcg", docs="torch.lobpcg")
def lobpcg_differentiates_a_symmetrised_dense_matrix(torch: Torch) -> None:
    """lobpcg symmetrises a tracked matrix, and cannot differentiate a sparse one, or with B."""
    matrix = torch.tensor(
        [[1.0, 0.0, 0.0], [0.0, 2.0, 4.0], [0.0, 0.0, 2.0]], dtype=torch.float64, requires_grad=True
    )
    value, _ = torch.lobpcg(matrix, X=torch.ones(3, 1, dtype=torch.float64))
    value.backward()
    expect([value.float(), matrix.grad[1:, 1:].float()], [[4.0], [[0.5, 0.5], [0.5, 0.5]]])
    for refused, options in ((matrix.to_sparse(), {}), (matrix, {"B": torch.eye(3).double()})):
        value, _ = torch.lobpcg(refused, X=torch.ones(3, 1, dtype=torch.float64), **options)
        with raises(ValueError, like="does not support"):
            value.backward()


@claim("decompositions.polar", docs="torch.linalg.polar")
def polar_factors_are_differentiable(torch: Torch) -> None:
    """The polar factors of a column are its direction and its length, and have their gradients."""
    polar, column = torch.linalg.polar, [[3.0], [4.0]]
    expect(gradient_of(torch, lambda a: polar(a)[0][0], column), [[0.128], [-0.096]])
    expect(gradient_of(torch, lambda a: polar(a)[1], column), [[0.6], [0.8]])


@claim("decompositions.lobpcg-symmetrises", docs="torch.lobpcg")
def lobpcg_symmetrises_only_a_tracked_matrix(torch: Torch) -> None:
    """lobpcg takes the symmetric part of a matrix that requires grad, and of no other."""
    a = torch.tensor([[1.0, 0.0, 2.0], [0.0, 2.0, 0.0], [0.0, 0.0, 3.0]], dtype=torch.float64)
    start = torch.ones(3, 1, dtype=torch.float64)
    symmetric, tracked, plain = (
        torch.lobpcg(each, X=start, niter=5)[0].item()
        for each in ((a + a.t()) / 2, a.clone().requires_grad_(), a)
    )
    expect([abs(tracked - symmetric) < 1e-6, abs(plain - symmetric) < 1e-6], [True, False])
