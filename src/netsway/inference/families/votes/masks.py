"""Arithmetic on a row of numbers under a row of bits, in vector instructions.

The compiler does not find these forms by itself. All rows are contiguous. Bit t of a row of words
belongs to number t, and `words` is a multiple of 8.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import float32, int64, void
from numba.core import cgutils
from numba.extending import intrinsic

_WORD = ir.IntType(64)
_FLAGS, _LINE = ir.VectorType(ir.IntType(1), 64), ir.VectorType(_WORD, 8)
_FLOATS, _BYTES = ir.VectorType(ir.FloatType(), 64), ir.VectorType(ir.IntType(8), 64)


class _Code:
    """What the intrinsics share in writing their instructions. Arguments go by their place."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.context, self.builder = context, builder
        self.types, self.arguments = signature.args, arguments

    def place(self, argument: int, kind: Any, index: Any) -> Any:
        """Return the address of item `index` of an array that is read as items of this kind."""
        maker = self.context.make_array(self.types[argument])
        start = maker(self.context, self.builder, self.arguments[argument]).data
        start = self.builder.bitcast(start, kind.as_pointer())
        return self.builder.gep(start, [index], source_etype=kind)

    def load(self, argument: int, kind: Any, index: Any) -> Any:
        return self.builder.load(self.place(argument, kind, index), align=1, typ=kind)

    def flags(self, argument: int, index: Any) -> Any:
        return self.builder.bitcast(self.load(argument, _WORD, index), _FLAGS)

    def repeated(self, value: Any, kind: Any) -> Any:
        first = self.builder.insert_element(kind(ir.Undefined), value, ir.IntType(32)(0))
        zeros = ir.VectorType(ir.IntType(32), kind.count)(None)
        return self.builder.shuffle_vector(first, first, zeros)

    @contextmanager
    def each(self, count: Any) -> Iterator[Any]:
        with cgutils.for_range(self.builder, count) as loop:
            yield loop.index

    def call(self, name: str, result: Any, *values: Any, **options: Any) -> Any:
        kind = ir.FunctionType(result, [value.type for value in values])
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}")
        return self.builder.call(function, values, **options)


@intrinsic
def write_where(_context: Any, words: Any, mask: Any, base: Any, step: Any, out: Any) -> Any:
    """Fill `out` with a float32 `base`, and `step` more wherever `mask` has a 1."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = _Code(context, builder, signature, arguments)
        no = code.repeated(arguments[2], _FLOATS)
        yes = code.repeated(builder.fadd(arguments[2], arguments[3]), _FLOATS)
        with code.each(arguments[0]) as w:
            chosen = builder.select(code.flags(1, w), yes, no)
            builder.store(chosen, code.place(4, _FLOATS, w), align=4)

    return void(int64, mask, float32, float32, out), build


@intrinsic
def add_where(_context: Any, words: Any, mask: Any, value: Any, out: Any) -> Any:
    """Add a float32 `value` to `out` wherever `mask` has a 1."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = _Code(context, builder, signature, arguments)
        added = code.repeated(arguments[2], _FLOATS)
        with code.each(arguments[0]) as w:
            old = code.load(3, _FLOATS, w)
            new = builder.select(code.flags(1, w), builder.fadd(old, added), old)
            builder.store(new, code.place(3, _FLOATS, w), align=4)

    return void(int64, mask, float32, out), build


@intrinsic
def sum_where(_context: Any, words: Any, mask: Any, values: Any) -> Any:
    """Return the sum of the float32 `values` at which `mask` has a 1."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        code = _Code(context, builder, signature, arguments)
        total = cgutils.alloca_once_value(builder, _FLOATS(None))
        with code.each(arguments[0]) as w:
            old = builder.load(total)
            new = builder.fadd(old, code.load(2, _FLOATS, w))
            builder.store(builder.select(code.flags(1, w), new, old), total)
        parts = ir.FloatType()(0), builder.load(total)
        return code.call("vector.reduce.fadd.v64f32", ir.FloatType(), *parts, fastmath=["reassoc"])

    return float32(int64, mask, values), build


@intrinsic
def write_digit(_context: Any, words: Any, levels: Any, digit: Any, plane: Any) -> Any:
    """Write one binary digit of each of the uint8 `levels` as the bits of `plane`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = _Code(context, builder, signature, arguments)
        bit = builder.trunc(builder.shl(_WORD(1), arguments[2]), _BYTES.element)
        wanted = code.repeated(bit, _BYTES)
        with code.each(arguments[0]) as w:
            digits = builder.and_(code.load(1, _BYTES, w), wanted)
            flags = builder.icmp_unsigned("!=", digits, _BYTES(None))
            builder.store(builder.bitcast(flags, _WORD), code.place(3, _WORD, w))

    return void(int64, levels, int64, plane), build


@intrinsic
def sum_of_levels(_context: Any, words: Any, a: Any, b: Any, digits: Any, planes: Any) -> Any:
    """Return the sum of the levels at which both `a` and `b` have a 1, by Horner's rule.

    The flat `planes` hold the levels' digits, `words` for each, from the highest to the lowest.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        code = _Code(context, builder, signature, arguments)
        lines = builder.lshr(arguments[0], _WORD(3))
        total, part = (cgutils.alloca_once_value(builder, _LINE(None)) for _ in range(2))
        with code.each(lines) as line:
            both = builder.and_(code.load(1, _LINE, line), code.load(2, _LINE, line))
            builder.store(_LINE(None), part)
            with code.each(arguments[3]) as digit:
                plane = code.load(4, _LINE, builder.add(builder.mul(digit, lines), line))
                count = code.call("ctpop.v8i64", _LINE, builder.and_(both, plane))
                old = builder.load(part)
                builder.store(builder.add(builder.add(old, old), count), part)
            builder.store(builder.add(builder.load(total), builder.load(part)), total)
        return code.call("vector.reduce.add.v8i64", _WORD, builder.load(total))

    return int64(int64, a, b, int64, planes), build
