"""Numba types for the arrays of a generated loop, seen one tile of rows at a time.

An array is stored in one of three ways, and a loop is compiled for the ways it is called with:

- "rows": a different value in each row, copied tile by tile to or from a transposed buffer;
- "shared": one value for all rows, so whatever depends on such arrays alone is computed once;
- "summed": an output added up over the rows as it is written, in a few float64 partial sums.

Python passes each array as a tuple of integers: its address, its buffer's address and its shape.
A summed output has no address of its own, and gives the workspace's instead.
"""

import operator
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, models, register_model, unbox

from .. import loop_words
from .lanes import Lanes, Simd, define, widen
from .transpose import Index, transposer
from .vectors import TILE_BYTES, shuffle, splat

PARTIAL_SUMS = 4

# The workspace starts with two integers: the bytes of it in use, and the rows still to do.
USED, LEFT = 0, 1


class Rows(Simd):
    """The rows of one call: their count and the address of the workspace."""

    length = 2

    def __init__(self, bits: int, long_sums: bool) -> None:
        self.long_sums = long_sums
        super().__init__(bits, long_sums)


class Tiles(types.SimpleIteratorType):
    """Yields the rows again and again, each time with one tile fewer left to do."""

    length = Rows.length

    def __init__(self, rows: Rows) -> None:
        super().__init__(f"Tiles({rows})", rows)


class Array(Simd):
    """An argument, intermediate or output."""

    def __init__(self, bits: int, ndim: int, storage: str) -> None:
        self.ndim, self.storage, self.length = ndim, storage, ndim + 2
        super().__init__(bits, ndim, storage)


for _kind in (Rows, Tiles, Array):
    register_model(_kind)(
        lambda dmm, kind: models.PrimitiveModel(dmm, kind, ir.ArrayType(Index, kind.length))
    )
    unbox(_kind)(lambda kind, value, c: c.unbox(types.UniTuple(types.intp, kind.length), value))

ARRAYS = types.VarArg(Array)
INDICES = (types.Integer, types.BaseTuple)


def _slot(builder: Any, workspace: Any, which: int) -> Any:
    return builder.gep(builder.inttoptr(workspace, Index.as_pointer()), [Index(which)])


def _progress(builder: Any, rows: Any) -> tuple[Any, Any]:
    """Return the count of rows before this tile, and the count from it on."""
    count, workspace = cgutils.unpack_tuple(builder, rows)
    left = builder.load(_slot(builder, workspace, LEFT))
    return builder.sub(count, left), left


