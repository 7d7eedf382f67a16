"""Names for the arrays that the network's kernels take. They are for the reader."""

from typing import Any, TypeAlias

Matrix: TypeAlias = Any  # float32 [row, column]
Matrices: TypeAlias = Any  # float32 [link, in, out]
Links: TypeAlias = Any  # int16 [row, link]: the rows of a source that each row reads
Block: TypeAlias = Any  # floats in a vector register, from simd.py
Features: TypeAlias = Any  # float32 [card, field]: one "features" observation
FeatureTables: TypeAlias = Any  # Features for each row
RowOf: TypeAlias = Any  # int16: each card's row, and then each pile's top card
Actions: TypeAlias = Any  # int16 [move]: one position's allowed actions
ActionRows: TypeAlias = Any
Logits: TypeAlias = Any  # float32 [move]
LogitRows: TypeAlias = Any
