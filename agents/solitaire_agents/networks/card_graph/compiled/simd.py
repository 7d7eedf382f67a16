"""Blocks of floats that stay in vector registers.

LLVM maps a block onto whatever vectors the processor has. Every operation here is exactly rounded,
and no sum's order depends on the size of a block, so the network gives the same bits on every
processor that has a fused multiply-add. On one that has none, the last bits differ.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import lower_builtin, models, register_model, type_callable

from solitaire_agents.networks.card_graph.layout import WIDTH_STEP
from solitaire_env.runtime.jit import intrinsic

# A product keeps five blocks in registers. Without AVX-512 only half-size ones fit.
LANES = WIDTH_STEP if "+avx512f" in get_host_cpu_features() else WIDTH_STEP // 2

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INDICES = ir.VectorType(ir.IntType(32), LANES)
_ZEROS = ir.Constant(_FLOATS, [0.0] * LANES)


class _BlockType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("FloatBlock")


_BLOCK = _BlockType()
register_model(_BlockType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _add_operator(symbol: Any, instruction: str) -> None:
    type_callable(symbol)(lambda _: lambda left, right: _BLOCK if left == right == _BLOCK else None)
    lower_builtin(symbol, _BLOCK, _BLOCK)(
        lambda _context, builder, _signature, args: getattr(builder, instruction)(*args)
    )


_add_operator(operator.add, "fadd")
_add_operator(operator.mul, "fmul")


def _cell(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """A pointer to `matrix[row, column]`, the first three arguments."""
    kind = signature.args[0]
    matrix = context.make_array(kind)(context, builder, args[0])
    return cgutils.get_item_pointer(
        context, builder, kind, matrix, args[1:3], boundscheck=context.enable_boundscheck
    )


def _spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_ZEROS, value, ir.Constant(ir.IntType(32), 0))
    return builder.shuffle_vector(first, _ZEROS, ir.Constant(_INDICES, [0] * LANES))


@intrinsic
def load(_context: Any, matrix: Any, _row: Any, _column: Any) -> Any:
    """The block that starts at `matrix[row, column]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cell = _cell(context, builder, signature, args)
        return builder.load(builder.bitcast(cell, _FLOATS.as_pointer()), align=4)

    return _BLOCK(matrix, types.intp, types.intp), generate


@intrinsic
def store(_context: Any, matrix: Any, _row: Any, _column: Any, _block: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cell = _cell(context, builder, signature, args)
        builder.store(args[3], builder.bitcast(cell, _FLOATS.as_pointer()), align=4)

    return types.void(matrix, types.intp, types.intp, _BLOCK), generate


@intrinsic
def spread(_context: Any, matrix: Any, _row: Any, _column: Any) -> Any:
    """`matrix[row, column]` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _spread(builder, builder.load(_cell(context, builder, signature, args)))

    return _BLOCK(matrix, types.intp, types.intp), generate


@intrinsic
def constant(_context: Any, _value: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _spread(builder, args[0])

    return _BLOCK(types.float32), generate


@intrinsic
def multiply_add(_context: Any, _left: Any, _right: Any, _addend: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32")
        return builder.call(fused, args)

    return _BLOCK(_BLOCK, _BLOCK, _BLOCK), generate


@intrinsic
def where_greater(_context: Any, _left: Any, _right: Any, _block: Any) -> Any:
    """`block` in the lanes where `left > right`, and zero in the others."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", args[0], args[1]), args[2], _ZEROS)

    return _BLOCK(_BLOCK, _BLOCK, _BLOCK), generate


@intrinsic
def total(_context: Any, _block: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        block = args[0]
        distance = LANES
        while distance := distance // 2:
            partners = ir.Constant(_INDICES, [lane ^ distance for lane in range(LANES)])
            block = builder.fadd(block, builder.shuffle_vector(block, _ZEROS, partners))
        return builder.extract_element(block, ir.Constant(ir.IntType(32), 0))

    return types.float32(_BLOCK), generate
