"""`Lanes`: sixteen floats that kernels compute with as if they were one.

LLVM's loop vectoriser gives up without a word, and its choices differ by CPU. A value of this type is an LLVM
vector from the start, so it runs on whatever SIMD units there are, and adds in the same order on all of them.
The arithmetic here takes lanes, plain numbers or a mix. None of it can be called from Python.

`to_single` gives lanes in single precision, of which a register holds twice as many. They mix with plain
numbers, but not with lanes in double precision.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from electorate.kernels.arrays import Floats, Singles
from electorate.kernels.compiler import helper

WIDTH = 16
Lanes: TypeAlias = Any

_FUSED = ("contract",)


@helper
def scratch(rows: int) -> Floats:
    """Unset room for `rows` lanes, from a kernel or from Python.

    It starts on a cache line, since a load that straddles two takes twice as long.
    """
    memory = np.empty(rows * WIDTH + 8)
    skip = (-np.int64(memory.ctypes.data) // 8) % 8
    return memory[skip : skip + rows * WIDTH]


@helper
def single_scratch(rows: int) -> Singles:
    """The same for lanes in single precision."""
    memory = np.empty(rows * WIDTH + 16, np.float32)
    skip = (-np.int64(memory.ctypes.data) // 4) % 16
    return memory[skip : skip + rows * WIDTH]


class _LanesType(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"lanes of {element}")


def _vector(kind: Any) -> Any:
    return ir.VectorType(ir.DoubleType() if kind == _LANES else ir.FloatType(), WIDTH)


_LANES, _SINGLES = _LanesType(types.float64), _LanesType(types.float32)
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _vector(kind)))


def _widest(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _LanesType)), types.float64)


def _widened(context: Any, builder: Any, value: Any, kind: Any, wanted: Any) -> Any:
    if isinstance(kind, _LanesType) or not isinstance(wanted, _LanesType):
        return context.cast(builder, value, kind, wanted)
    number = context.cast(builder, value, kind, wanted.element)
    first = builder.insert_element(_vector(wanted)(ir.Undefined), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, WIDTH)([0] * WIDTH))


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Turn `emit(builder, *operands)` into a Numba code generator that first widens the operands."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_widened(context, builder, *pair, signature.return_type) for pair in pairs))

    return generate


def _define_operator(function: Any, instruction: str) -> None:
    def result(left: Any, right: Any) -> Any:
        return _widest(left, right) if {_LANES, _SINGLES} & {left, right} else None

    type_callable(function)(lambda _: result)
    generate = _lowering(lambda builder, *operands: getattr(builder, instruction)(*operands, flags=_FUSED))
    for kinds in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
        lower_builtin(function, *kinds)(generate)


for _name in ("add", "sub", "mul", "truediv"):
    for _function in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _define_operator(_function, f"f{_name[-3:]}")


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    pointer = _vector(_LanesType(signature.args[0].dtype)).as_pointer()
    return builder.gep(builder.bitcast(array.data, pointer), [index])


def _is_packed(array: Any) -> bool:
    return bool(array.dtype in (types.float64, types.float32) and array.layout == "C")


def _load(_: Any, array: Any, row: Any) -> Any:
    """One row of a contiguous float array of shape (rows, WIDTH). Bounds are not checked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return (_LanesType(array.dtype)(array, row), generate) if _is_packed(array) else None


def _store(_: Any, array: Any, row: Any, lanes: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _widened(context, builder, values[2], lanes, _LanesType(array.dtype))
        builder.store(vector, _address(context, builder, signature, values), align=4)

    return (types.none(array, row, lanes), generate) if _is_packed(array) else None


def _broadcast(_: Any, number: Any) -> Any:
    """The same number in every lane."""
    return _LANES(number), _lowering(lambda _, vector: vector)


def _conversion(source: Any, result: Any, instruction: str) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(values[0], _vector(result))

    return intrinsic(lambda _, lanes: (result(source), generate))


def _total(_: Any, lanes: Any) -> Any:
    """The sum over the lanes, added in pairs."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        terms = [builder.extract_element(values[0], cgutils.int32_t(lane)) for lane in range(WIDTH)]
        while half := len(terms) // 2:
            terms = [builder.fadd(*pair) for pair in zip(terms[:half], terms[half:], strict=True)]
        return terms[0]

    return types.float64(_LANES), generate


def _if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then if left < right else otherwise`, lane by lane."""

    def emit(builder: Any, *operands: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *operands[:2]), *operands[2:])

    return _widest(left, right, then, otherwise)(left, right, then, otherwise), _lowering(emit)


def _polynomial(_: Any, x: Any, coefficients: Any) -> Any:
    """A polynomial with the given tuple of coefficients, lowest power first."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        terms = [
            _widened(context, builder, term, types.float64, signature.return_type)
            for term in cgutils.unpack_tuple(builder, values[1])
        ]

        def horner(power: Any, remaining: list[Any]) -> Any:
            if len(remaining) == 1:
                return remaining[0]
            product = builder.fmul(horner(power, remaining[1:]), power, flags=_FUSED)
            return builder.fadd(product, remaining[0], flags=_FUSED)

        # Even and odd powers form two short chains, which the CPU runs side by side.
        square = builder.fmul(values[0], values[0])
        return horner(values[0], [horner(square, terms[::2]), horner(square, terms[1::2])])

    return _widest(x)(x, coefficients), generate


def _on_bits(instruction: str) -> Any:
    """An integer instruction with a constant, applied to the bit pattern of each float."""

    def typer(_: Any, x: Any, constant: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            whole, value = ir.IntType(32 if x == _SINGLES else 64), constant.literal_value
            if isinstance(x, _LanesType):
                whole, value = ir.VectorType(whole, WIDTH), [value] * WIDTH
            operand = whole(value)
            bits = getattr(builder, instruction)(builder.bitcast(values[0], whole), operand)
            return builder.bitcast(bits, values[0].type)

        return (_widest(x)(x, constant), generate) if isinstance(constant, types.IntegerLiteral) else None

    return intrinsic(prefer_literal=True)(typer)


load = intrinsic(_load)
store = intrinsic(_store)
broadcast = intrinsic(_broadcast)
to_single = _conversion(_LANES, _SINGLES, "fptrunc")
to_double = _conversion(_SINGLES, _LANES, "fpext")
total = intrinsic(_total)
if_less = intrinsic(_if_less)
polynomial = intrinsic(_polynomial)
shift_bits_left = _on_bits("shl")
shift_bits_right = _on_bits("lshr")
keep_bits = _on_bits("and_")
set_bits = _on_bits("or_")
add_to_bits = _on_bits("add")
