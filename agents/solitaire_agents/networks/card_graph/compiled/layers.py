"""Operations on the rows of float32 matrices, whose width is a multiple of `WIDTH_STEP`.

The one layer is a *linked product*, `out[i] += sum(source[links[i, k]] @ weights[k] for each k)`,
which gathers as it multiplies. It works on four rows at a time, so `out` and `links` must have
room for `rows` rounded up to a multiple of four; the spare rows of `out` get junk.
"""

from solitaire_agents.networks.card_graph.compiled.arrays import Block, Links, Matrices, Matrix
from solitaire_agents.networks.card_graph.compiled.simd import (
    LANES,
    constant,
    load,
    multiply_add,
    spread,
    store,
    total,
    where_greater,
)
from solitaire_agents.networks.card_graph.layout import ROW_BLOCK, WIDTH_STEP, round_up
from solitaire_env.runtime.jit import as_int, helper, large_helper

padded_rows = helper(round_up)


@helper
def set_row(out: Matrix, row: int, source: Matrix, source_row: int) -> None:
    for column in range(0, out.shape[1], LANES):
        store(out, row, column, load(source, source_row, column))


@helper
def add_row(out: Matrix, row: int, source: Matrix, source_row: int, scale: float) -> None:
    for column in range(0, out.shape[1], LANES):
        block = load(source, source_row, column)
        store(out, row, column, multiply_add(block, constant(scale), load(out, row, column)))


@helper
def zero_rows(out: Matrix, start: int, stop: int) -> None:
    for row in range(start, stop):
        for column in range(0, out.shape[1], LANES):
            store(out, row, column, constant(0.0))


@helper
def zero_spare_rows(out: Matrix, rows: int) -> None:
    """Left alone, their junk could be denormal, which is slow, or NaN."""
    zero_rows(out, rows, padded_rows(rows))


@helper
def dot(left: Matrix, row: int, right: Matrix) -> float:
    """The product of a row of `left` and the only row of `right`."""
    products = constant(0.0)
    for first in range(0, WIDTH_STEP, LANES):
        part = constant(0.0)
        for column in range(first, left.shape[1], WIDTH_STEP):
            part = multiply_add(load(left, row, column), load(right, 0, column), part)
        products = products + part
    return total(products)  # type: ignore[no-any-return]


@helper
def keep_active(values: Matrix, activations: Matrix, rows: int) -> None:
    """Zero `values` where `activations` is not positive: a ReLU, or its gradient."""
    for row in range(rows):
        for column in range(0, values.shape[1], LANES):
            # Without the added zero LLVM makes this a masked store, which AMD processors crawl on.
            gate = load(activations, row, column)
            block = load(values, row, column) + constant(0.0)
            store(values, row, column, where_greater(gate, constant(0.0), block))


@helper
def _load_rows(matrix: Matrix, row: int, column: int) -> tuple[Block, Block, Block, Block]:
    return (
        load(matrix, row, column),
        load(matrix, row + 1, column),
        load(matrix, row + 2, column),
        load(matrix, row + 3, column),
    )


@helper
def _store_rows(
    matrix: Matrix, row: int, column: int, blocks: tuple[Block, Block, Block, Block]
) -> None:
    for offset in range(ROW_BLOCK):
        store(matrix, row + offset, column, blocks[offset])


@large_helper
def linked_product(out: Matrix, source: Matrix, links: Links, weights: Matrices, rows: int) -> None:
    for column in range(0, out.shape[1], LANES):
        for row in range(0, rows, ROW_BLOCK):
            sum0, sum1, sum2, sum3 = _load_rows(out, row, column)
            for link in range(len(weights)):
                matrix = weights[link]
                row0 = as_int(links[row, link])
                row1 = as_int(links[row + 1, link])
                row2 = as_int(links[row + 2, link])
                row3 = as_int(links[row + 3, link])
                for inner in range(len(matrix)):
                    block = load(matrix, inner, column)
                    sum0 = multiply_add(spread(source, row0, inner), block, sum0)
                    sum1 = multiply_add(spread(source, row1, inner), block, sum1)
                    sum2 = multiply_add(spread(source, row2, inner), block, sum2)
                    sum3 = multiply_add(spread(source, row3, inner), block, sum3)
            _store_rows(out, row, column, (sum0, sum1, sum2, sum3))


@helper
def _add_block(out: Matrix, row: int, column: int, block: Block) -> None:
    store(out, row, column, load(out, row, column) + block)


@large_helper
def add_weight_gradient(
    d_weights: Matrices, d_out: Matrix, source: Matrix, links: Links, rows: int
) -> None:
    """Add a linked product's gradient with respect to its weights."""
    for link in range(len(d_weights)):
        d_matrix = d_weights[link]
        for column in range(0, d_out.shape[1], LANES):
            for inner in range(0, len(d_matrix), ROW_BLOCK):
                sum0, sum1, sum2, sum3 = _load_rows(d_matrix, inner, column)
                for row in range(rows):
                    block = load(d_out, row, column)
                    linked = as_int(links[row, link])
                    sum0 = multiply_add(spread(source, linked, inner), block, sum0)
                    sum1 = multiply_add(spread(source, linked, inner + 1), block, sum1)
                    sum2 = multiply_add(spread(source, linked, inner + 2), block, sum2)
                    sum3 = multiply_add(spread(source, linked, inner + 3), block, sum3)
                _store_rows(d_matrix, inner, column, (sum0, sum1, sum2, sum3))


@large_helper
def add_source_gradient(
    d_source: Matrix, d_out: Matrix, links: Links, transposed: Matrices, rows: int
) -> None:
    """Add a linked product's gradient with respect to its source."""
    zero_spare_rows(d_out, rows)
    for link in range(len(transposed)):
        matrix = transposed[link]
        for column in range(0, d_source.shape[1], LANES):
            for row in range(0, rows, ROW_BLOCK):
                sum0 = sum1 = sum2 = sum3 = constant(0.0)
                for inner in range(len(matrix)):
                    block = load(matrix, inner, column)
                    sum0 = multiply_add(spread(d_out, row, inner), block, sum0)
                    sum1 = multiply_add(spread(d_out, row + 1, inner), block, sum1)
                    sum2 = multiply_add(spread(d_out, row + 2, inner), block, sum2)
                    sum3 = multiply_add(spread(d_out, row + 3, inner), block, sum3)
                _add_block(d_source, as_int(links[row, link]), column, sum0)
                _add_block(d_source, as_int(links[row + 1, link]), column, sum1)
                _add_block(d_source, as_int(links[row + 2, link]), column, sum2)
                _add_block(d_source, as_int(links[row + 3, link]), column, sum3)