@define(loop_words.tiles, Tiles, (Rows,))
def _tiles(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    count, workspace = cgutils.unpack_tuple(builder, values[0])
    before_first = builder.add(count, Index(signature.args[0].vector.count))
    builder.store(before_first, _slot(builder, workspace, LEFT))
    return values[0]


@lower_builtin("iternext", Tiles)
@iternext_impl(RefType.UNTRACKED)
def _next_tile(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    slot = _slot(builder, builder.extract_value(values[0], 1), LEFT)
    left = builder.sub(builder.load(slot), Index(signature.args[0].yield_type.vector.count))
    builder.store(left, slot)
    result.set_valid(builder.icmp_signed(">", left, Index(0)))
    result.yield_(values[0])


def _vary(arrays: Any) -> bool:
    return any(array.storage == "rows" for array in arrays)


@define(loop_words.changed, lambda *kinds: types.boolean, (Rows, ARRAYS))
def _changed(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    if _vary(signature.args[1:]):
        return cgutils.true_bit
    return builder.icmp_signed("==", _progress(builder, values[0])[0], Index(0))


def _scratch_type(rows: Rows, shape: Any, *sources: Array) -> Array:
    return Array(rows.bits, len(shape), "rows" if _vary(sources) or not sources else "shared")


@define(loop_words.scratch, _scratch_type, (Rows, types.BaseTuple, ARRAYS))
def _scratch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Take the next free bytes. Nothing is written, so a call on no rows measures the need."""
    kind = signature.return_type
    shape = _integers(context, builder, values[1], signature.args[1])
    size = reduce(builder.mul, shape, Index(TILE_BYTES if _vary([kind]) else kind.bits // 8))
    size = builder.and_(builder.add(size, Index(TILE_BYTES - 1)), Index(-TILE_BYTES))
    workspace = builder.extract_value(values[0], 1)
    used = builder.load(slot := _slot(builder, workspace, USED))
    builder.store(builder.add(used, size), slot)
    start = builder.add(workspace, used)
    return cgutils.pack_array(builder, [start, start, *shape])


def _transfer(word: Any, to_buffer: bool) -> None:
    @define(word, lambda *kinds: types.none, (Rows, ARRAYS))
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        done, left = _progress(builder, values[0])
        for kind, array in zip(signature.args[1:], values[1:], strict=True):
            if kind.storage == "rows":
                address, buffer, *shape = cgutils.unpack_tuple(builder, array)
                pointer = kind.vector.element.as_pointer()
                width = reduce(builder.mul, shape, Index(1))
                first = builder.gep(builder.inttoptr(address, pointer), [builder.mul(done, width)])
                move = transposer(builder.module, kind.bits, to_buffer)
                builder.call(move, [first, builder.inttoptr(buffer, pointer), width, left])
        return context.get_dummy_value()


_transfer(loop_words.load, to_buffer=True)
_transfer(loop_words.store, to_buffer=False)


def _integers(context: Any, builder: Any, value: Any, kind: Any) -> list[Any]:
    if isinstance(kind, types.Integer):
        return [context.cast(builder, value, kind, types.intp)]
    pairs = zip(cgutils.unpack_tuple(builder, value, len(kind)), kind, strict=True)
    return [context.cast(builder, *pair, types.intp) for pair in pairs]


def _element(context: Any, builder: Any, signature: Any, values: Any, content: Any) -> Any:
    """Point to the place of `array[index]` in the buffer, which holds values of type `content`."""
    _, buffer, *shape = cgutils.unpack_tuple(builder, values[0])
    indices = _integers(context, builder, values[1], signature.args[1])
    offset = Index(0)
    for size, index in zip(shape, indices, strict=True):
        offset = builder.add(builder.mul(offset, size), index)
    return builder.gep(builder.inttoptr(buffer, content.as_pointer()), [offset])


@define(operator.getitem, lambda array, index: Lanes(array.bits), *((Array, i) for i in INDICES))
def _get(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector = signature.return_type.vector
    if signature.args[0].storage == "rows":
        return builder.load(_element(context, builder, signature, values, vector), align=TILE_BYTES)
    number = builder.load(_element(context, builder, signature, values, vector.element), align=1)
    return splat(builder, number, vector.count)


@define(
    operator.setitem,
    lambda *kinds: types.none,
    *((Array, index, value) for index in INDICES for value in (Lanes, types.Number)),
)
def _set(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    value = widen(context, builder, values[2], signature.args[2], kind.bits).value
    if kind.storage == "shared":
        value = builder.extract_element(value, Index(0))
    elif kind.storage == "summed":
        left = builder.load(_slot(builder, builder.extract_value(values[0], 0), LEFT))
        value = _fold(builder, _without_padding(builder, value, left))
    place = _element(context, builder, signature, values, value.type)
    if kind.storage == "summed":
        value = builder.fadd(builder.load(place, align=8), value)
    builder.store(value, place, align=kind.bits // 8)
    return context.get_dummy_value()


def _without_padding(builder: Any, value: Any, left: Any) -> Any:
    """Zero the lanes past the last row."""
    count, before = value.type.count, builder.block
    with builder.if_then(builder.icmp_signed("<", left, Index(count)), likely=False):
        lanes = ir.Constant(ir.VectorType(Index, count), list(range(count)))
        real = builder.icmp_signed("<", lanes, splat(builder, left, count))
        trimmed, short = builder.select(real, value, value.type(None)), builder.block
        # An empty instruction with a side effect keeps this rare case a branch.
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)
    merged = builder.phi(value.type)
    merged.add_incoming(value, before)
    merged.add_incoming(trimmed, short)
    return merged


def _fold(builder: Any, value: Any) -> Any:
    """Add halves together until `PARTIAL_SUMS` numbers remain, and give those in float64."""
    while (count := value.type.count) > PARTIAL_SUMS:
        halves = range(count // 2), range(count // 2, count)
        value = builder.fadd(*(shuffle(builder, value, value, half) for half in halves))
    return builder.fpext(value, ir.VectorType(ir.DoubleType(), PARTIAL_SUMS))


@define(
    loop_words.filled, lambda rows, value: Lanes(rows.bits), (Rows, types.Number), (Rows, Lanes)
)
def _filled(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return widen(context, builder, values[1], signature.args[1], signature.args[0].bits).value


@define(loop_words.epsilon, lambda rows: types.float64, (Rows,))
def _epsilon(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return ir.DoubleType()(float(np.finfo(f"float{signature.args[0].bits}").eps))


@define(loop_words.table, lambda rows, _: Array(rows.bits, 1, "shared"), (Rows, types.UniTuple))
def _table(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    number, count = types.Float(f"float{signature.args[0].bits}"), len(signature.args[1])
    memory = cgutils.alloca_once(builder, context.get_value_type(number), size=count)
    for at, value in enumerate(cgutils.unpack_tuple(builder, values[1], count)):
        value = context.cast(builder, value, signature.args[1].dtype, number)
        builder.store(value, builder.gep(memory, [Index(at)]))
    start = builder.ptrtoint(memory, Index)
    return cgutils.pack_array(builder, [start, start, Index(count)])


@define(loop_words.is_empty, lambda rows: types.boolean, (Rows,))
def _is_empty(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.icmp_signed("==", builder.extract_value(values[0], 0), Index(0))
