"""Names for the arrays that kernels take. Numba types them itself, so these are for the reader."""

from typing import Any, TypeAlias

Table: TypeAlias = Any  # int8 [card, field]: one position, or one "cards" observation
Tables: TypeAlias = Any  # a Table for each row
MoveSets: TypeAlias = Any  # int64 [target]: the set of cards that may move there
Mask: TypeAlias = Any  # int8 [action]
Masks: TypeAlias = Any
Observation: TypeAlias = Any  # flat: int8, or float32 for "features"
Observations: TypeAlias = Any
FeatureBytes: TypeAlias = Any  # int8 [card, field]: "features" before scaling, kept between moves
FeatureCaches: TypeAlias = Any  # FeatureBytes for each row
History: TypeAlias = Any  # int64: the keys seen in one game, as history.py lays them out
Histories: TypeAlias = Any
DealWords: TypeAlias = Any  # uint32: a deal's number, low word first
DealRows: TypeAlias = Any  # DealWords for each row
Deck: TypeAlias = Any  # uint8: the cards in the order of a shuffle
Decks: TypeAlias = Any
Integers: TypeAlias = Any  # int64 [row]
Reals: TypeAlias = Any  # float [row]
Flags: TypeAlias = Any  # bool [row]
RulesArray: TypeAlias = Any  # one record of rules, in an array because Python passes that faster
