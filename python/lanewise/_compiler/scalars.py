"""`Var`, a number that only a lane knows, and the arithmetic that all kernel values share."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, NoReturn

from lanewise import _core
from lanewise._compiler.position import here
from lanewise._core import DType, Op, Recorder
from lanewise._errors import refusal
from lanewise._types import PART_TYPES, ElementType

FLOATS = (_core.float16, _core.bfloat16, _core.float32, _core.float64)
LONGEST_PRODUCT = 64
LONGEST_COMPLEX_PRODUCT = 8


class KernelValue:
    """The base of all that exists only while a kernel runs. Kernels may call its methods."""

    __array_ufunc__ = None
    # For each wrong use, advice that suits this kind better than the usual.
    _fixes: ClassVar[dict[str, str]] = {}

    def _description(self) -> str:
        """For messages, such as "a float32"."""
        raise NotImplementedError

    def __bool__(self) -> NoReturn:
        raise refusal(
            f"{self._description()} is used where the truth must be known at compile time.",
            fix_for(self, "truth", "test single values, with if, while, and, or and not."),
        )

    def __index__(self) -> NoReturn:
        raise refusal(
            f"{self._description()} is used where a constant is needed.",
            "use a global or an lw.Const parameter; to unroll a loop, write tuple(range(n)).",
        )


class Arithmetic(KernelValue):
    """Has Python's operators, which are added below."""

    def each(self, apply: Callable[..., Any], operands: tuple[Any, ...]) -> Any:
        """Calls `apply` on each component of operands of which this is one."""
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"{self._description()} has no attribute {name}")


class Record(KernelValue):
    parts: tuple[Any, ...]

    @property
    def kind(self) -> ElementType:
        raise NotImplementedError

    def rebuilt(self, parts: Iterable[Any]) -> Record:
        raise NotImplementedError

    def replaced(self, key: Any, value: Any) -> Record:
        """A copy with one member, or one swizzle, converted from `value`."""
        raise NotImplementedError

    def _description(self) -> str:
        return f"a {self.kind.name}"


class Var(Arithmetic):
    def __init__(self, value: _core.Value) -> None:
        self.value = value
        self.dtype = value.dtype

    def _description(self) -> str:
        return f"a kernel's {self.dtype}"

    @property
    def real(self) -> Var:
        return self

    @property
    def imag(self) -> Var:
        return as_var(0, self.dtype)

    def conjugate(self) -> Var:
        return self

    def __eq__(self, other: object) -> Any:
        return function("equal", self, other) if is_number(other) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return function("not_equal", self, other) if is_number(other) else NotImplemented

    def __hash__(self) -> int:
        return self.__index__()

    def __iter__(self) -> NoReturn:
        raise refusal(
            f"{self._description()} is one number, but is unpacked or looped over.",
            "write i, j = lw.index(2) for a lane's position on two axes, or range(n) for a loop.",
        )


class Complex(Record, Arithmetic):
    """Its parts are scalars, of which one may be the host's."""

    _fixes: ClassVar[dict[str, str]] = {
        "number": "take its real or imag, or its abs.",
        "join": "start with a complex value, as in total = 0j.",
    }

    def __init__(self, parts: Iterable[Any]) -> None:
        self.parts = tuple(parts)
        self.real, self.imag = self.parts

    @property
    def kind(self) -> DType:
        return _core.result_type(dtype_of(*self.parts, 0.0), _core.complex64)

    dtype = kind

    def rebuilt(self, parts: Iterable[Any]) -> Any:
        own = Complex(parts)
        return own if any(isinstance(part, Var) for part in own.parts) else complex(*own.parts)

    def replaced(self, key: Any, value: Any) -> Complex:
        if key not in ("real", "imag"):
            raise refusal(f"{key} of {self._description()} is assigned to.", "assign real or imag.")
        part = as_declared(value, PART_TYPES[self.kind])
        return Complex((part, self.imag) if key == "real" else (self.real, part))

    def conjugate(self) -> Complex:
        return Complex((self.real, -self.imag))

    def each(self, apply: Callable[..., Any], operands: tuple[Any, ...]) -> Any:
        return apply(*operands)

    def __eq__(self, other: object) -> Any:
        return function("equal", self, other)

    def __ne__(self, other: object) -> Any:
        return function("not_equal", self, other)


def is_complex(value: Any) -> bool:
    return isinstance(value, Complex | complex)


def is_number(value: Any) -> bool:
    return is_scalar(value) or is_complex(value)


def as_complex(value: Any) -> Complex:
    if isinstance(value, Complex):
        return value
    if isinstance(value, Var):
        return Complex((value if value.dtype in FLOATS else function("divide", value, 1), 0.0))
    if not isinstance(value, int | float | complex):
        term(value)
    return Complex((float(value.real), float(value.imag)))


def describe(value: Any) -> str:
    if isinstance(value, KernelValue):
        return value._description()
    return "None" if value is None else f"an object of type {type(value).__name__}"


def fix_for(value: Any, use: str, usual: str) -> str:
    if isinstance(value, complex):
        return Complex._fixes.get(use, usual)
    return value._fixes.get(use, usual) if isinstance(value, KernelValue) else usual


def is_scalar(value: Any) -> bool:
    return isinstance(value, Var | int | float)


def term(value: Any) -> _core.Value | float:
    """A scalar as the recorder takes it."""
    if isinstance(value, Var):
        return value.value
    if isinstance(value, int | float):
        return value
    raise refusal(
        f"{describe(value)} is used as a number.",
        fix_for(
            value, "number", "index an array down to one element, and pass tensors as parameters."
        ),
    )


