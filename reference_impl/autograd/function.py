"""Operations whose derivative the user writes. The `ctx` of such a call is its node."""

import functools
import inspect
import warnings
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from ..batches import all_examples, innermost_loop
from ..graph import Form, Gradients, Node, announce, refuse_second_pass
from ..in_place import announce_history, rebase, require_changeable
from ..lacks import Incomplete
from ..modes import modes, override
from ..operations.factories import zeros
from ..saved import SavedTensor
from ..tangents import (
    Level,
    drop_tangent,
    outside,
    root_of,
    set_tangent,
    tangent_of,
    visible_levels,
    write_tangent,
)
from ..tensors import Origin, Tensor
from .function_batches import by_generated_rule, by_written_rule


def _among(tensor: object, others: Sequence[object]) -> bool:
    return any(tensor is other for other in others)


def _as_tuple(value: object) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


class FunctionCtx(Incomplete):
    """What `forward` may tell autograd about its call."""

    to_save: tuple[Tensor | None, ...] = ()
    saved_for_forward: tuple[Tensor | None, ...] = ()
    dirty_tensors: tuple[Tensor, ...] = ()
    non_differentiable: tuple[Tensor, ...] = ()
    materialize_grads = True

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        self.to_save = tensors

    def save_for_forward(self, *tensors: Tensor | None) -> None:
        if not all(isinstance(tensor, Tensor | None) for tensor in tensors):
            raise AssertionError("save_for_forward can only save tensors")
        self.saved_for_forward = tensors

    def mark_dirty(self, *args: Tensor) -> None:
        self.dirty_tensors = args

    def mark_non_differentiable(self, *args: Tensor) -> None:
        if not all(isinstance(arg, Tensor) for arg in args):
            raise RuntimeError("only tensors can be marked as non-differentiable")
        self.non_differentiable = args

    def set_materialize_grads(self, value: bool) -> None:
        self.materialize_grads = value


class BackwardCFunction(FunctionCtx, Node):
    _forward_cls: ClassVar[type["Function"]]

    def __init__(self, args: Sequence[object]) -> None:
        edges = [arg.gradient_edge() for arg in args if isinstance(arg, Tensor) and modes.grad]
        super().__init__()
        self.next_edges = edges
        self.needs_input_grad = tuple(isinstance(a, Tensor) and a.requires_grad for a in args)
        self._takes_tensor = [isinstance(arg, Tensor) for arg in args]
        self._returned_forms: list[Form | None] = []
        self._raw_saved_tensors: tuple[SavedTensor | None, ...] = ()
        self._released = False

    @property
    def saved_tensors(self) -> Gradients:
        if self.saved_for_forward:  # emptied before `apply` returns
            return self.saved_for_forward
        if self._released:
            raise refuse_second_pass()
        return tuple(
            saved.unpack(allow_detached=True) if saved else None
            for saved in self._raw_saved_tensors
        )

    @property
    def saved_variables(self) -> Gradients:
        message = "saved_variables is deprecated; use saved_tensors"
        warnings.warn(message, DeprecationWarning, stacklevel=2)
        return self.saved_tensors

    def release_saved(self) -> None:
        self._released = True
        for saved in filter(None, self._raw_saved_tensors):
            saved.release()

    def apply(self, *grads: Tensor | None) -> Any:
        function = self._forward_cls
        if function.backward is not Function.backward and function.vjp is not Function.vjp:
            raise RuntimeError("a Function must define only one of backward and vjp, not both")
        rule = function.backward if function.vjp is Function.vjp else function.vjp
        return rule(self, *grads)

    def apply_jvp(self, *tangents: Tensor | None) -> Any:
        return self._forward_cls.jvp(self, *tangents)

    def propagate(self, grads: Gradients, needed: Sequence[bool]) -> Gradients:
        if self.materialize_grads:
            grads = tuple(
                zeros(form.shape, dtype=form.dtype) if grad is None and form else grad
                for grad, form in zip(grads, self._returned_forms, strict=True)
            )
        return self._gradients_of_tensors(_as_tuple(self.apply(*grads)))

    def _gradients_of_tensors(self, results: tuple[Any, ...]) -> Gradients:
        name, count = type(self).__name__, len(self._takes_tensor)
        if len(results) < count or any(extra is not None for extra in results[count:]):
            raise RuntimeError(
                f"{name} returned an incorrect number of gradients: {len(results)} for {count}"
            )
        pairs = list(zip(results, self._takes_tensor, strict=False))
        for result, is_tensor in pairs:
            if result is not None and not is_tensor:
                raise RuntimeError(f"{name} returned a gradient, not None, for a non-Tensor input")
            if not isinstance(result, Tensor | None):
                raise RuntimeError(
                    f"{name} returned {type(result).__name__}; expected Tensor or None"
                )
        return tuple(result for result, is_tensor in pairs if is_tensor)


