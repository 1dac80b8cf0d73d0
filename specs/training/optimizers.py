"""What the optimizers do with gradients."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

ZERO_GRAD = "torch.optim.Optimizer.zero_grad"
DIFFERENTIABLE = [
    "ASGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "NAdam",
    "RAdam",
    "RMSprop",
    "Rprop",
    "SGD",
]
AVERAGING = ["Adam", "AdamW", "NAdam", "RAdam", "SparseAdam"]


def stepped(torch: Torch, name: str, gradients: list[Any], **options: Any) -> tuple[Any, Any]:
    """A parameter that started at 4, and its state, after a step with each gradient."""
    x = torch.full((len(gradients[0]),), 4.0, requires_grad=True)
    optimizer = getattr(torch.optim, name)([x], **options)
    for gradient in map(torch.tensor, gradients):
        x.grad = gradient.to_sparse() if name == "SparseAdam" else gradient
        optimizer.step()
    return x, optimizer.state[x]


@claim("optimizers.zero-grad", docs=ZERO_GRAD)
def zero_grad_reaches_every_group(torch: Torch) -> None:
    """zero_grad() drops or zeroes the gradients of every group, and of nothing else."""
    for foreach in (False, True):
        a, b, c, outside = (torch.tensor(2.0, requires_grad=True) for _ in range(4))
        optimizer = torch.optim.SGD([{"params": [a, b]}, {"params": [c]}], lr=1.0, foreach=foreach)
        (a * b * c * outside).backward()
        optimizer.zero_grad(set_to_none=False)
        expect([a.grad, b.grad, c.grad, outside.grad], [0.0, 0.0, 0.0, 8.0])
        optimizer.zero_grad()
        expect([a.grad, b.grad, c.grad, outside.grad], [None, None, None, 8.0])


@claim("optimizers.none-skips", docs=ZERO_GRAD)
def none_skips_the_step_and_zero_takes_it(torch: Torch) -> None:
    """An unused parameter keeps a gradient of None and stays, while one of zero still decays."""
    for set_to_none, gradient, value in ((True, None, 4.0), (False, 0.0, 3.0)):
        used, unused = (torch.tensor(4.0, requires_grad=True) for _ in range(2))
        optimizer = torch.optim.SGD([used, unused], lr=0.5, weight_decay=0.5)
        (used * unused).backward()
        optimizer.zero_grad(set_to_none=set_to_none)
        (used * 2).backward()
        optimizer.step()
        expect([used, unused, unused.grad], [2.0, value, gradient])


@claim(
    "optimizers.differentiable",
    docs="torch.optim.SGD",
    cases={name: {"name": name} for name in DIFFERENTIABLE},
)
def step_is_recorded_only_on_request(torch: Torch, name: str) -> None:
    """A differentiable step has the slope that plain steps show, and a plain one is unrecorded."""
    options = {"lr": 0.5, **({"eps": 1.0} if "Ada" in name or name == "RMSprop" else {})}

    def after_step(x: Any, gradient: Any, **extra: Any) -> Any:
        x.grad = gradient * 1
        getattr(torch.optim, name)([x], **options, **extra).step()
        return x

    def leaf(value: float) -> Any:
        return torch.tensor([value], dtype=torch.float64, requires_grad=True)

    above, below = (after_step(leaf(4.0), leaf(2.0 + step)) for step in (1e-4, -1e-4))
    expect([above.grad_fn is None, above.item() < 4.0], [True, True])
    gradient = leaf(2.0)
    after_step(leaf(4.0).clone(), gradient, differentiable=True).backward()
    expect(gradient.grad.item(), (above.item() - below.item()) / 2e-4)


@claim(
    "optimizers.maximize",
    docs="torch.optim.SGD",
    cases={name: {"name": name} for name in [*DIFFERENTIABLE, "Adafactor", "SparseAdam"]},
)
def maximize_negates_the_gradient(torch: Torch, name: str) -> None:
    """An optimizer descends, and with maximize it steps as it would for the negated gradient."""
    descended, _ = stepped(torch, name, [[2.0, -3.0]], lr=0.5)
    expect(descended < 4, [True, False])
    expect(stepped(torch, name, [[-2.0, 3.0]], lr=0.5, maximize=True)[0], descended.tolist())


@claim(
    "optimizers.betas", docs="torch.optim.Adam", cases={name: {"name": name} for name in AVERAGING}
)
def betas_weigh_the_two_averages(torch: Torch, name: str) -> None:
    """The betas, 0.9 and 0.999 by default, weigh the averages of the gradient and its square."""
    _, state = stepped(torch, name, [[8.0], [4.0]], betas=(0.5, 0.75))
    expect([state["exp_avg"], state["exp_avg_sq"]], [[4.0], [16.0]])
    _, state = stepped(torch, name, [[10.0]])
    expect([state["exp_avg"], state["exp_avg_sq"]], [[1.0], [0.1]])


@claim("optimizers.tensor-betas", docs="torch.optim.Adam")
def tensor_beta_has_one_element(torch: Torch) -> None:
    """Adam and AdamW take betas that are tensors of one element, and no longer ones."""
    for name in ("Adam", "AdamW"):
        _, state = stepped(torch, name, [[8.0]], betas=(torch.tensor(0.5), torch.tensor(0.75)))
        expect([state["exp_avg"], state["exp_avg_sq"]], [[4.0], [16.0]])
        with raises((ValueError, RuntimeError)):
            stepped(torch, name, [[8.0]], betas=(torch.zeros(2), torch.zeros(2)))


@claim("optimizers.adamax-maximum", docs="torch.optim.Adamax")
def adamax_keeps_a_maximum(torch: Torch) -> None:
    """Adamax's second beta decays the largest magnitude so far, and no square is averaged."""
    _, state = stepped(torch, "Adamax", [[8.0, 1.0], [4.0, -5.0]], betas=(0.5, 0.75))
    expect([state["exp_avg"], state["exp_inf"]], [[4.0, -2.25], [6.0, 5.0]])
    expect("exp_avg_sq" in state, False)


