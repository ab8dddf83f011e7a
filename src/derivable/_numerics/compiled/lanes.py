"""A Numba type for one number in each row of a tile, and its arithmetic."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import lower_builtin, models, register_model

from .. import loop_words
from . import elementary
from .vectors import Vector, call, splat, vector_type


class Simd(types.Type):
    """A type whose values have one element for each row of a tile of `bits`-bit floats."""

    mutable = True  # Otherwise Numba would compile `+=` as `+`.

    def __init__(self, bits: int, *details: object) -> None:
        self.bits = bits
        super().__init__(f"{type(self).__name__}{(bits, *details)}")

    @property
    def vector(self) -> ir.VectorType:
        return vector_type(self.bits)


class Lanes(Simd):
    """Floats."""


class Mask(Simd):
    """Truth values."""


register_model(Lanes)(lambda dmm, kind: models.PrimitiveModel(dmm, kind, kind.vector))
register_model(Mask)(
    lambda dmm, kind: models.PrimitiveModel(
        dmm, kind, ir.VectorType(ir.IntType(1), kind.vector.count)
    )
)


def define(word: Any, result: Callable[..., Any], *patterns: tuple[Any, ...]) -> Callable[..., Any]:
    """Give `word` a compiled meaning, for argument types that match one of the patterns.

    `result` maps argument types to the result's type, or to None to decline them.
    """

    class Template(templates.AbstractTemplate):
        key = word

        def generic(self, arguments: tuple[Any, ...], keywords: object) -> Any:
            kinds = [types.unliteral(kind) for kind in arguments]
            if any(_matches(kinds, pattern) for pattern in patterns) and (kind := result(*kinds)):
                return kind(*kinds)
            return None

    templates.infer_global(word)(Template)

    def register(emit: Callable[..., Any]) -> Callable[..., Any]:
        for pattern in patterns:
            lower_builtin(word, *pattern)(emit)
        return emit

    return register


def _matches(kinds: list[Any], pattern: tuple[Any, ...]) -> bool:
    if isinstance(pattern[-1], types.VarArg):
        pattern = pattern[:-1] + (pattern[-1].dtype,) * (len(kinds) - len(pattern) + 1)
    return len(kinds) == len(pattern) and all(map(isinstance, kinds, pattern))


def widen(context: Any, builder: Any, value: Any, kind: Any, bits: int) -> Vector:
    """Repeat a plain number or truth value in every row."""
    if not isinstance(kind, Simd):
        if not isinstance(kind, types.Boolean):
            value = context.cast(builder, value, kind, types.Float(f"float{bits}"))
        value = splat(builder, value, vector_type(bits).count)
    return Vector(builder, value)


def _bits(*kinds: Any) -> int:
    return next(kind.bits for kind in kinds if isinstance(kind, Simd))


def _rowwise(word: Any, emit: Callable[..., Vector], result: type, *patterns: Any) -> None:
    @define(word, lambda *kinds: result(_bits(*kinds)), *patterns)
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = signature.return_type.bits
        pairs = zip(values, signature.args, strict=True)
        return emit(*(widen(context, builder, value, kind, bits) for value, kind in pairs)).value


ONE = [(Lanes,)]
TWO = [(Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)]
TWO_MASKS = [(Mask, Mask), (Mask, types.Boolean), (types.Boolean, Mask)]
CHOICES = [
    *((Mask, *pair) for pair in [*TWO, (types.Number, types.Number)]),
    *((types.Boolean, *pair) for pair in TWO),
]

# Only a running total may fuse with a product. Elsewhere a·b − a·b must be zero, as in NumPy.
_rowwise(operator.add, lambda a, b: a.new(a.builder.fadd(a.value, b.value)), Lanes, *TWO)
_rowwise(operator.sub, lambda a, b: a.new(a.builder.fsub(a.value, b.value)), Lanes, *TWO)
_word: Any
for _word in (operator.mul, operator.truediv, operator.iadd, operator.isub, operator.imul):
    _rowwise(_word, _word, Lanes, *TWO)
for _word in (operator.lt, operator.le, operator.gt, operator.ge):
    _rowwise(_word, _word, Mask, *TWO)
for _word in (operator.and_, operator.or_):
    _rowwise(_word, _word, Mask, *TWO_MASKS)
for _name in ("exp", "expm1", "log", "log1p"):
    _rowwise(getattr(math, _name), getattr(elementary, _name), Lanes, *ONE)
_rowwise(math.hypot, elementary.hypot, Lanes, *TWO)
_rowwise(math.sqrt, lambda x: x.intrinsic("sqrt"), Lanes, *ONE)
_rowwise(abs, abs, Lanes, *ONE)
_rowwise(operator.neg, operator.neg, Lanes, *ONE)
_rowwise(operator.eq, Vector.equals, Mask, *TWO)
_rowwise(operator.ne, Vector.differs, Mask, *TWO)
_rowwise(loop_words.negated, operator.invert, Mask, (Mask,))
_rowwise(loop_words.where, lambda condition, a, b: b.replaced(condition, a), Lanes, *CHOICES)
_rowwise(loop_words.maximum, lambda a, b: b.replaced((a > b) | a.differs(a), a), Lanes, *TWO)
_rowwise(loop_words.minimum, lambda a, b: b.replaced((a < b) | a.differs(a), a), Lanes, *TWO)
_rowwise(loop_words.ordinary, elementary.ordinary, Mask, *ONE)


def _from_c_library(word: Any, context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Call a function one row at a time."""
    kind = signature.return_type
    number = types.Float(f"float{kind.bits}")
    scalar = context.get_function(word, number(*[number] * len(values)))
    pairs = zip(values, signature.args, strict=True)
    vectors = [widen(context, builder, *pair, kind.bits).value for pair in pairs]
    slot = cgutils.alloca_once(builder, kind.vector)
    results = builder.bitcast(slot, kind.vector.element.as_pointer())
    with cgutils.for_range(builder, cgutils.intp_t(kind.vector.count)) as loop:
        elements = [builder.extract_element(vector, loop.index) for vector in vectors]
        builder.store(scalar(builder, elements), builder.gep(results, [loop.index]))
    return builder.load(slot)


