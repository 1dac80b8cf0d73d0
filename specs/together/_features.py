"""The features that should change nothing. Each also notes whether it really took part.

A behaviour's computations go through `compute`, and its backward passes through `differentiate`.
Features nest: each hands the work on to the one inside it, and the innermost does it.
"""

from __future__ import annotations

import contextlib
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable, ContextManager, NamedTuple

from conformance import Torch, expect

Region = Callable[..., Any]


class Pass(NamedTuple):
    """A call of `Tensor.backward`, `autograd.backward` or `autograd.grad`."""

    call: Callable[..., Any]
    arguments: tuple[Any, ...]
    options: dict[str, Any]
    roots: list[Any]

    def given(self, **options: Any) -> Pass:
        return self._replace(options={**self.options, **options})

    def nodes(self) -> list[Any]:
        found = list(dict.fromkeys(root.grad_fn for root in self.roots))
        seen = {None, *found}
        for node in found:
            for following, _ in node.next_functions:
                if following not in seen:
                    seen.add(following)
                    found.append(following)
        return found

    def leaves(self) -> list[Any]:
        leaves = [node.variable for node in self.nodes() if hasattr(node, "variable")]
        return [leaf for leaf in leaves if leaf.requires_grad]


class Feature:
    """By itself, it runs a behaviour as it was written."""

    def __init__(self, torch: Torch, inner: Feature | None = None) -> None:
        self.torch, self.inner = torch, inner
        self.took_part = False

    def compute(self, region: Region, *values: Any) -> Any:
        tracked = [
            place
            for place, value in enumerate(values)
            if isinstance(value, self.torch.Tensor) and value.requires_grad
        ]
        if not (tracked and self.torch.is_grad_enabled()):
            return region(*values)

        def of_tracked(*tensors: Any) -> Any:
            given = dict(zip(tracked, tensors))
            return region(*[given.get(place, value) for place, value in enumerate(values)])

        return self.forward(of_tracked, *[values[place] for place in tracked])

    def differentiate(self, call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        given = [call.__self__, *arguments] if hasattr(call, "__self__") else list(arguments)
        roots = parts_of(given[0]) if given else []
        has_graph = all(getattr(root, "grad_fn", None) is not None for root in roots)
        has_unnamed_options = len(given) > 2
        if not (roots and has_graph) or has_unnamed_options:
            return call(*arguments, **options)
        return self.backward(Pass(call, arguments, options, roots))

    def run(self, behaviour: Callable[[], None]) -> None:
        with self.surrounding():
            self.inner.run(behaviour) if self.inner else behaviour()

    def surrounding(self) -> ContextManager[Any]:
        return contextlib.nullcontext()

    def forward(self, region: Region, *tensors: Any) -> Any:
        return self.inner.forward(region, *tensors) if self.inner else region(*tensors)

    def backward(self, work: Pass) -> Any:
        if self.inner:
            return self.inner.backward(work)
        return work.call(*work.arguments, **work.options)

    def note(self, *_: Any) -> None:
        self.took_part = True


def parts_of(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (tuple, list)) else [value]


def each_part(change: Callable[[Any], Any], value: Any) -> Any:
    return tuple(map(change, value)) if isinstance(value, tuple) else change(value)


class SavedHooks(Feature):
    def surrounding(self) -> Any:
        def unpack(box: list[Any]) -> Any:
            self.note()
            return box[0]

        hooks = self.torch.autograd.graph.saved_tensors_hooks
        return hooks(lambda tensor: [tensor.detach()], unpack)


class SaveOnCpu(Feature):
    def surrounding(self) -> Any:
        hooks = self.torch.autograd.graph.save_on_cpu()
        unpack = hooks.unpack_hook

        def noted(packed: Any) -> Any:
            self.note()
            return unpack(packed)

        hooks.unpack_hook = noted
        return hooks


class Checkpoint(Feature):
    is_reentrant = False

    def forward(self, region: Region, *tensors: Any) -> Any:
        calls: list[None] = []

        def counted(*tensors: Any) -> Any:
            self.took_part |= bool(calls)  # Only a recomputation counts.
            calls.append(None)
            return Feature.forward(self, region, *tensors)

        checkpoint = self.torch.utils.checkpoint.checkpoint
        return checkpoint(counted, *tensors, use_reentrant=self.is_reentrant)


class ReentrantCheckpoint(Checkpoint):
    is_reentrant = True


class Anomaly(Feature):
    def surrounding(self) -> Any:
        return self.torch.autograd.detect_anomaly()

    def differentiate(self, call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """The mode also acts on a pass that `backward` is not given."""
        self.took_part |= self.torch.is_anomaly_enabled()
        return super().differentiate(call, *arguments, **options)

    def backward(self, work: Pass) -> Any:
        self.took_part |= self.torch.is_anomaly_enabled()
        return super().backward(work)


class TensorHooks(Feature):
    """On each result, and for the time of a pass on each leaf."""

    def forward(self, region: Region, *tensors: Any) -> Any:
        result = super().forward(region, *tensors)
        for part in parts_of(result):
            if getattr(part, "requires_grad", False):
                part.register_hook(self.hand_on)
        return result

    def backward(self, work: Pass) -> Any:
        with contextlib.ExitStack() as handles:
            for leaf in work.leaves():
                handles.callback(leaf.register_hook(self.hand_on).remove)
                handles.callback(leaf.register_post_accumulate_grad_hook(self.note).remove)
            return super().backward(work)

    def hand_on(self, gradient: Any) -> Any:
        self.note()
        return gradient


class NodeHooks(Feature):
    def backward(self, work: Pass) -> Any:
        def hand_on(gradients: Any, *_: Any) -> Any:
            self.note()
            return gradients

        with contextlib.ExitStack() as handles:
            for node in work.nodes():
                handles.callback(node.register_prehook(hand_on).remove)
                handles.callback(node.register_hook(hand_on).remove)
            return super().backward(work)


class RetainGraph(Feature):
    """The proof is that the last pass can be run again."""

    last: Pass | None = None

    def backward(self, work: Pass) -> Any:
        if "retain_graph" in work.options or "create_graph" in work.options:
            self.last = None
            return super().backward(work)
        self.last = work.given(retain_graph=True)
        return super().backward(self.last)

    def run(self, behaviour: Callable[[], None]) -> None:
        def and_the_last_pass_again() -> None:
            behaviour()
            if self.last is None:
                return
            try:
                Feature.backward(self, self.last)
                self.note()
            except Exception as error:  # The behaviour may have spoilt the graph in another way.
                self.took_part |= "second time" not in str(error)
                expect("second time" in str(error), False, label="the retained graph was freed")

        super().run(and_the_last_pass_again)


class CreateGraph(Feature):
    def backward(self, work: Pass) -> Any:
        def look(gradients: Any) -> None:
            self.took_part |= self.torch.is_grad_enabled()

        if "create_graph" in work.options:
            return super().backward(work)
        with work.roots[0].grad_fn.register_prehook(look):
            return super().backward(work.given(create_graph=True))


class NamedInputs(Feature):
    def backward(self, work: Pass) -> Any:
        leaves = work.leaves()
        if work.call is self.torch.autograd.grad or "inputs" in work.options or not leaves:
            return super().backward(work)
        self.note()
        return super().backward(work.given(inputs=leaves))


class PassThroughFunction(Feature):
    """Its output shares its input's memory and version, as if it were not there."""

    def forward(self, region: Region, *tensors: Any) -> Any:
        note = self.note

        class PassThrough(self.torch.autograd.Function):
            generate_vmap_rule = True

            @staticmethod
            def forward(x: Any) -> Any:
                return x.detach()

            @staticmethod
            def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
                ctx.set_materialize_grads(False)

            @staticmethod
            def backward(ctx: Any, gradient: Any) -> Any:
                note()
                return gradient

            @staticmethod
            def jvp(ctx: Any, tangent: Any) -> Any:
                return tangent.clone()

        def through(part: Any) -> Any:
            return PassThrough.apply(part) if isinstance(part, self.torch.Tensor) else part

        return each_part(through, super().forward(region, *tensors))


class FunctionMode(Feature):
    def surrounding(self) -> Any:
        note = self.note

        class Mode(self.torch.overrides.TorchFunctionMode):
            def __torch_function__(
                self, call: Any, _: Any, args: Any = (), kwargs: Any = None
            ) -> Any:
                note()
                return call(*args, **(kwargs or {}))

        return Mode()


class DispatchMode(Feature):
    def surrounding(self) -> Any:
        note = self.note

        class Mode(self.torch.utils._python_dispatch.TorchDispatchMode):
            def __torch_dispatch__(
                self, call: Any, _: Any, args: Any = (), kwargs: Any = None
            ) -> Any:
                note()
                return call(*args, **(kwargs or {}))

        return Mode()


def in_another_thread(work: Callable[[], Any]) -> Any:
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


class ForwardThread(Feature):
    def forward(self, region: Region, *tensors: Any) -> Any:
        self.note()
        return in_another_thread(lambda: Feature.forward(self, region, *tensors))


class BackwardThread(Feature):
    def backward(self, work: Pass) -> Any:
        self.note()
        return in_another_thread(lambda: Feature.backward(self, work))


class BatchOfOne(Feature):
    def forward(self, region: Region, *tensors: Any) -> Any:
        def of_samples(*samples: Any) -> Any:
            self.took_part |= samples[0].shape == tensors[0].shape
            return Feature.forward(self, region, *samples)

        batches = [tensor.unsqueeze(0) for tensor in tensors]
        results = self.torch.func.vmap(of_samples, randomness="different")(*batches)
        return each_part(lambda batch: batch.squeeze(0), results)


class SecondCall(Feature):
    def forward(self, region: Region, *tensors: Any) -> Any:
        super().forward(region, *tensors)
        self.note()
        return super().forward(region, *tensors)


class SecondPass(Feature):
    """A first pass, whose gradients are thrown away, goes through the whole graph."""

    def backward(self, work: Pass) -> Any:
        leaves, torch = work.leaves(), self.torch
        kept = [leaf.grad for leaf in leaves]
        ones = [torch.ones_like(root) for root in work.roots]
        first = Pass(torch.autograd.backward, (work.roots, ones), {}, work.roots)
        for leaf in leaves:
            leaf.grad = None
        # An error that the graph has in store must also come the second time.
        with contextlib.suppress(RuntimeError):
            super().backward(first.given(retain_graph=True))
            self.note()
        for leaf, gradient in zip(leaves, kept):
            leaf.grad = gradient
        return super().backward(work)


class Twice(Feature):
    def run(self, behaviour: Callable[[], None]) -> None:
        super().run(behaviour)
        super().run(behaviour)
        self.note()
