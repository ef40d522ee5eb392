"""A call that has been recorded and not run, and the same as text with its arrays apart."""

import functools
import inspect
import json
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from restride import _core
from restride._tracing import shapes
from restride._tracing.operators import KEEPS_LAZY, METHODS, Operators

_LITERALS = frozenset({type(None), bool, int, float, complex, str, tuple})
_INTEGERS = ("k", "axis", "axis1", "axis2", "rows", "cols", "minlength", "length")
_FLAGS = ("include_self", "unique", "deterministic")
#: Past the native limit, which is checked only when the steps run.
_MOST_STEPS = 1000


def signature_of(function: Any) -> inspect.Signature:
    """From the first line of a native function's docstring."""
    scope: dict[str, Any] = {}
    exec(f"from __future__ import annotations\ndef {function.__doc__.splitlines()[0]}: ...", scope)
    stand_in = scope[function.__name__]
    stand_in.__annotations__ = {}
    return inspect.signature(stand_in)


@functools.cache
def _defaults(op: str) -> dict[str, Any]:
    return {name: x.default for name, x in signature_of(shapes.native(op)).parameters.items()}


def _is_symbolic_integer(value: Any) -> bool:
    return type(value).__name__ == "SymInt"


def is_array(value: Any) -> bool:
    """Of a Step's arguments."""
    return not (type(value) in _LITERALS or type(value) is Step or _is_symbolic_integer(value))


def _plain(op: str, name: str, value: Any) -> Any:
    """An argument as a literal, a Step, a symbolic integer or an array."""
    if value is inspect.Parameter.empty:
        raise TypeError(f"{op}: {name} is missing")
    if name == "dtype" and value is not None:
        return _core.lazy(np.zeros((), bool)).astype(value).dtype
    if name == "axes":
        return tuple(_integer(op, "an axis", x) for x in (value if np.iterable(value) else [value]))
    if name in _FLAGS:
        return bool(value)
    return _plain_object(op, name, value) if is_array(value) else value


def _integer(op: str, name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{op}: {name} must be an integer, not {type(value).__name__}") from None


def _plain_object(op: str, name: str, value: Any) -> Any:
    if name in _INTEGERS or (op == "band" and name in ("low", "high")):
        return _integer(op, name, value)
    if isinstance(value, _core.Expr):
        # It has no traced leaf, or it would be a Step. It counts as an array until it is read.
        return Step("lazy", _Untraced(value))
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, int | float | str):  # A subclass, such as an enumeration.
        return json.loads(json.dumps(value))
    if type(value).__name__ == "SymFloat":
        return float(value)
    if name == "fill" or (name == "value" and op.startswith("fill_")):
        raise TypeError(f"{op}: {name} must be a number, not {type(value).__name__}")
    if not hasattr(value, "shape"):
        raise TypeError(f"{op}: {name} cannot be a {type(value).__name__}")
    return value


class _Untraced:
    """An ordinary expression among a Step's arrays."""

    def __init__(self, expr: _core.Expr) -> None:
        self.expr, self.shape, self.dtype = expr, expr.shape, expr.dtype


def _read(array: Any) -> Any:
    return _core.evaluate(array.expr) if isinstance(array, _Untraced) else array


