"""Importing, forking, exiting and memory, each in a process of its own."""

import sys

import pytest

from support import run_python


def test_importing_loads_no_framework_and_no_driver():
    program = """
        import pathlib, sys, restride as rs
        print([name for name in ("numpy", "torch", "cupy", "jax") if name in sys.modules])
        rs.triu(rs.eye(300))
        print([name for name in ("torch", "cupy", "jax") if name in sys.modules])
        maps = pathlib.Path("/proc/self/maps")
        print(maps.exists() and "libcuda" in maps.read_text())
    """
    assert run_python(program).split() == ["[]", "[]", "False"]


@pytest.mark.parametrize(
    "parent",
    ["import restride as rs; rs.permute(x, (1, 0))", "import torch; torch.ones(2**22).exp()"],
)
def test_a_forked_child_finishes(parent):
    program = f"""
        import os, signal, numpy as np
        x = np.arange(2**22).reshape(2048, -1)
        {parent}
        if os.fork() == 0:
            signal.alarm(60)
            import restride as rs
            os._exit(0 if (rs.permute(x, (1, 0)) == x.T).all() else 1)
        print(os.wait()[1])
    """
    assert run_python(program) == "0\n"


def test_a_forked_child_is_told_that_the_gpu_is_its_parents(device):
    program = """
        import os, signal, sys, numpy as np, restride as rs
        array = rs.triu(rs.to_device(np.ones((9, 9)), sys.argv[1]))
        if os.fork() == 0:
            signal.alarm(20)
            try:
                print(np.asarray(rs.to_device(rs.tril(array), "cpu")).sum())
            except RuntimeError as error:
                print("spawn" in str(error), sys.argv[1] in rs.devices())
            sys.exit()
        print(os.wait()[1], np.asarray(rs.to_device(array, "cpu")).sum())
    """
    in_child = "9.0" if device == "cpu" else "True False"
    assert run_python(program, device) == f"{in_child}\n0 45.0\n"


def test_results_alive_at_exit(device):
    program = """
        import sys, numpy as np, restride as rs
        array = rs.to_device(np.ones((9, 9)), sys.argv[1])
        kept = [rs.triu(array), rs.lazy(array) + 1, rs.eye(2048)]
        if not array.device.startswith("vulkan"):
            kept.append(array.__dlpack__())
        kept.append(kept)
        print("done")
    """
    assert run_python(program, device) == "done\n"


def test_a_daemon_thread_at_work_at_exit():
    program = """
        import threading, numpy as np, restride as rs
        x, working = np.zeros((300, 300)), threading.Event()

        def work():
            while True:
                rs.permute(x, (1, 0))
                working.set()

        threading.Thread(target=work, daemon=True).start()
        print(working.wait())
    """
    assert run_python(program) == "True\n"


def test_a_million_temporaries_leave_memory_flat():
    program = """
        import resource, numpy as np, restride as rs
        x = np.ones((4, 4))
        array = rs.to_device(x, "cpu")

        def peak_after(rounds):
            for _ in range(rounds):
                rs.triu(x), rs.greater(array, 0.5), np.from_dlpack(array), rs.evaluate(-rs.lazy(x))
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

        before = peak_after(10_000)
        print(peak_after(250_000) - before)
    """
    assert int(run_python(program)) < (2**21 if sys.platform == "darwin" else 2**11)


def test_other_threads_run_during_large_work():
    # With this interval the GIL changes hands only where it is released.
    program = """
        import sys, threading, numpy as np, restride as rs
        x, go, ran = np.ones((2048, 2048)), threading.Event(), []
        sys.setswitchinterval(1000)
        thread = threading.Thread(target=lambda: (go.wait(), ran.append(True)))
        thread.start()
        go.set()
        for _ in range(1000):
            if not ran:
                rs.permute(x, (1, 0))
        print(ran)
    """
    assert run_python(program) == "[True]\n"


def test_moving_a_few_rows_does_not_copy_their_table():
    program = """
        import resource, numpy as np, restride as rs
        table, rows = np.zeros((2**16, 2**12), "uint8"), np.array([1, 2])
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        rs.index_copy_(table, 0, rows, rs.index_select(rs.lazy(table), 0, rows + 2))
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    """
    assert int(run_python(program)) < (2**25 if sys.platform == "darwin" else 2**15)
