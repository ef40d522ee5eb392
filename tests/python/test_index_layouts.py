"""Index operations between arrays that lie differently, at sizes where that changes the method."""

import itertools

import numpy as np
import pytest

import restride as rs
from support import INTEGERS, assert_same, random_bits

LAYOUTS = {
    "row-major": lambda x: x.copy(),
    "column-major": lambda x: x.copy("F"),
    "channels last": lambda x: np.moveaxis(np.moveaxis(x, 1, -1).copy(), -1, 1),
    "mirrored": lambda x: x[..., ::-1].copy()[..., ::-1],
    "cropped": lambda x: np.concatenate([x, x[..., :1]], -1)[..., :-1],
}
SHAPES = [(1100, 2, 3, 3), (30, 3, 17, 15), (5, 33, 9, 14)]


def cases(shape):
    """Each axis with indices that repeat, and each pair of layouts."""
    rng = np.random.default_rng(0)
    for axis, pair in itertools.product(range(4), itertools.product(LAYOUTS.values(), repeat=2)):
        yield axis, rng.integers(0, shape[axis], shape[axis]), *pair


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "complex128"])
@pytest.mark.parametrize("shape", SHAPES)
def test_index_select(shape, dtype):
    x = random_bits(shape, dtype)
    for axis, index, lay_table, lay_out in cases(shape):
        out = lay_out(np.zeros_like(x))
        rs.index_select(lay_table(x), axis, index.astype("int16")[::-1], out=out)
        assert_same(out, x.take(index[::-1], axis))


@pytest.mark.parametrize("shape", SHAPES)
def test_index_select_with_a_stray_index(shape):
    x = random_bits(shape, "uint8")
    for axis, index, lay_table, lay_out in cases(shape):
        table, out = lay_table(x), lay_out(np.zeros_like(x))
        index[-1] = -1
        with pytest.raises(IndexError):
            rs.index_select(table, axis, index, out=out)
        expected = x.take(index, axis)
        assert_same(rs.index_select(table, axis, index, out=out, bounds="wrap"), expected)
        np.moveaxis(expected, axis, 0)[-1] = 7
        assert_same(rs.index_select(table, axis, index, out=out, bounds="skip", fill=7), expected)


@pytest.mark.parametrize("dtype", ["uint8", "int32"])
@pytest.mark.parametrize("shape", SHAPES)
def test_scatters(shape, dtype):
    x, start = random_bits(shape, dtype), random_bits(shape, dtype, seed=1)
    for axis, index, lay_source, lay_dst in cases(shape):
        source, dst, expected = lay_source(x), lay_dst(start), start.copy()
        np.add.at(np.moveaxis(expected, axis, 0), index, np.moveaxis(x, axis, 0))
        assert_same(rs.index_reduce_(dst, axis, index, source, "sum"), expected)
        np.moveaxis(expected, axis, 0)[index] = np.moveaxis(x, axis, 0)
        assert_same(rs.index_copy_(dst, axis, index, source), expected)
        index[-1] = shape[axis]
        with pytest.raises(IndexError):
            rs.index_reduce_(dst, axis, index, source, "sum")
        assert_same(dst, expected)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "uint32"])
def test_a_few_channels_of_each_pixel(dtype):
    rng = np.random.default_rng(0)
    for channels, picks, gap in itertools.product(
        [2, 3, 4, 16, 17, 33, 64], [2, 3, 17, 64], [0, 5]
    ):
        x = random_bits((301, channels + gap), dtype)[:, gap:]
        index = rng.integers(0, channels, picks)
        memory = np.zeros((302, picks), dtype)
        assert_same(rs.index_select(x, 1, index, out=memory[:-1]), x.take(index, 1))
        assert not memory[-1].any()


@pytest.mark.parametrize("dtype", INTEGERS)
def test_slices_by_a_narrow_index_whose_neighbours_look_in_range(dtype):
    table = random_bits((300, 400), "uint8")[:, ::-1]
    index = np.array([0, 1, *[0] * 10], dtype)[:3]
    assert_same(rs.index_select(table, 0, index), table[index])
