"""A few floats that a kernel computes with at once.

The compiler vectorises long loops by itself. Rows of classes are too short for that, so the
hottest loops spell their vectors out. LLVM fits them to whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any, Protocol

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from metasift.jit import inner

FLOAT, WHOLE = ir.FloatType(), ir.IntType(32)
ONE_BITS = 127 << 23
LOG_UNIT = float(np.log(2)) / 2**23  # of `rough_log` and `rough_logs`


class Lanes(Protocol):
    """Computes lane by lane; a float32 on the right counts for every lane. True is 1."""

    def __add__(self, other: Any) -> "Lanes": ...
    def __sub__(self, other: Any) -> "Lanes": ...
    def __mul__(self, other: Any) -> "Lanes": ...
    def __truediv__(self, other: Any) -> "Lanes": ...
    def __lt__(self, other: Any) -> "Lanes": ...


class LanesType(numba.types.Type):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        super().__init__(f"Lanes({count})")
        self.count = count


@register_model(LanesType)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, ir.VectorType(FLOAT, kind.count))


def _shuffle(builder: Any, vector: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(WHOLE, len(places))(places))


def _address(context: Any, builder: Any, signature: Any, values: Any, vector: Any) -> Any:
    """Of a vector that starts at an element of an array, given as the first two arguments."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), vector.as_pointer())


def _define(operation: Any, build: Callable[[Any, Any, Any], Any]) -> None:
    def result(left: Any, right: Any) -> Any:
        return left if isinstance(left, LanesType) and right in (left, numba.float32) else None

    def generate(_: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = values
        if signature.args[1] == numba.float32:
            first = builder.insert_element(left, right, WHOLE(0))
            right = _shuffle(builder, first, [0] * left.type.count)
        return build(builder, left, right)

    type_callable(operation)(lambda _: result)
    for other in LanesType, numba.float32:
        lower_builtin(operation, LanesType, other)(generate)


def _less(builder: Any, left: Any, right: Any) -> Any:
    ones = left.type([1.0] * left.type.count)
    return builder.select(builder.fcmp_ordered("<", left, right), ones, left.type(None))


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(operator.lt, _less)


def _zeros(_: Any, count: Any) -> Any:
    if not isinstance(count, numba.types.IntegerLiteral):
        return None
    vector = ir.VectorType(FLOAT, count.literal_value)(None)
    return LanesType(count.literal_value)(count), lambda *_: vector


def _lanes_in(_: Any, like: Any) -> Any:
    return numba.intp(like), lambda context, *_: context.get_constant(numba.intp, like.count)


def _load(_: Any, array: Any, at: Any, like: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, values[2].type), align=4)

    return like(array, numba.intp, like), generate


def _load_field(_: Any, records: Any, at: Any, name: Any, like: Any) -> Any:
    if not isinstance(name, numba.types.StringLiteral):
        return None
    offset, kind = (
        records.dtype.offset(name.literal_value),
        records.dtype.typeof(name.literal_value),
    )
    step, whole = records.dtype.size // 4, ir.VectorType(WHOLE, like.count)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        block = ir.VectorType(WHOLE, step * like.count)
        words = builder.load(_address(context, builder, signature, values, block), align=4)
        words = _shuffle(builder, words, list(range(offset // 4, block.count, step)))
        if kind == numba.float32:
            return builder.bitcast(words, values[3].type)
        words = builder.shl(words, whole([32 - kind.bitwidth - offset % 4 * 8] * like.count))
        shift = builder.ashr if kind.signed else builder.lshr
        words = shift(words, whole([32 - kind.bitwidth] * like.count))
        return builder.sitofp(words, values[3].type)

    return like(records, numba.intp, name, like), generate


def _store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(
            values[2], _address(context, builder, signature, values, values[2].type), align=4
        )
        return context.get_dummy_value()

    return numba.void(array, numba.intp, lanes), generate


def _sum_of(_: Any, lanes: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        vector = values[0]
        while half := vector.type.count // 2:
            parts = (_shuffle(builder, vector, list(range(at, at + half))) for at in (0, half))
            vector = builder.fadd(*parts)
        return builder.extract_element(vector, WHOLE(0))

    return numba.float32(lanes), generate


def _rough_logs(_: Any, above: Any, below: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        bits = (builder.bitcast(value, ir.VectorType(WHOLE, above.count)) for value in values)
        return builder.sitofp(builder.sub(*bits), values[0].type)

    return above(above, above), generate


def _first_match(_: Any, records: Any, at: Any, key: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        block, bits = ir.VectorType(WHOLE, 16), ir.IntType(16)
        words = builder.load(_address(context, builder, signature, values, block), align=4)
        wanted = builder.insert_element(block(None), values[2], WHOLE(0))
        equal = builder.icmp_unsigned("==", words, _shuffle(builder, wanted, [0, 0, 1, 1] * 4))
        found = builder.and_(builder.bitcast(equal, bits), bits(0x5555))
        first = builder.cttz(
            builder.or_(builder.zext(found, WHOLE), WHOLE(1 << 16)), ir.IntType(1)(1)
        )
        return builder.zext(builder.lshr(first, WHOLE(2)), ir.IntType(64))

    return numba.uint64(records, numba.intp, numba.uint32), generate


# In kernels only. Arrays are contiguous, and `like` says how many lanes are meant.
zeros: Callable[[int], Lanes] = intrinsic(_zeros)  # a constant power of two
lanes_in: Callable[[Lanes], int] = intrinsic(_lanes_in)
load: Callable[[NDArray[Any], Any, Lanes], Lanes] = intrinsic(_load)
# One field of consecutive records: a float32, or a whole number of one or two bytes.
load_field: Callable[[NDArray[Any], Any, str, Lanes], Lanes] = intrinsic(_load_field)
store: Callable[[NDArray[Any], Any, Lanes], None] = intrinsic(_store)
sum_of: Callable[[Lanes], np.float32] = intrinsic(_sum_of)
rough_logs: Callable[[Lanes, Lanes], Lanes] = intrinsic(_rough_logs)  # of the first over the second
# Among four records of four words, the first whose first word is the key or whose third is 0; or 4.
first_match: Callable[[NDArray[Any], Any, Any], np.uint64] = intrinsic(_first_match)


@inner
def rough_log(value: float | np.float32) -> np.float32:
    """ln(value) in LOG_UNITs, to within 0.06 and exact at 1: the bits of the float."""
    return np.float32(np.int32(np.float32(value).view(np.int32) - ONE_BITS))