class Step(Operators):
    """One function of the package, or method of Expr, with its arguments by name."""

    def __init__(self, op: str, /, *args: Any, **kwargs: Any) -> None:
        names = _defaults(op)
        given = names | dict(zip(names, args, strict=False)) | kwargs
        if len(given) > len(names) or len(args) > len(names):
            raise TypeError(f"{op}: its parameters are {', '.join(names)}")
        self._record(op, {name: _plain(op, name, x) for name, x in given.items()})

    def _record(self, op: str, arguments: dict[str, Any]) -> "Step":
        self.op = op
        self.arguments = arguments
        self._spec: shapes.Spec | None = None
        #: The steps under it, inputs first, by their ids.
        self._earlier: dict[int, Step] = {}
        for value in arguments.values():
            if type(value) is Step:
                self._earlier |= value._earlier
                self._earlier[id(value)] = value
        if len(self._earlier) > _MOST_STEPS:
            raise ValueError(
                f"{op}: the expression has too many steps; evaluate a part of it first"
            )
        return self

    @property
    def is_lazy(self) -> bool:
        """Whether it gives an expression."""
        chained = self.op in KEEPS_LAZY and bool(self._earlier)
        return self.arguments.get("out") is None and (self.op == "lazy" or chained)

    @property
    def in_place(self) -> bool:
        """Whether it writes its first argument."""
        return self.op.endswith("_") and self.op not in METHODS

    @property
    def written(self) -> list[Any]:
        """The caller's arrays that it writes. It returns the first."""
        names = [next(iter(self.arguments)), "arg"] if self.in_place else ["out"]
        return [self.arguments[name] for name in names if self.arguments.get(name) is not None]

    @property
    def spec(self) -> shapes.Spec:
        """The result's shape and dtype."""
        if self._spec is None:
            for step in self.walk():
                step._spec = step._spec or shapes.result_of(step.op, step.arguments)
        assert self._spec is not None
        return self._spec

    @property
    def shape(self) -> shapes.Shape:
        return self.spec.shape

    @property
    def dtype(self) -> str:
        return self.spec.dtype

    @property
    def device(self) -> str:
        first = self.arrays()[0]
        return str((first.expr if isinstance(first, _Untraced) else first).device)

    def __repr__(self) -> str:
        def show(value: Any) -> str:
            if is_array(value):
                return f"{shapes.dtype_of(value)}{tuple(value.shape)}"
            return repr(value)

        given = (value for value in self.arguments.values() if value is not None)
        return f"{self.op.strip('_')}({', '.join(map(show, given))})"

    def walk(self) -> "list[Step]":
        """Each step under it once, inputs first, and then itself."""
        return [*self._earlier.values(), self]

    def arrays(self) -> list[Any]:
        """The distinct arrays under it, beginning with those that it writes."""
        found = (value for step in self.walk() for value in step.arguments.values())
        return list({id(x): x for x in (*self.written, *found) if is_array(x)}.values())

    def execute(self) -> Any:
        """Runs the native functions, for which the arrays must be real."""
        values: dict[int, Any] = {}
        for step in self.walk():
            arguments = {name: values.get(id(x), x) for name, x in step.arguments.items()}
            first = [arguments.pop("self")] if step.op in METHODS else []
            values[id(step)] = shapes.native(step.op)(*first, **arguments)
        return values[id(self)]

    def flatten(self) -> tuple[str, list[Any], list[Any]]:
        """The program as JSON, with its arrays() as they are now, and its symbolic integers."""
        steps, arrays = self.walk(), self.arrays()
        integers: list[Any] = []
        places = {id(x): {"step": i} for i, x in enumerate(steps)}
        places |= {id(x): {"array": i} for i, x in enumerate(arrays)}

        def encode(value: Any) -> Any:
            if _is_symbolic_integer(value):
                integers.append(value)
                return {"integer": len(integers) - 1}
            if isinstance(value, complex):
                return {"complex": [value.real, value.imag]}
            return places[id(value)]

        program = json.dumps([(x.op, x.arguments) for x in steps], default=encode)
        return program, [*map(_read, arrays)], integers

    @classmethod
    def unflatten(cls, program: str, arrays: Sequence[Any], integers: Sequence[Any]) -> "Step":
        """The reverse, perhaps on other arrays."""
        steps: list[Step] = []
        tables: dict[str, Sequence[Any]] = {"step": steps, "array": arrays, "integer": integers}

        def decode(value: Any) -> Any:
            if isinstance(value, dict):
                ((kind, where),) = value.items()
                return complex(*where) if kind == "complex" else tables[kind][where]
            return tuple(value) if isinstance(value, list) else value

        for op, arguments in _parse(program):
            steps.append(
                cls.__new__(cls)._record(op, {name: decode(x) for name, x in arguments.items()})
            )
        return steps[-1]


_parse = functools.lru_cache(maxsize=1024)(json.loads)
