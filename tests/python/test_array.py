"""rs.Array, and arrays of libraries that we do not know."""

import ctypes
import gc

import numpy as np
import pytest
import torch

import restride as rs
from support import DTYPES, assert_same, random_bits

DEVICE_KINDS = ["cpu", "cuda"]

INDICES = [
    1,
    -1,
    np.s_[::-1],
    np.s_[1:, None, ::2],
    np.s_[..., 3],
    np.s_[9:],
    np.s_[0, ..., -9:2],
    (),
]


class Foreign:
    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


class Legacy(Foreign):
    def __init__(self, array):
        super().__init__(array)
        self.__dlpack__ = lambda stream=None: array.__dlpack__(stream=stream)


@pytest.mark.parametrize("dtype", DTYPES)
def test_there_and_back(device, dtype):
    x = random_bits((3, 5), dtype).T
    array = rs.to_device(x, device)
    assert (array.shape, array.dtype, array.device) == ((5, 3), dtype, device)
    assert_same(array, x)
    assert torch.from_dlpack(array).dtype == getattr(torch, dtype)


@pytest.mark.parametrize("index", INDICES)
def test_slices_are_views(device, index):
    x = np.arange(24).reshape(2, 3, 4)
    array = rs.to_device(x, device)
    assert_same(array[index], x[index])
    rs.fill_(array[index], -1)
    x[index] = -1
    assert_same(array.transpose((2, 0, 1)), x.transpose(2, 0, 1))


@pytest.mark.parametrize(
    ("error", "index"),
    [
        (IndexError, 2),
        (IndexError, (0, 0)),
        (IndexError, (..., ...)),
        (TypeError, [0]),
        (TypeError, True),
    ],
)
def test_bad_indices(error, index):
    with pytest.raises(error):
        rs.to_device(np.ones(2), "cpu")[index]


def test_an_array_is_not_taken_for_true():
    with pytest.raises(TypeError, match="no truth value"):
        bool(rs.equal(rs.to_device(np.zeros(()), "cpu"), 1))


def test_an_export_shares_the_memory_and_keeps_it(device):
    array = rs.to_device(np.arange(4), device)
    tensor = torch.from_dlpack(array)
    rs.fill_(array[:2], 9)
    del array
    gc.collect()
    assert tensor.tolist() == [9, 9, 2, 3]


def test_an_empty_array_is_exported_with_no_pointer(device):
    empty = rs.to_device(np.ones((3, 2)), device)[3:]
    capsule = empty.__dlpack__()
    content = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_void_p), ctypes.py_object, ctypes.c_char_p)
    assert content(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")[0] is None
    xp = np if device == "cpu" else pytest.importorskip("cupy")
    assert xp.from_dlpack(empty).shape == torch.from_dlpack(empty).shape == (0, 2)


def test_a_reversed_array_is_exported_as_a_copy(device):
    backwards = rs.to_device(np.arange(3), device)[::-1]
    assert torch.from_dlpack(backwards).tolist() == [2, 1, 0]
    with pytest.raises(BufferError):
        backwards.__dlpack__(copy=False)


def test_an_unknown_library_gives_an_array(device):
    tensor = torch.arange(3, device=device)
    result = rs.flip(Foreign(tensor), 0)
    assert isinstance(result, rs.Array)
    rs.copy_(Foreign(tensor), result)
    assert tensor.tolist() == [2, 1, 0]


def test_a_legacy_capsule_is_only_read():
    x = np.arange(3)
    assert_same(rs.contiguous(Legacy(x)), x)
    with pytest.raises(ValueError, match="read-only"):
        rs.fill_(Legacy(x), 0)
