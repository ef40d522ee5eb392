"""Steps as PyTorch operators, with their gradients.

Every call is one of two operators, whose first argument is the program of Step.flatten():
restride::run returns a new tensor, and restride::run_ writes the caller's.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import torch

import restride as rs
from restride import _core
from restride._tracing import gradients, shapes
from restride._tracing.steps import Step


@torch.library.custom_op("restride::run", mutates_args=())
def _run(program: str, tensors: list[torch.Tensor], integers: list[int]) -> torch.Tensor:
    with torch.no_grad():
        return Step.unflatten(program, tensors, integers).execute()


# custom_op() allows no backward to an operator that writes, so this one is defined by hand.
torch.library.define(
    "restride::run_",
    "(str program, Tensor(a!)[] written, Tensor[] tensors, SymInt[] integers) -> ()",
    tags=torch.Tag.pt2_compliant_tag,
)
torch.library.register_fake("restride::run_", lambda *_: None)
_run_ = torch.ops.restride.run_.default


@torch.library.impl("restride::run_", "default")
def _write(
    program: str, written: list[torch.Tensor], tensors: list[torch.Tensor], integers: list[int]
) -> None:
    with torch.no_grad():
        Step.unflatten(program, written + tensors, integers).execute()


@torch.library.impl("restride::run_", "Autograd")
def _write_and_record(
    program: str, written: list[torch.Tensor], tensors: list[torch.Tensor], integers: list[int]
) -> None:
    """A graph from torch.export or make_fx calls the operator itself, perhaps in training."""
    step = Step.unflatten(program, written + tensors, integers)
    if _needs_recording(step, written + tensors):
        run(step)
        return
    torch.autograd.graph.increment_version(written)
    with torch._C._AutoDispatchBelowAutograd():
        _run_(program, written, tensors, integers)


@_run.register_fake
def _describe(program: str, tensors: list[torch.Tensor], integers: list[int]) -> torch.Tensor:
    shape, dtype = Step.unflatten(program, tensors, integers).spec
    extents = [torch.library.get_ctx().new_dynamic_size() if n is None else n for n in shape]
    return tensors[0].new_empty(extents, dtype=getattr(torch, dtype))


def _forward(program: str, tensors: Sequence[torch.Tensor], integers: list[int]) -> Any:
    """With no gradient. Plain tensors skip the dispatcher, which costs more than most calls."""
    step = Step.unflatten(program, tensors, integers)
    try:
        # torch.export would take a no_grad() inside a Function to last for the rest of the graph.
        with torch.no_grad() if torch.is_grad_enabled() else contextlib.nullcontext():
            return step.execute()
    except _core._Traced:
        count = len(step.written)
    if count == 0:
        return _run(program, list(tensors), integers)
    _run_(program, list(tensors[:count]), list(tensors[count:]), integers)
    return tensors[0]


@dataclasses.dataclass(eq=False)
class _Unsaved:
    """A tensor whose values the backward does not read."""

    shape: shapes.Shape
    dtype: torch.dtype


@functools.lru_cache(maxsize=1024)
def _read_in_backward(program: str, tensors: int, integers: int) -> list[bool]:
    """For each of a program's tensors."""
    stand_ins = [object() for _ in range(tensors)]
    read = gradients.read_in_backward(Step.unflatten(program, stand_ins, [0] * integers))
    return [id(stand_in) in read for stand_in in stand_ins]


def _save(ctx: Any, program: str, tensors: Sequence[torch.Tensor], integers: list[int]) -> None:
    ctx.program, ctx.integers = program, integers
    ctx.stand_ins = [_Unsaved(tuple(tensor.shape), tensor.dtype) for tensor in tensors]
    pairs = zip(tensors, _read_in_backward(program, len(tensors), len(integers)), strict=True)
    ctx.save_for_backward(*(tensor if is_read else None for tensor, is_read in pairs))


def _backward(ctx: Any, grad: torch.Tensor, wanted: Sequence[bool]) -> list[torch.Tensor | None]:
    pairs = zip(ctx.saved_tensors, ctx.stand_ins, strict=True)
    # The views are distinct objects even where two saved tensors are one.
    arrays = [stand_in if saved is None else saved.view_as(saved) for saved, stand_in in pairs]
    sources = {id(array) for array, is_wanted in zip(arrays, wanted, strict=True) if is_wanted}
    found = gradients.backward(Step.unflatten(ctx.program, arrays, ctx.integers), grad, sources)
    return [found.get(id(array)) for array in arrays]


_run.register_autograd(
    lambda ctx, grad: (
        None,
        _backward(ctx, grad, ctx.needs_input_grad[1]),
        None if ctx.integers else [],
    ),
    setup_context=lambda ctx, inputs, output: _save(ctx, *inputs),
)


class Restride(torch.autograd.Function):
    """Records any step, in place too, which an operator's own backward cannot.

    `before` has the tensors as the backward reads them: a copy of each that the call overwrites.
    """

    @staticmethod
    def forward(ctx: Any, call: tuple[str, list[int], Any], *tensors: torch.Tensor) -> Any:
        program, integers, before = call
        result = _forward(program, tensors, integers)
        _save(ctx, program, before, integers)
        if result is tensors[0]:
            ctx.mark_dirty(result)
        return result

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> Any:
        return None, *_backward(ctx, grad, ctx.needs_input_grad[1:])


def _as_tensor(array: Any) -> torch.Tensor:
    if isinstance(array, torch.Tensor):
        return array
    # It may be read-only or run backwards, and a tensor can do neither.
    return torch.from_dlpack(rs.to_device(array, rs.lazy(array).device))


def _refuse_unrecordable(step: Step) -> None:
    if not step.written:
        return
    target = step.written[0]
    if not step.in_place:
        raise ValueError(f"{step.op}: out= records no gradient, and a tensor requires grad")
    base = target if target._base is None else target._base
    if any(tensor.is_leaf and tensor.requires_grad for tensor in (target, base)):
        raise ValueError(
            f"{step.op}: a leaf that requires grad, or a view of one, cannot be written in place; "
            "clone it, or write it under torch.no_grad()"
        )


def run(step: Step) -> Any:
    """The result of a step on tensors."""
    program, arrays, integers = step.flatten()
    if not all(isinstance(array, torch.Tensor) for array in step.written):
        raise ValueError(f"{step.op}: the output must be a tensor, as an input is being traced")
    tensors = [_as_tensor(array) for array in arrays]
    if not _needs_recording(step, tensors):
        return _forward(program, tensors, integers)
    _refuse_unrecordable(step)
    before = tensors
    if step.in_place:
        pairs = zip(tensors, _read_in_backward(program, len(tensors), len(integers)), strict=True)
        before = [
            x.clone() if read and torch._C._is_alias_of(x, tensors[0]) else x for x, read in pairs
        ]
    return Restride.apply((program, integers, before), *tensors)


def _needs_recording(step: Step, tensors: Sequence[torch.Tensor]) -> bool:
    sources = {id(x) for x in tensors if x.requires_grad}
    if not (sources and torch.is_grad_enabled()):
        return False
    if any(id(target) in sources for target in step.written):
        return True
    try:
        return id(step) in gradients.flowing(step, sources)
    except (IndexError, StopIteration):
        return True  # The arguments are wrong, and the native function will say how.
