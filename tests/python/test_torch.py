"""PyTorch tensors: the same bits as PyTorch, and none of DLPack's traps."""

import itertools

import numpy as np
import pytest
import torch

import restride as rs
from support import DTYPES, assert_same, random_bits

DEVICE_KINDS = ["cpu", "cuda"]

# PyTorch's own kernels lack the others.
COMMON = [d for d in DTYPES if "float8" not in d and d not in ("uint16", "uint32", "uint64")]


def tensor(shape, dtype, device, seed=0):
    """Any bits but NaN, which PyTorch does not always keep."""
    x = torch.from_dlpack(rs.to_device(random_bits(shape, dtype, seed), device))
    return torch.where(x == x, x, torch.ones_like(x))


def assert_equal(actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert actual.device == expected.device
    assert actual.is_contiguous()
    as_bytes = [
        x.flatten().clone(memory_format=torch.contiguous_format).view(torch.uint8)
        for x in (actual, expected)
    ]
    assert torch.equal(*as_bytes)


@pytest.mark.parametrize("dtype", COMMON)
def test_diagonals_and_triangles_equal_pytorchs(device, dtype):
    cube = tensor((3, 9, 5), dtype, device).transpose(1, 2)
    for k in (-6, -1, 0, 2, 11):
        for name, x in [
            ("diag", cube[0]),
            ("diag", cube[0, 0]),
            ("diagflat", cube[:, :2, 0]),
            ("triu", cube),
            ("tril", cube),
        ]:
            assert_equal(getattr(rs, name)(x, k), getattr(torch, name)(x, k))
        for axes in [(-2, -1), (2, 0)]:
            assert_equal(rs.diag_embed(cube[0], k, *axes), torch.diag_embed(cube[0], k, *axes))
            assert_equal(rs.diagonal(cube, k, *axes), torch.diagonal(cube, k, *axes))
            values = tensor(torch.diagonal(cube, k, *axes).shape, dtype, device, seed=1)
            expected = torch.diagonal_scatter(cube, values, k, *axes)
            assert_equal(rs.diagonal_scatter(cube, values, k, *axes), expected)


@pytest.mark.parametrize("op", ["sum", "prod", "mean", "min", "max"])
def test_reductions_equal_pytorchs(device, op):
    torch.manual_seed(0)
    src = torch.randint(1, 4, (9, 5), device=device, dtype=torch.float64)
    for axis, include_self in itertools.product((0, 1), (False, True)):
        index = torch.randint(4, (8, 4), device=device)
        table = torch.full((8, 6), 2.0, device=device, dtype=torch.float64)
        theirs = f"a{op}" if op in ("min", "max") else op
        expected = table.scatter_reduce(axis, index, src, theirs, include_self=include_self)
        assert_equal(
            rs.scatter_reduce_(table, axis, index, src, op, include_self=include_self), expected
        )


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_result_is_an_ordinary_tensor(device, dtype):
    y = rs.eye(2, 3, like=torch.ones(1, device=device), dtype=getattr(torch, dtype))
    assert (type(y), str(y.device)) == (torch.Tensor, device)
    assert_same(y, np.eye(2, 3).astype(dtype))
    assert y.resize_(100).shape == (100,)


def test_empty_tensors(device):
    assert_equal(rs.tril(torch.ones(2, 0, 3, device=device)), torch.ones(2, 0, 3, device=device))


def test_the_first_array_chooses_the_library():
    assert isinstance(rs.less(torch.ones(2), np.ones(2)), torch.Tensor)
    assert isinstance(rs.less(np.ones(2), torch.ones(2)), np.ndarray)
    assert isinstance(rs.evaluate(torch.ones(2) + rs.lazy(np.ones(2))), torch.Tensor)


def test_conjugate_and_negative_views(device):
    z = torch.tensor([1 + 2j, 3 + 4j], device=device)
    assert rs.contiguous(z.conj()).tolist() == [1 - 2j, 3 - 4j]
    assert rs.contiguous(z.conj().imag).tolist() == [-2, -4]
    later = rs.lazy(z.conj()) + z.conj().imag
    rs.copy_(z.conj().imag, torch.tensor([5.0, 6.0], device=device))
    assert z.tolist() == [1 - 5j, 3 - 6j]
    assert rs.evaluate(later).tolist() == [6 + 5j, 9 + 6j]
    rs.fill_(z.conj(), 1j)
    assert z.tolist() == [-1j, -1j]


def test_a_write_bumps_the_version(device):
    y = torch.ones(3, device=device, requires_grad=True).exp()
    rs.fill_(y.detach(), 0)
    with pytest.raises(RuntimeError, match="inplace"):
        y.sum().backward()


def test_parameters_without_gradients():
    weight = torch.nn.Parameter(torch.ones(2, 2))
    with torch.no_grad():
        assert rs.fill_lower_(weight, 0) is weight
        assert not rs.triu(weight).requires_grad
    with torch.inference_mode():
        assert rs.fill_(rs.contiguous(weight), 2).is_inference()
    assert weight.tolist() == [[0, 1], [0, 0]]


def test_a_tensor_that_moved_under_an_expression():
    x = torch.ones(2)
    expr = rs.lazy(x) + 1
    x.resize_(10**6)
    with pytest.raises(ValueError, match="resized"):
        rs.evaluate(expr)


@pytest.mark.parametrize(
    ("length", "storage_bytes"), [(1000, 0), (501, 2000), (1000, 3996), (10**5, 8)]
)
def test_a_storage_that_shrank_under_a_view(device, length, storage_bytes):
    view = torch.zeros(length, device=device)[500:]
    view.untyped_storage().resize_(storage_bytes)
    with pytest.raises(ValueError, match=r"storage|memory"):
        rs.contiguous(view)


def test_axes_and_flags_as_other_libraries_spell_them():
    x = torch.arange(2)
    assert rs.flip(x, torch.tensor(0)).tolist() == rs.flip(x, np.array([0])).tolist() == [1, 0]
    assert rs.scatter_(x, 0, torch.tensor([0]), 5, unique=np.True_).tolist() == [5, 1]


@pytest.mark.parametrize("make", [torch.Tensor.to_sparse, lambda x: x.to("meta")])
def test_tensors_with_no_plain_memory(make):
    with pytest.raises(ValueError, match=r"^contiguous: "):
        rs.contiguous(make(torch.ones(2)))


def test_a_tensor_too_large_to_allocate(device):
    with pytest.raises(MemoryError):
        rs.diag(torch.ones(2, device=device), 2**26)


def test_pytorchs_deterministic_mode(device):
    torch.manual_seed(0)
    src, index = torch.randn(300000, device=device), torch.randint(7, (300000,), device=device)
    expected = rs.index_reduce_(src.new_zeros(7), 0, index, src, "sum", deterministic=True)
    torch.use_deterministic_algorithms(True)
    try:
        assert_equal(rs.index_reduce_(src.new_zeros(7), 0, index, src, "sum"), expected)
    finally:
        torch.use_deterministic_algorithms(False)
