"""Calls under torch.compile, and the operators that it sees."""

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

import restride as rs
from calls import ON_TENSORS, operands
from restride._tracing import torch as operators
from support import run_python

DEVICE_KINDS = ["cpu", "cuda"]


@pytest.fixture(autouse=True)
def _fresh_compiler():
    torch.compiler.reset()


def leaves(device="cpu"):
    x, y, m, i = operands(lambda array: torch.tensor(array, device=device))
    return x.requires_grad_(), y.requires_grad_(), m, i


def with_gradients(call, device="cpu"):
    x, y, m, i = leaves(device)
    result = call(x, y, m, i)
    return result, torch.autograd.grad(result.sin().sum(), (x, y), materialize_grads=True)


@pytest.mark.parametrize("name", ON_TENSORS)
def test_every_operation_traces_forward_and_backward(name):
    compiled = torch.compile(ON_TENSORS[name], fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(with_gradients(compiled), with_gradients(ON_TENSORS[name]))


@pytest.mark.parametrize("name", [name for name in ON_TENSORS if name != "eye"])
def test_opcheck(name, monkeypatch):
    seen = []
    forward = operators._forward
    monkeypatch.setattr(operators, "_forward", lambda *call: seen.append(call) or forward(*call))
    ON_TENSORS[name](*leaves())
    monkeypatch.undo()
    program, tensors, integers = seen[-1]
    if operators.Step.unflatten(program, tensors, integers).in_place:
        first, *rest = (x.detach().clone() for x in tensors)
        torch.library.opcheck(torch.ops.restride.run_, (program, [first], rest, integers))
    else:
        inputs = [x.detach().requires_grad_(x.requires_grad) for x in tensors]
        torch.library.opcheck(torch.ops.restride.run, (program, inputs, integers))


def test_the_default_compiler(device):
    def model(x, y, m, i):
        scores = rs.fill_upper_(x @ y, -torch.inf, 1).softmax(-1)
        return ON_TENSORS["message passing"](rs.permute(scores, (1, 0)), y, m, i)

    compiled = torch.compile(model, fullgraph=True)
    torch.testing.assert_close(with_gradients(compiled, device), with_gradients(model, device))


def test_new_shapes_and_offsets_compile_nothing():
    def causal(x):
        return rs.tril(rs.diag_embed(x), x.shape[0] - x.shape[1]) + rs.eye(x.shape[1], like=x)

    compiled = torch.compile(causal, fullgraph=True, dynamic=True, backend="aot_eager")
    compiled(torch.ones(3, 5))
    with torch.compiler.set_stance("fail_on_recompile"):
        x = torch.randn(7, 6)
        assert torch.equal(compiled(x), causal(x))


def test_writes_reach_the_callers_tensors():
    def step(cache, index, rows, mask):
        rs.index_copy_(cache, 0, index, rs.lazy(rows) * 2, unique=True)
        return rs.greater(cache, 0, out=mask)

    cache, mask = torch.zeros(3), torch.zeros(3, dtype=torch.bool)
    compiled = torch.compile(step, fullgraph=True, backend="aot_eager")
    compiled(cache, torch.tensor([1]), torch.ones(1), mask)
    assert (cache.tolist(), mask.tolist()) == ([0, 2, 0], [False, True, False])


def test_a_length_that_depends_on_the_data():
    compiled = torch.compile(lambda x: rs.bincount(x) + 1, fullgraph=True, backend="aot_eager")
    assert compiled(torch.tensor([0, 2, 2])).tolist() == [2, 1, 3]


def test_the_first_call_may_be_a_compiled_one():
    program = """
        import restride as rs, torch
        flip = torch.compile(lambda x: rs.flip(x, 0), fullgraph=True, backend="eager")
        print(flip(torch.arange(2)))
    """
    assert run_python(program) == "tensor([1, 0])\n"


@pytest.mark.parametrize("tracer", ["make_fx", "jit"])
def test_tracers_of_ordinary_tensors_see_the_call(device, tracer):
    if tracer == "jit" and not hasattr(torch.jit, "trace"):
        pytest.skip("this PyTorch has no torch.jit.trace")
    record = torch.jit.trace if tracer == "jit" else lambda f, x: make_fx(f)(x)
    traced = record(lambda x: rs.flip(x, 0) + 0, torch.tensor([1.0, 2.0], device=device))
    assert traced(torch.tensor([5.0, 7.0], device=device)).tolist() == [7, 5]


@pytest.mark.parametrize("tracer", ["export", "make_fx"])
@pytest.mark.parametrize("while_training", [False, True])
def test_a_captured_graph_records_gradients(device, tracer, while_training):
    class Masked(torch.nn.Module):
        def forward(self, x):
            upper = rs.fill_lower_(x * 1, 0, k=-1)
            return rs.add_diagonal_(rs.flip(upper, 0), x[0]) + x

    x = torch.ones(2, 2, device=device, requires_grad=while_training)
    if tracer == "export":
        graph = torch.export.export(Masked(), (x,)).module()
    else:
        graph = make_fx(Masked())(x)
    graph(x.requires_grad_()).sum().backward()
    assert x.grad.tolist() == [[3, 3], [1, 2]]