def dtype_of(*values: Any) -> DType:
    """The type in which scalars meet. A host number takes a `Var`'s type where it can."""
    return Recorder.common_type(*map(term, values))


def as_var(value: Any, dtype: DType | None = None) -> Var:
    """Converts without a cast, which never makes a float an integer."""
    dtype = dtype_of(value) if dtype is None else dtype
    if isinstance(value, Var) and value.dtype is dtype:
        return value
    return Var(Recorder.copy(term(value), dtype))


def as_declared(value: Any, dtype: DType) -> Var:
    """The same for a type that the source names, which the value then keeps whatever it meets."""
    var = as_var(value, dtype)
    return Var(var.value.firm()) if var.value.is_loose else var


def as_number(value: Any) -> Var:
    """In the type that sums of it have."""
    return as_var(value, Recorder.number_type(term(value)))


def as_operand_of(combine: Op, value: Any) -> Var:
    """For a reduction across lanes. The least and the greatest keep a small integer's type."""
    return as_var(value, dtype_of(value, 0)) if combine in (Op.min, Op.max) else as_number(value)


def componentwise(apply: Callable[..., Any], *operands: Any) -> Any:
    """Applies a function of scalars to scalars, or to each component of vectors or matrices."""
    for operand in operands:
        if isinstance(operand, Arithmetic) and not isinstance(operand, Var):
            return operand.each(apply, operands)
    return apply(*operands)


def function(name: str, *operands: Any) -> Any:
    """One of the tensors' elementwise functions."""
    if any(map(is_complex, operands)):
        return _complex_function(name, operands)
    if name == "pow" and len(operands) == 2:
        return componentwise(_power, *operands)
    return componentwise(lambda *each: Var(Recorder.function(name, *map(term, each))), *operands)


def operation(op: Op, *operands: Any) -> Any:
    """One operation of the IR."""
    return componentwise(lambda *each: Var(Recorder.operation(op, *map(term, each))), *operands)


def cast(value: Any, dtype: Any) -> Any:
    if (part := PART_TYPES.get(_core.as_dtype(dtype, "cast"))) is not None:
        parts = as_complex(value).parts if is_complex(value) else (value, 0)
        return Complex(cast(each, part) for each in parts)
    return componentwise(lambda each: Var(Recorder.cast(term(each), dtype)), value)


def truth(value: Any) -> Var | bool:
    if isinstance(value, Var | Complex):
        return value if isinstance(value, Var) and value.dtype is _core.bool_ else value != 0
    return bool(value)


def negation(value: Any) -> Var | bool:
    test = truth(value)
    return function("logical_not", test) if isinstance(test, Var) else not test


def check(condition: Any, message: str) -> None:
    test = truth(condition)
    if test is not True:
        Recorder.check(term(test), message, here())


def _complex_function(name: str, operands: tuple[Any, ...]) -> Any:
    base, power = operands[0], operands[-1]
    if name == "pow" and type(power) is int and 2 <= power <= LONGEST_COMPLEX_PRODUCT:
        return functools.reduce(functools.partial(function, "multiply"), [base] * power)
    given = [as_complex(each).parts if is_complex(each) else (each,) for each in operands]
    sizes, terms = list(map(len, given)), [term(part) for parts in given for part in parts]
    count = 2 if Recorder.gives_complex(name, len(operands)) else 1
    parts = [Var(Recorder.complex_part(name, k, sizes, *terms)) for k in range(count)]
    return Complex(parts) if count == 2 else parts[0]


def _power(base: Any, exponent: Any) -> Any:
    is_whole = dtype_of(base, exponent) not in FLOATS
    if isinstance(exponent, Var):
        if is_whole:  # Python would give a float, and only for some values.
            allowed = function("greater_equal", exponent, 0)
            problem = "an integer is raised to a negative power"
            exponent = Var(Recorder.require(exponent.value, allowed.value, problem, here()))
    elif is_whole and exponent < 0:
        base = base / 1
    elif is_whole and exponent <= LONGEST_PRODUCT:
        product: Any = as_var(1, Recorder.number_type(term(base)))
        for _ in range(exponent):
            product = product * base
        return product
    return Var(Recorder.function("pow", term(base), term(exponent)))


def _invert(value: Any) -> Any:
    if dtype_of(value) is _core.bool_:
        raise refusal("~ is applied to a bool, which Python and NumPy treat apart.", "write not.")
    return function("bitwise_invert", value)


def _add_operators() -> None:
    def binary(name: str, reflected: bool) -> Callable[[Any, Any], Any]:
        return lambda a, b: function(name, b, a) if reflected else function(name, a, b)

    arithmetic = {
        "add": "add",
        "sub": "subtract",
        "mul": "multiply",
        "truediv": "divide",
        "floordiv": "floor_divide",
        "mod": "remainder",
        "pow": "pow",
        "and": "bitwise_and",
        "or": "bitwise_or",
        "xor": "bitwise_xor",
        "lshift": "bitwise_left_shift",
        "rshift": "bitwise_right_shift",
    }
    order = {"lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal"}
    methods: dict[str, Callable[..., Any]] = {
        "neg": lambda a: function("negative", a),
        "pos": lambda a: function("positive", a),
        "abs": lambda a: function("abs", a),
        "invert": lambda a: componentwise(_invert, a),
    }
    methods |= {method: binary(name, False) for method, name in (arithmetic | order).items()}
    methods |= {f"r{method}": binary(name, True) for method, name in arithmetic.items()}
    for method, apply in methods.items():
        setattr(Arithmetic, f"__{method}__", apply)


_add_operators()
