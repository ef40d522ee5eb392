"""Gradients are right, or the call is refused."""

import enum

import numpy as np
import pytest
import torch

import restride as rs
from calls import NEW, ON_TENSORS, operands

DEVICE_KINDS = ["cpu", "cuda"]


def leaves(device, dtype=torch.float64):
    x, y, m, i = operands(lambda array: torch.tensor(array, device=device))
    if dtype.is_complex:
        x, y = torch.complex(x, y.T), torch.complex(y, x.T)
    return x.requires_grad_(), y.requires_grad_(), m, i


@pytest.mark.parametrize("name", ON_TENSORS)
def test_gradcheck(device, name):
    options = {"fast_mode": device != "cpu", "nondet_tol": 1e-12}
    assert torch.autograd.gradcheck(ON_TENSORS[name], leaves(device), **options)


@pytest.mark.parametrize("name", [name for name in ON_TENSORS if "prod" not in name])
def test_second_derivatives(name):
    assert torch.autograd.gradgradcheck(ON_TENSORS[name], leaves("cpu"), fast_mode=True)


@pytest.mark.parametrize(
    "call",
    [
        NEW["arithmetic"],
        ON_TENSORS["prod by_slice=True include_self=True"],
        ON_TENSORS["mean by_slice=False include_self=False"],
        lambda x, y, m, i: rs.evaluate(abs(rs.lazy(x.conj())) * rs.lazy(y).conj() * 2j),
        lambda x, y, m, i: rs.contiguous(x.real, "complex128"),
    ],
)
def test_complex_gradients(call):
    assert torch.autograd.gradcheck(call, leaves("cpu", torch.complex128))


def test_a_product_with_zeros():
    src = torch.tensor([0.0, 2, 3, 0, 0, 5], requires_grad=True)
    rs.scatter_reduce_(torch.ones(2), 0, torch.arange(6) // 3, src, "prod").sum().backward()
    assert src.grad.tolist() == [6, 0, 0, 0, 0, 0]


def test_ties_share_a_gradient():
    src, arg = torch.tensor([2.0, 2, 1], requires_grad=True), torch.zeros(1, dtype=torch.int64)
    rs.index_reduce_(torch.zeros(1), 0, torch.zeros(3, dtype=int), src, "max", arg=arg).backward()
    assert (src.grad.tolist(), arg.tolist()) == ([0.5, 0.5, 0], [0])


def test_casts_and_other_libraries_arrays():
    x = torch.ones(3, dtype=torch.bfloat16, requires_grad=True)
    rs.evaluate(rs.lazy(x) * np.arange(3.0)[::-1], "float32").sum().backward()
    assert (x.grad.dtype, x.grad.tolist()) == (torch.bfloat16, [2, 1, 0])


class Offset(enum.IntEnum):
    ONE = 1


class Word(str, enum.Enum):
    SUM = "sum"


@pytest.mark.parametrize(
    "call",
    [
        lambda x: rs.flip(x, (axis for axis in [0])),
        lambda x: rs.permute(x, axes=reversed(range(2))),
        lambda x: rs.triu(x, torch.tensor(1), Offset.ONE),
        lambda x: rs.band(x, np.array(0), Offset.ONE),
        lambda x: rs.index_reduce_(
            x * 1, np.array(0), torch.tensor([1, 1]), x, Word.SUM, include_self=torch.tensor(False)
        ),
    ],
)
def test_arguments_as_users_spell_them(call):
    x = torch.arange(6.0, dtype=torch.float64).reshape(2, 3)
    assert torch.equal(call(x), call(x.clone().requires_grad_()))
    assert torch.autograd.gradcheck(call, x.requires_grad_())


def test_a_recorded_expression_reads_its_arrays_when_it_is_evaluated():
    x, weight = torch.ones(2), torch.ones(2, requires_grad=True)
    expr = (rs.lazy(x) + 1) * weight
    assert (expr.shape, expr.dtype, expr.device) == ((2,), "float32", "cpu")
    x.fill_(4)
    rs.evaluate(expr).sum().backward()
    assert weight.grad.tolist() == [5, 5]


def test_only_what_the_backward_reads_is_saved():
    x = torch.ones(2, 2, requires_grad=True)
    y, z = x * 1, x * 1
    moved, squared = rs.triu(y), rs.evaluate(rs.lazy(z) * z)
    y.add_(1), z.add_(1)
    moved.sum().backward()
    with pytest.raises(RuntimeError, match="inplace"):
        squared.sum().backward()


def test_overwriting_a_saved_result_is_an_error():
    y = torch.ones(3, requires_grad=True).exp()
    rs.fill_(y[:1], 0)
    with pytest.raises(RuntimeError, match="inplace"):
        y.sum().backward()


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda x, out: rs.triu(x, out=out)),
        (ValueError, lambda x, out: rs.triu(out, out=x)),
        (ValueError, lambda x, out: rs.evaluate(rs.lazy(x) + 1, out=out)),
        (ValueError, lambda x, out: rs.copy_(out.numpy(), x)),
        (ValueError, lambda x, out: rs.fill_(x, 0)),
        (ValueError, lambda x, out: rs.fill_(x[0], 0)),
        (ValueError, lambda x, out: rs.to_device(x, "cpu")),
        (TypeError, lambda x, out: rs.fill_(out, x[0, 0])),
        (IndexError, lambda x, out: rs.permute(x, (0, 2))),
        (ValueError, lambda x, out: rs.diag(x[None])),
    ],
)
def test_what_cannot_be_recorded_is_refused(error, call):
    x, out = torch.ones(2, 2, requires_grad=True), torch.zeros(2, 2)
    with pytest.raises(error):
        call(x, out)
    assert x.all()
    assert not out.any()


def test_a_gradient_that_arrives_after_the_expression_is_refused():
    x = torch.ones(2)
    expr = rs.lazy(x) * 2
    x.mul_(torch.ones(2, requires_grad=True))
    with pytest.raises(ValueError, match="requires grad"):
        rs.evaluate(expr)


def test_forward_mode_is_refused():
    with torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual(torch.ones(2), torch.ones(2))
        with pytest.raises(ValueError, match="tangent"):
            rs.contiguous(dual)
