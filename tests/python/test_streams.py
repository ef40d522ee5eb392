"""Work on a GPU is queued on the caller's stream, and captures into graphs."""

import concurrent.futures

import numpy as np
import pytest
import torch

import restride as rs
from calls import ON_TENSORS, operands
from support import assert_same, random_bits, run_python

SLOW_CYCLES = 200_000_000


def slowly_filled(gpu):
    x = torch.zeros(512, 512, device=gpu)
    rs.triu(x), rs.permute(x, (1, 0))  # Compiling would outlast the delay.
    torch.cuda._sleep(SLOW_CYCLES)
    return x.fill_(3)


def test_a_side_stream_is_followed_with_no_wait(gpu):
    with torch.cuda.stream(torch.cuda.Stream()):
        y = rs.permute(slowly_filled(gpu), (1, 0))
        assert not torch.cuda.current_stream().query()
        assert (y == 3).all()


def test_an_input_dropped_after_the_launch(gpu):
    with torch.cuda.stream(torch.cuda.Stream()):
        y = rs.permute(slowly_filled(gpu), (1, 0))
        torch.full((512, 512), 9.0, device=gpu)
        assert (y == 3).all()


def test_arrays_on_different_streams_are_ordered(gpu):
    array = rs.to_device(np.zeros((512, 512), "float32"), gpu)
    with torch.cuda.stream(torch.cuda.Stream()):
        rs.copy_(array, slowly_filled(gpu))
        moved = rs.to_device(slowly_filled(gpu), gpu)
    assert_same(array, np.full((512, 512), 3, "float32"))
    assert_same(moved, np.full((512, 512), 3, "float32"))


def test_the_very_first_call_inside_a_capture(gpu):
    program = """
        import torch, restride as rs
        x, graph = torch.zeros(70, 90, device="cuda"), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y = rs.tril(rs.permute(x, (1, 0), "float16"))
            rs.copy_(y[:70], y[:70].T)
        x.normal_()
        graph.replay()
        print(torch.equal(y[:70], x.T.half().tril()[:70].T))
    """
    assert run_python(program) == "True\n"


def test_index_operations_inside_a_capture(gpu):
    x, y, m, i = operands(lambda array: torch.tensor(array, device=gpu))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        table = rs.index_reduce_(x.clone(), 0, i[0], y, "mean", bounds="skip")
        with pytest.raises(ValueError, match=r"skip.*wrap"):
            ON_TENSORS["gather"](x, y, m, i)
    y.normal_()
    graph.replay()
    torch.testing.assert_close(table, rs.index_reduce_(x, 0, i[0], y, "mean"))


def test_work_beside_a_capture_does_not_end_it(gpu):
    x, y, _, i = operands(lambda array: torch.tensor(array, device=gpu))
    expected = rs.index_reduce_(x.clone(), 0, i[0], y, "mean")
    arrays, side = [rs.to_device(x, gpu)], torch.cuda.Stream()

    def allocate_and_wait():
        with torch.cuda.stream(side):
            rs.index_reduce_(x, 0, i[0], y, "mean")

    graph = torch.cuda.CUDAGraph()
    with concurrent.futures.ThreadPoolExecutor() as pool, torch.cuda.graph(graph):
        upper = rs.triu(y)
        pool.submit(allocate_and_wait).result()
        arrays.clear()
        with pytest.raises(ValueError, match="graph capture"):
            rs.to_device(y, "cpu")
    graph.replay()
    torch.cuda.synchronize()
    torch.testing.assert_close((upper, x), (y.triu(), expected))


def test_scratch_is_taken_from_what_pytorch_has_cached(gpu):
    # Larger than what our own pool keeps.
    x = torch.ones(torch.cuda.mem_get_info()[1] // 16, dtype=torch.uint8, device=gpu)
    x[1] = 2
    torch.cuda.synchronize()
    torch.empty(torch.cuda.mem_get_info()[0] - len(x) // 4, dtype=torch.uint8, device=gpu)
    cached = torch.cuda.memory_reserved()
    assert rs.flip(x, 0, out=x)[-2] == 2
    assert torch.cuda.memory_reserved() < cached


@pytest.fixture
def cupy(gpu):
    return pytest.importorskip("cupy")


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "float32", "complex128"])
def test_a_result_is_a_cupy_array(cupy, dtype):
    x = random_bits((5, 7), dtype)
    y = rs.permute(cupy.asarray(x)[::-1, 1::2], (1, 0))
    assert isinstance(y, cupy.ndarray)
    assert_same(y.get(), x[::-1, 1::2].T)
    assert rs.tril(cupy.asarray(x[:0])).shape == (0, 7)


def test_cupys_stream_and_operators(cupy, gpu):
    x = cupy.zeros((512, 512), "float32")
    rs.evaluate(x + rs.lazy(x))
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(SLOW_CYCLES)
        x.fill(3)
        assert (rs.evaluate(x + rs.lazy(x)) == 6).all()


def test_any_gpu_whichever_is_current(gpu):
    if torch.cuda.device_count() < 2:
        pytest.skip("there is one GPU")
    y = rs.flip(torch.arange(3, device="cuda:1"), 0)
    assert (y.device.index, y.tolist(), torch.cuda.current_device()) == (1, [2, 1, 0], 0)
