"""Move a tile between an array, stored row by row, and a buffer, stored column by column."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from .vectors import TILE_BYTES, call, shuffle, vector_type

Index = cgutils.intp_t


def transposer(module: ir.Module, bits: int, to_buffer: bool) -> ir.Function:
    """Return the function (first row, buffer, numbers in a row, rows left in the array).

    A buffer holds at least four columns. Loading a last, short tile repeats its final row.
    """
    name = f"derivable.{'load' if to_buffer else 'store'}.f{bits}"
    if name in module.globals:
        return module.globals[name]
    lanes = vector_type(bits).count
    builder = _start(module, name, bits)
    rows, buffer, width, left = builder.function.args

    # Short rows are moved in pieces that reach into the next row, so one must follow the tile.
    with builder.if_then(builder.icmp_signed("<=", left, Index(lanes)), likely=False):
        builder.call(_last_tile(module, f"{name}.last", bits, to_buffer), builder.function.args)
        builder.ret_void()
    with builder.if_then(builder.icmp_signed("==", width, Index(1))):
        source, target = (rows, buffer) if to_buffer else (buffer, rows)
        _write(builder, _read(builder, source, lanes), target)
        builder.ret_void()
    for usual in (2, 3):  # With a constant width, LLVM unrolls the loops.
        with builder.if_then(builder.icmp_signed("==", width, Index(usual))):
            _move_squares(builder, bits, to_buffer, rows, buffer, Index(usual))
            builder.ret_void()
    _move_squares(builder, bits, to_buffer, rows, buffer, width)
    builder.ret_void()
    return builder.function


def _start(module: ir.Module, name: str, bits: int) -> ir.IRBuilder:
    pointer = vector_type(bits).element.as_pointer()
    signature = ir.FunctionType(ir.VoidType(), [pointer, pointer, Index, Index])
    function = ir.Function(module, signature, name)
    function.linkage = "internal"
    function.attributes.add("noinline")
    return ir.IRBuilder(function.append_basic_block())


def _last_tile(module: ir.Module, name: str, bits: int, to_buffer: bool) -> ir.Function:
    """Move one number at a time, and touch nothing past the end of the array."""
    lanes = Index(vector_type(bits).count)
    builder = _start(module, name, bits)
    builder.function.attributes.add("minsize")
    rows, buffer, width, left = builder.function.args
    with cgutils.loop_nest(builder, [lanes if to_buffer else left, width], Index) as (lane, column):
        row = _smaller(builder, lane, builder.sub(left, Index(1)))
        places = _at(builder, rows, row, width, column), _at(builder, buffer, column, lanes, lane)
        source, target = places if to_buffer else places[::-1]
        builder.store(builder.load(source), target)
    builder.ret_void()
    return builder.function


def _move_squares(
    builder: ir.IRBuilder, bits: int, to_buffer: bool, rows: Any, buffer: Any, width: Any
) -> None:
    """Move squares 16 bytes wide, two at a time, which every SIMD instruction set does well."""
    side, lanes = 128 // bits, TILE_BYTES * 8 // bits
    last_column = builder.sub(width, _smaller(builder, width, Index(side)))
    with (
        cgutils.for_range_slice(builder, Index(0), Index(lanes), Index(2 * side)) as (top, _),
        cgutils.for_range_slice(builder, Index(0), width, Index(side)) as (start, _),
    ):
        first = _smaller(builder, start, last_column)  # The last square overlaps the one before.
        in_rows = [
            _at(builder, rows, builder.add(top, Index(r)), width, first) for r in range(2 * side)
        ]
        in_buffer = [
            _at(builder, buffer, builder.add(first, Index(c)), Index(lanes), top)
            for c in range(side)
        ]
        if to_buffer:
            _prefetch(builder, rows, width, top, start, side, lanes)
            pieces = [_read(builder, place, side) for place in in_rows]
            pairs = [
                shuffle(builder, pieces[r], pieces[r + side], range(2 * side)) for r in range(side)
            ]
            for column, place in zip(_transposed(builder, pairs), in_buffer, strict=True):
                _write(builder, column, place)
        else:
            pairs = _transposed(builder, [_read(builder, place, 2 * side) for place in in_buffer])
            for r, place in enumerate(in_rows):
                pair, offset = pairs[r % side], r // side * side
                _write(builder, shuffle(builder, pair, pair, range(offset, offset + side)), place)


def _prefetch(
    builder: ir.IRBuilder, rows: Any, width: Any, top: Any, start: Any, side: int, lanes: int
) -> None:
    """Ask for as many bytes of a later tile as one step moves, so that memory is never idle."""
    ahead = builder.add(builder.mul(start, Index(2 * side)), Index(2048 * side // 16))
    place = _at(builder, rows, builder.add(top, Index(lanes)), width, ahead)
    for line in range(side // 2):
        address = builder.gep(builder.bitcast(place, cgutils.voidptr_t), [Index(64 * line)])
        read, keep_in_l2, data = map(cgutils.int32_t, (0, 2, 1))
        call(builder, "llvm.prefetch.p0", ir.VoidType(), address, read, keep_in_l2, data)


def _transposed(builder: ir.IRBuilder, vectors: list[Any]) -> list[Any]:
    """Transpose the square in the low halves of the vectors, and the one in the high halves."""
    side = len(vectors)
    low = [h + j + v for h in (0, side) for j in range(side // 2) for v in (0, 2 * side)]
    high = [pick + side // 2 for pick in low]
    for _ in range(side.bit_length() - 1):
        vectors = [
            shuffle(builder, vectors[r], vectors[r + side // 2], picks)
            for r in range(side // 2)
            for picks in (low, high)
        ]
    return vectors


def _smaller(builder: ir.IRBuilder, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed("<", a, b), a, b)


def _at(builder: ir.IRBuilder, base: Any, major: Any, stride: Any, minor: Any) -> Any:
    return builder.gep(base, [builder.add(builder.mul(major, stride), minor)])


def _read(builder: ir.IRBuilder, place: Any, count: int) -> Any:
    kind = ir.VectorType(place.type.pointee, count)
    return builder.load(builder.bitcast(place, kind.as_pointer()), align=1)


def _write(builder: ir.IRBuilder, value: Any, place: Any) -> None:
    builder.store(value, builder.bitcast(place, value.type.as_pointer()), align=1)