def _periodic(word: Any, context: Any, builder: Any, signature: Any, values: Any) -> Any:
    angle = Vector(builder, values[0])
    value = getattr(elementary, word.__name__)(angle)
    large = abs(angle) > elementary.LARGEST_ANGLE
    slot = cgutils.alloca_once_value(builder, value.value)
    packed = builder.bitcast(large.value, ir.IntType(large.value.type.count))
    with builder.if_then(cgutils.is_not_null(builder, packed), likely=False):
        exact = angle.new(_from_c_library(word, context, builder, signature, values))
        builder.store(value.replaced(large, exact).value, slot)
    return builder.load(slot)


def _lanes(*kinds: Any) -> Lanes:
    return Lanes(_bits(*kinds))


for _word in (math.erf, math.erfc, math.lgamma, math.gamma, math.atan, math.tanh):
    define(_word, _lanes, *ONE)(partial(_from_c_library, _word))
define(math.pow, _lanes, *TWO)(partial(_from_c_library, math.pow))
for _word in (math.sin, math.cos):
    define(_word, _lanes, *ONE)(partial(_periodic, _word))


@define(operator.pow, lambda base, exponent: base, (Lanes, types.Integer))
def _whole_power(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Raise to a whole power. LLVM turns a constant one into products."""
    base, exponent = values
    kind = signature.return_type
    name = f"llvm.powi.v{kind.vector.count}f{kind.bits}.i32"
    power = call(builder, name, base.type, base, builder.trunc(exponent, ir.IntType(32)))
    power.fastmath.add("contract")
    return power


def _mask_test(word: Any, symbol: str, against: int) -> None:
    @define(word, lambda mask: types.boolean, (Mask,))
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        packed = builder.bitcast(values[0], ir.IntType(values[0].type.count))
        return builder.icmp_signed(symbol, packed, packed.type(against))


_mask_test(loop_words.every, "==", -1)
_mask_test(loop_words.some, "!=", 0)


def _elements(builder: Any, value: Any, kind: Any) -> Any:
    return zip(cgutils.unpack_tuple(builder, value, len(kind)), kind, strict=True)


@define(loop_words.polynomial, lambda x, coefficients: x, (Lanes, types.BaseTuple))
@define(loop_words.nested_polynomial, _lanes, *((*pair, types.BaseTuple) for pair in TWO))
def _polynomial(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    def horner(depth: int, value: Any, kind: Any) -> Vector:
        bits = signature.return_type.bits
        if not isinstance(kind, types.BaseTuple):
            return widen(context, builder, value, kind, bits)
        x = widen(context, builder, values[depth], signature.args[depth], bits)
        return x.polynomial([horner(depth + 1, *pair) for pair in _elements(builder, value, kind)])

    return horner(0, values[-1], signature.args[-1]).value


# Expressions in the sizes alone are plain numbers, on which the words keep their Python meaning.
def _plain(word: Any, result: Any, pattern: tuple[Any, ...]) -> None:
    @define(word, lambda *kinds: result, pattern)
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.compile_internal(builder, word, signature, values)


for _word in (loop_words.every, loop_words.some, loop_words.negated):
    _plain(_word, types.boolean, (types.Boolean,))
for _word in (loop_words.maximum, loop_words.minimum):
    _plain(_word, types.float64, (types.Number, types.Number))
_plain(loop_words.where, types.float64, (types.Boolean, types.Number, types.Number))
_plain(loop_words.polynomial, types.float64, (types.Number, types.UniTuple))