@claim(
    "optimizers.squares",
    docs=["torch.optim.Adadelta", "torch.optim.Adagrad", "torch.optim.Adafactor"],
    cases={
        "Adadelta": {
            "name": "Adadelta",
            "key": "square_avg",
            "options": {"rho": 0.75},
            "given": 16.0,
            "default": 7.36,
        },
        "Adagrad": {
            "name": "Adagrad",
            "key": "sum",
            "options": {"initial_accumulator_value": 3.0},
            "given": 83.0,
            "default": 80.0,
        },
        "Adafactor": {
            "name": "Adafactor",
            "key": "variance",
            "options": {"beta2_decay": -2.0},
            "given": 52.0,
            "default": 64 - 48 * 2**-0.8,
        },
    },
)
def option_weighs_the_squared_gradients(
    torch: Torch, name: str, key: str, options: dict[str, float], given: float, default: float
) -> None:
    """The squares of the gradients 8 and 4 are accumulated as the option or its default says."""
    expect(stepped(torch, name, [[8.0], [4.0]], **options)[1][key], [given])
    expect(stepped(torch, name, [[8.0], [4.0]])[1][key], [default])


@claim("optimizers.adafactor-means", docs="torch.optim.Adafactor")
def adafactor_keeps_means_without_epsilon(torch: Torch) -> None:
    """Adafactor's factors are the means of the squared gradient, with no epsilon in them."""
    x = torch.ones(2, 2, requires_grad=True)
    x.grad = torch.tensor([[1.0, 3.0], [5.0, 7.0]])
    optimizer = torch.optim.Adafactor([x], eps=(0.5, 1e-3))
    optimizer.step()
    state = optimizer.state[x]
    expect([state["row_var"], state["col_var"]], [[[5.0], [37.0]], [[13.0, 29.0]]])


@claim("optimizers.rmsprop", docs="torch.optim.RMSprop")
def rmsprop_adds_epsilon_after_the_root(torch: Torch) -> None:
    """RMSprop divides by the root plus eps, and if centered by the root of the variance."""
    expect(stepped(torch, "RMSprop", [[8.0]], lr=1.0, alpha=0.75, eps=12.0)[0], [3.5])
    expect(stepped(torch, "RMSprop", [[8.0]], lr=1.0, alpha=0.5, eps=12.0, centered=True)[0], [3.5])


@claim("optimizers.momentum", docs="torch.optim.SGD")
def first_momentum_is_the_gradient(torch: Torch) -> None:
    """SGD's momentum starts as the gradient itself, and is dampened from the second step on."""
    expect(stepped(torch, "SGD", [[8.0], [4.0]], lr=0.25)[0], [1.0])
    for foreach in (False, True):
        options = {"lr": 0.25, "momentum": 0.5, "dampening": 0.25, "foreach": foreach}
        x, state = stepped(torch, "SGD", [[8.0]], **options)
        expect([x, state["momentum_buffer"]], [[2.0], [8.0]])
        x, state = stepped(torch, "SGD", [[8.0], [4.0]], **options)
        expect([x, state["momentum_buffer"]], [[0.25], [7.0]])


