"""How a module's backward hooks get into the graph: on a node before it, and on one after it."""

from collections.abc import Callable, Sequence
from typing import Any

from ... import trees
from ...autograd.function import Function
from ...batches import all_examples, loops_of
from ...graph import Gradients, Hook
from ...lacks import refuse
from ...tensors import Tensor


class BackwardHookFunction(Function):
    """Passes tensors through one node, on which a module's backward hooks can be hung."""

    generate_vmap_rule = True

    @staticmethod
    def forward(*tensors: Tensor) -> tuple[Tensor, ...]:
        return tensors

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.mark_non_differentiable(*(tensor for tensor in inputs if not tensor.requires_grad))

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        return grad_outputs


def _watch(values: tuple[Any, ...], hook: Callable[[Gradients], Gradients]) -> tuple[Any, ...]:
    """Arrange for `hook` to see, and replace, the gradients of all these values at once."""
    places = [at for at, value in enumerate(values) if isinstance(value, Tensor)]
    if loops_of(values) and any(each.requires_grad for each in all_examples(values)):
        refuse("a module's backward hooks on a batch")
    if not any(values[at].requires_grad for at in places):
        return values
    watched = dict(
        zip(places, BackwardHookFunction.apply(*(values[at] for at in places)), strict=True)
    )

    def relay(grad_inputs: Gradients, grad_outputs: Gradients) -> Gradients:
        known = dict(zip(places, grad_outputs, strict=True))
        replaced = hook(tuple(known.get(at) for at in range(len(values))))
        return tuple(replaced[at] for at in places)

    next(each.grad_fn for each in watched.values() if each.requires_grad).register_hook(relay)
    return tuple(watched.get(at, value) for at, value in enumerate(values))


def _replaced(grads: Gradients, answer: Any) -> Gradients:
    if answer is None:
        return grads
    if not isinstance(answer, tuple | list) or len(answer) != len(grads):
        raise RuntimeError(
            f"a module's hook returned an invalid number of gradients; return {len(grads)}, "
            "in a tuple"
        )
    return tuple(answer)


class WatchedCall:
    """One call of a module that has full backward hooks or pre-hooks."""

    def __init__(self, module: object, pre_hooks: Sequence[Hook], hooks: Sequence[Hook]) -> None:
        self.module, self.pre_hooks, self.hooks = module, pre_hooks, hooks
        self.grad_outputs: Gradients = ()
        self.constant_inputs: Gradients | None = None

    def watch_inputs(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        watched = _watch(args, self._at_inputs)
        if watched is args:  # no gradient will reach the inputs
            self.constant_inputs = (None,) * len(args)
        return watched

    def watch_outputs(self, returned: Any) -> Any:
        if isinstance(returned, tuple):
            return _watch(returned, self._at_outputs)
        return _watch((returned,), self._at_outputs)[0]

    def _at_outputs(self, grads: Gradients) -> Gradients:
        for hook in self.pre_hooks:
            grads = _replaced(grads, hook(self.module, grads))
        self.grad_outputs = grads
        if self.constant_inputs is not None:
            self._at_inputs(self.constant_inputs)
        return grads

    def _at_inputs(self, grads: Gradients) -> Gradients:
        for hook in self.hooks if self.grad_outputs else ():  # outputs in a container are not seen
            grads = _replaced(grads, hook(self.module, grads, self.grad_outputs))
        return grads


def hook_last_node(module: object, returned: Any, hook: Hook) -> None:
    """The deprecated kind of hook sees only the operation that made the first output."""
    outputs = [leaf for leaf in trees.leaves(returned) if isinstance(leaf, Tensor)]
    if outputs and (node := outputs[0].grad_fn):
        node.register_hook(lambda *grads: hook(module, *grads))
