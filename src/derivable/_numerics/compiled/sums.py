"""Running sums in compiled loops."""

import operator
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from .. import loop_words
from . import elementary
from .lanes import Lanes, Simd, define, widen
from .tiles import Rows
from .vectors import Vector

# A long sum is added up in runs of this many terms, which keeps its rounding error small.
RUN_LENGTH = 64


class LongSum(Simd):
    """The finished runs of a sum, the current run and its length."""


class LogSum(Simd):
    """A short sum of logarithms, held as the mantissa and exponent of a product."""


register_model(LongSum)(
    lambda dmm, kind: models.StructModel(
        dmm, kind, [("done", Lanes(kind.bits)), ("run", Lanes(kind.bits)), ("length", types.intp)]
    )
)
register_model(LogSum)(
    lambda dmm, kind: models.StructModel(
        dmm, kind, [("mantissa", Lanes(kind.bits)), ("exponent", Lanes(kind.bits))]
    )
)


def _starter(word: Any, short: type) -> None:
    @define(word, lambda rows: (LongSum if rows.long_sums else short)(rows.bits), (Rows,))
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = signature.return_type
        empty = context.get_constant_null(kind)
        if isinstance(kind, LogSum):
            return builder.insert_value(empty, kind.vector([1.0] * kind.vector.count), 0)
        return empty


_starter(loop_words.empty_sum, Lanes)
_starter(loop_words.empty_log_sum, LogSum)


@define(operator.iadd, lambda running, term: running, (LongSum, Lanes), (LongSum, types.Number))
def _add_term(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.return_type
    running = context.make_helper(builder, kind, values[0])
    term = widen(context, builder, values[1], signature.args[1], kind.bits)
    running.run = (term + Vector(builder, running.run)).value
    running.length = builder.add(running.length, cgutils.intp_t(1))
    full = builder.icmp_signed("==", running.length, cgutils.intp_t(RUN_LENGTH))
    with builder.if_then(full, likely=False):
        running.done = builder.fadd(running.done, running.run)
        running.run, running.length = kind.vector(None), cgutils.intp_t(0)
    return running._getvalue()


@define(loop_words.total, lambda running: Lanes(running.bits), (LongSum,))
def _total(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    running = context.make_helper(builder, signature.args[0], values[0])
    return builder.fadd(running.done, running.run)


@define(loop_words.total, lambda running: running, (Lanes,))
def _short_total(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return values[0]


@define(loop_words.add_log, lambda running, factor: running, (LongSum, Lanes), (LogSum, Lanes))
def _add_log(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    factor = Vector(builder, values[1])
    if isinstance(signature.return_type, LongSum):
        return _add_term(context, builder, signature, [values[0], elementary.log(factor).value])
    running = context.make_helper(builder, signature.return_type, values[0])
    mantissa, exponent = elementary.split(factor * factor.new(running.mantissa))
    running.mantissa = mantissa.value
    running.exponent = builder.fadd(running.exponent, exponent.value)
    return running._getvalue()


@define(loop_words.total, lambda running: Lanes(running.bits), (LogSum,))
def _log_total(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    parts = cgutils.unpack_tuple(builder, values[0], 2)
    return elementary.log_of_parts(*(Vector(builder, part) for part in parts)).value