@claim("optimizers.rprop", docs="torch.optim.Rprop")
def rprop_follows_signs(torch: Torch) -> None:
    """Rprop ignores a gradient's size: its step grows while the sign stays, and rests if not."""
    x, _ = stepped(torch, "Rprop", [[8.0, 0.5], [3.0, -9.0]], lr=1.0, etas=(0.5, 1.5))
    expect(x, [1.5, 3.0])


@claim("optimizers.radam-decay", docs="torch.optim.RAdam")
def radam_decays_the_gradient_unless_decoupled(torch: Torch) -> None:
    """RAdam adds weight decay to the gradient, and if decoupled applies it to the weight."""
    options = {"lr": 0.25, "betas": (0.5, 0.75), "weight_decay": 0.5}
    x, state = stepped(torch, "RAdam", [[8.0]], **options)
    expect([x, state["exp_avg"]], [[1.5], [5.0]])
    x, state = stepped(torch, "RAdam", [[8.0]], decoupled_weight_decay=True, **options)
    expect([x, state["exp_avg"]], [[1.5], [4.0]])


@claim("optimizers.lbfgs-tolerance", docs="torch.optim.LBFGS")
def lbfgs_stops_at_a_small_gradient(torch: Torch) -> None:
    """LBFGS takes no step once the gradient is within tolerance_grad, 1e-7 by default."""

    def moves(slope: float, **options: float) -> bool:
        x = torch.zeros(1, dtype=torch.float64, requires_grad=True)
        x.grad = torch.full_like(x, slope)
        torch.optim.LBFGS([x], max_iter=1, tolerance_change=0.0, **options).step(lambda: 0.0)
        return bool(x.item() != 0)

    expect([moves(0.9e-7), moves(1.1e-7)], [False, True])
    expect([moves(0.4, tolerance_grad=0.5), moves(0.6, tolerance_grad=0.5)], [False, True])


@claim("optimizers.lbfgs-maximize", docs="torch.optim.LBFGS")
def lbfgs_climbs_with_maximize(torch: Torch) -> None:
    """LBFGS takes its first step against the gradient, and with maximize along it."""
    for options, value in (({}, 3.5), ({"maximize": True}, 4.5)):
        x = torch.tensor([4.0], requires_grad=True)
        x.grad = torch.tensor([0.5])
        torch.optim.LBFGS([x], max_iter=1, **options).step(lambda: 0.0)
        expect(x, [value])


@claim("optimizers.sparse-adam", docs="torch.optim.SparseAdam")
def sparse_adam_updates_what_is_stored(torch: Torch) -> None:
    """SparseAdam updates just the stored elements of a gradient, even zeros, and no dense one."""
    x, state = stepped(torch, "SparseAdam", [[8.0, 2.0], [0.0, 2.0]], lr=1.0, betas=(0.5, 0.75))
    expect([x, state["exp_avg"], state["exp_avg_sq"]], [[3.0, 2.0], [4.0, 1.5], [16.0, 1.75]])
    optimizer = torch.optim.SparseAdam([x], betas=(0.5, 0.75))
    for value in (8.0, 0.0):
        x.grad = torch.sparse_coo_tensor([[0]], [value], (2,))
        optimizer.step()
    expect(optimizer.state[x]["exp_avg"], [2.0, 0.0])
    x.grad = torch.ones(2)
    with raises(RuntimeError, like="dense"):
        optimizer.step()


@claim("optimizers.fused-adagrad", docs="torch.optim.Adagrad", needs="cpu")
def fused_adagrad_takes_dense_real_gradients(torch: Torch) -> None:
    """Fused Adagrad takes four floating dtypes, and neither a sparse nor a complex gradient."""

    def after_step(gradient: Any) -> Any:
        x = torch.full((1,), 4.0, dtype=gradient.dtype, requires_grad=True)
        x.grad = gradient
        torch.optim.Adagrad([x], lr=0.5, fused=True).step()
        return x

    for dtype in (torch.float64, torch.float32, torch.float16, torch.bfloat16):
        expect(after_step(torch.tensor([8.0], dtype=dtype)), [3.5])
    for refused in (torch.ones(1).to_sparse(), torch.tensor([1j])):
        with raises(RuntimeError, like="fused"):
            after_step(refused)


@claim("optimizers.adagrad-unfused", docs="torch.optim.Adagrad")
def adagrad_leaves_fusing_unset(torch: Torch) -> None:
    """Adagrad's option fused is None unless it is given."""
    optimizer = torch.optim.Adagrad([torch.ones(1, requires_grad=True)])
    expect(optimizer.defaults["fused"], None)
