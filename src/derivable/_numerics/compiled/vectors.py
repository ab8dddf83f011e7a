"""Arithmetic on LLVM vectors in ordinary notation. Each operation emits one instruction."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

# One value spans four AVX2 registers, so that four independent chains hide each one's latency.
TILE_BYTES = 128


def vector_type(bits: int) -> ir.VectorType:
    """Return the type that holds one float of every row in a tile."""
    return ir.VectorType(ir.DoubleType() if bits == 64 else ir.FloatType(), TILE_BYTES * 8 // bits)


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    """Call an LLVM intrinsic."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def shuffle(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, picks: Sequence[int]) -> ir.Value:
    """Pick elements from `a` followed by `b`."""
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), list(picks))
    return builder.shuffle_vector(a, b, mask)


def splat(builder: ir.IRBuilder, scalar: ir.Value, count: int) -> ir.Value:
    """Repeat a scalar."""
    blank = ir.Constant(ir.VectorType(scalar.type, count), ir.Undefined)
    first = builder.insert_element(blank, scalar, ir.IntType(32)(0))
    return shuffle(builder, first, blank, [0] * count)


def _arithmetic(for_floats: str, for_integers: str, swap: bool = False) -> Callable[..., Vector]:
    def method(self: Vector, other: Vector | float) -> Vector:
        operands = [self.value, self.like(other).value][:: -1 if swap else 1]
        if self.is_float:
            # Fusing a product into a sum only removes a rounding: NaN and infinity are unaffected.
            return self.new(getattr(self.builder, for_floats)(*operands, flags=["contract"]))
        return self.new(getattr(self.builder, for_integers)(*operands))

    return method


def _comparison(symbol: str) -> Callable[..., Vector]:
    def method(self: Vector, other: Vector | float) -> Vector:
        compare = self.builder.fcmp_unordered if symbol == "!=" else self.builder.fcmp_ordered
        return self.new(compare(symbol, self.value, self.like(other).value))

    return method


@dataclass(eq=False)
class Vector:
    """A vector of floats, integers or truth values, in the function being built."""

    builder: ir.IRBuilder
    value: ir.Value

    __add__ = __radd__ = _arithmetic("fadd", "add")
    __mul__ = __rmul__ = _arithmetic("fmul", "mul")
    __sub__ = _arithmetic("fsub", "sub")
    __rsub__ = _arithmetic("fsub", "sub", swap=True)
    __truediv__ = _arithmetic("fdiv", "")
    __rtruediv__ = _arithmetic("fdiv", "", swap=True)
    __and__ = _arithmetic("", "and_")
    __or__ = _arithmetic("", "or_")
    __lshift__ = _arithmetic("", "shl")
    __rshift__ = _arithmetic("", "lshr")
    __lt__ = _comparison("<")
    __le__ = _comparison("<=")
    __gt__ = _comparison(">")
    __ge__ = _comparison(">=")
    equals = _comparison("==")
    differs = _comparison("!=")

    def __neg__(self) -> Vector:
        return self.new(self.builder.fneg(self.value))

    def __invert__(self) -> Vector:
        return self.new(self.builder.xor(self.value, self.like(1).value))

    def __abs__(self) -> Vector:
        return self.intrinsic("fabs")

    @property
    def is_float(self) -> bool:
        return not isinstance(self.value.type.element, ir.IntType)

    @property
    def width(self) -> int:
        """The bits in one element."""
        element = self.value.type.element
        return element.width if not self.is_float else 64 if element == ir.DoubleType() else 32

    @property
    def info(self) -> np.finfo[Any]:
        return np.finfo(f"float{self.width}")

    def new(self, value: ir.Value) -> Vector:
        return Vector(self.builder, value)

    def like(self, other: Vector | float) -> Vector:
        """Turn a Python number into a constant of this type."""
        if isinstance(other, Vector):
            return other
        number = float(other) if self.is_float else int(other)
        return self.new(ir.Constant(self.value.type, [number] * self.value.type.count))

    def reinterpret(self) -> Vector:
        """View floats as integers, or integers as floats."""
        as_integers = ir.VectorType(ir.IntType(self.width), self.value.type.count)
        target = as_integers if self.is_float else vector_type(self.width)
        return self.new(self.builder.bitcast(self.value, target))

    def intrinsic(self, name: str) -> Vector:
        full_name = f"llvm.{name}.v{self.value.type.count}f{self.width}"
        return self.new(call(self.builder, full_name, self.value.type, self.value))

    def replaced(self, condition: Vector, other: Vector | float) -> Vector:
        """Take `other` where the condition holds."""
        return self.new(self.builder.select(condition.value, self.like(other).value, self.value))

    def polynomial(self, coefficients: Sequence[Vector | float]) -> Vector:
        """Evaluate by Horner's rule. The constant term comes first."""
        value = self.like(coefficients[-1])
        for coefficient in coefficients[-2::-1]:
            value = value * self + coefficient
        return value