class FunctionMeta(Incomplete, type): ...


class Function(metaclass=FunctionMeta):
    generate_vmap_rule = False
    _backward_cls: ClassVar[type[BackwardCFunction]]

    def __init_subclass__(cls) -> None:
        members = {"_forward_cls": cls}
        cls._backward_cls = type(f"{cls.__name__}Backward", (BackwardCFunction,), members)

    def __init__(self, *args: object, **kwargs: object) -> None:
        message = "instantiating a Function is deprecated; its methods are static"
        warnings.warn(message, DeprecationWarning, stacklevel=2)

    def __call__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError("calling a Function is the legacy style; use apply and a static forward")

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("a custom Function must implement forward")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> Any:
        raise NotImplementedError("this Function does not implement setup_context")

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        raise NotImplementedError("a custom Function must implement backward or vjp")

    vjp = backward

    @staticmethod
    def jvp(ctx: Any, *grad_inputs: Any) -> Any:
        raise NotImplementedError("a custom Function must implement jvp for forward mode")

    @staticmethod
    def vmap(info: Any, in_dims: tuple[Any, ...], *args: Any) -> Any:
        raise NotImplementedError("this Function does not implement vmap")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        separate_setup = cls.setup_context is not Function.setup_context
        if separate_setup:
            bound = inspect.signature(cls.forward).bind(*args, **kwargs)
            bound.apply_defaults()
            args, kwargs = bound.args, bound.kwargs
        elif kwargs:
            bound = inspect.signature(cls.forward).bind(None, *args, **kwargs)
            args, kwargs = bound.args[1:], bound.kwargs
        if kwargs:
            raise TypeError("apply() accepts a keyword only for a positional parameter of forward")
        if modes.transformed and not separate_setup:
            raise RuntimeError("under torch.func, a Function must define setup_context")
        if modes.loops and cls.generate_vmap_rule == (cls.vmap is not Function.vmap):
            raise RuntimeError(
                "under vmap, a Function needs a vmap method or generate_vmap_rule, and not both"
            )
        # The transforms that differentiate see only the call, and nothing inside it.
        with override(watching_since=None, transformed=bool(modes.loops)):
            return cls._apply(cls.forward, args)

    @classmethod
    def _apply(cls, forward: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        if loop := innermost_loop(args):
            if cls.vmap is not Function.vmap:
                return by_written_rule(cls.vmap, loop, args)
            return by_generated_rule(cls._apply, forward, loop, args)
        separate_setup = cls.setup_context is not Function.setup_context
        ctx = cls._backward_cls(args)
        recorded = modes.grad and any(ctx.needs_input_grad)
        given = {
            level: [tangent_of(arg, level) if isinstance(arg, Tensor) else None for arg in args]
            for level in visible_levels()
        }
        with override(grad=False, forward=False):
            if separate_setup:
                returned = forward(*args)
                cls.setup_context(ctx, args, returned)
            else:
                returned = forward(ctx, *args)
        outputs = _adopt_outputs(ctx, args, _as_tuple(returned), recorded)
        for level, tangents in given.items():
            if any(tangent is not None for tangent in tangents):
                _run_jvp(ctx, level, args, tangents, _as_tuple(returned), outputs)
        if recorded:
            _save(ctx)
            _announce(ctx)
        ctx.to_save = ctx.saved_for_forward = ctx.dirty_tensors = ctx.non_differentiable = ()
        return outputs if isinstance(returned, tuple) else outputs[0]


def _adopt_outputs(
    ctx: BackwardCFunction, args: Sequence[object], returned: tuple[Any, ...], recorded: bool
) -> tuple[Any, ...]:
    for dirty in ctx.dirty_tensors:
        if not _among(dirty, returned):
            raise RuntimeError("a tensor marked dirty must also be returned as an output")
        dirty.bump_version()
    ctx.output_count = len(returned)
    ctx._returned_forms = [each.form if isinstance(each, Tensor) else None for each in returned]
    return tuple(
        _adopt(ctx, output, number, _among(output, args), recorded)
        if isinstance(output, Tensor)
        else output
        for number, output in enumerate(returned)
    )


def _adopt(
    ctx: BackwardCFunction, output: Tensor, number: int, is_input: bool, recorded: bool
) -> Tensor:
    """Make one output the work of `ctx`, whatever `forward` did to compute it."""
    is_dirty = _among(output, ctx.dirty_tensors)
    differentiable = (
        recorded and output.dtype.is_differentiable and not _among(output, ctx.non_differentiable)
    )
    if not differentiable and output.requires_grad:
        if is_input:
            output = output.detach()
        elif not output.view_of:
            output.detach_()
    elif is_input and not is_dirty:
        # The input keeps its own history, so the output has to be another tensor.
        with override(grad=False):
            output = output.view_as(output)
    if differentiable and is_dirty:
        _adopt_dirty(ctx, output, number, is_input)
    elif differentiable:
        output.set_history(ctx, number)
    if output.view_of and not (is_input and is_dirty):
        # Replaying this view would bypass the user's backward.
        output.view_of.origin = Origin.CUSTOM_FUNCTION
    return output


def _adopt_dirty(ctx: BackwardCFunction, output: Tensor, number: int, is_input: bool) -> None:
    require_changeable(output)
    if not is_input:
        warnings.warn("only input tensors should be given to mark_dirty", stacklevel=2)
    if output.view_of and ctx.output_count > 1:
        raise RuntimeError("a Function that modifies a view in-place can return only one tensor")
    output.stored_grad = None
    rebase(output, ctx, number)


def _run_jvp(
    ctx: BackwardCFunction,
    level: Level,
    args: Sequence[Any],
    tangents: list[Tensor | None],
    returned: tuple[Any, ...],
    outputs: tuple[Any, ...],
) -> None:
    for at, arg in enumerate(args):
        absent = tangents[at] is None and isinstance(arg, Tensor) and arg.dtype.is_differentiable
        if absent and ctx.materialize_grads:
            tangents[at] = arg.zeros_like()
    given = [(a, t, t._version) for a, t in zip(args, tangents, strict=True) if t is not None]
    with outside(level), override(grad=modes.grad or modes.linearizing):
        results = _as_tuple(ctx.apply_jvp(*tangents))
    if len(results) != len(outputs):
        raise RuntimeError(f"jvp returned an invalid number of tangents: expected {len(outputs)}")
    for original, output, result in zip(returned, outputs, results, strict=True):
        if not isinstance(result, Tensor | None):
            raise RuntimeError(f"jvp returned {type(result).__name__}; expected Tensor or None")
        differentiable = isinstance(output, Tensor) and output.dtype.is_differentiable
        if result is not None and (not differentiable or _among(original, ctx.non_differentiable)):
            raise RuntimeError("jvp must return None for an output that is not differentiable")
        if not differentiable:
            continue
        if _among(output, ctx.dirty_tensors):
            if tangent_of(output, level) is None and result is not None:
                write_tangent(output, level, result)
            elif any(a is output and (result is not t or t._version == v) for a, t, v in given):
                raise RuntimeError("jvp must modify in-place the tangent of a dirty input")
        elif result is None:
            drop_tangent(output, level)
        else:
            sources = [t for a, t, _ in given if root_of(a) is root_of(output)]
            viewed, part = [root_of(t) for t in all_examples(sources)], all_examples(result)[0]
            if viewed and not (part.viewed and _among(root_of(part), viewed)):
                raise RuntimeError("forward returned a view, so jvp must return a view too")
            set_tangent(output, level, result)


def _save(ctx: BackwardCFunction) -> None:
    for value in ctx.to_save:
        if not isinstance(value, Tensor | None):
            raise TypeError(f"save_for_backward can only save tensors, not {type(value).__name__}")
    ctx._raw_saved_tensors = tuple(
        None if tensor is None else SavedTensor(tensor, ctx, is_output=tensor.grad_fn is ctx)
        for tensor in ctx.to_save
    )


def _announce(ctx: BackwardCFunction) -> None:
    if changed_views := [each for each in ctx.dirty_tensors if each.view_of]:
        announce_history(changed_views[0])
    else:
        announce(ctx)


class Error(Node):
    """Stands where the derivative of a `once_differentiable` backward would be."""

    def propagate(self, grads: Gradients, needed: Sequence[bool]) -> Gradients:
        raise RuntimeError("a function marked once_differentiable cannot be differentiated twice")


def once_differentiable(fn: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(fn)
    def backward(ctx: BackwardCFunction, *grads: Any) -> Any:
        with override(grad=False):
            returned = fn(ctx, *grads)
        if not modes.grad:
            return returned
        # The results may depend on the inputs of forward as well as on the incoming gradients.
        error = Error()
        incoming = [grad.gradient_edge() for grad in all_examples(grads)]
        error.next_edges = [*ctx.next_edges, *incoming]
        results = [r.detach() if isinstance(r, Tensor) else r for r in _as_tuple(returned)]
        error.output_count = len(all_examples(results))
        for number, result in enumerate(all_examples(results)):
            result.set_history(error, number)
        announce(error)
        return tuple(results) if isinstance(returned, tuple) else results[0]

    return backward
