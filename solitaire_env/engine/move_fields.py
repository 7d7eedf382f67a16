"""The fields of a row of the `"moves"` observation. The manual says what each one means."""

import numpy as np

from solitaire_env.engine.feature_fields import Group

ROW = Group()

# The move itself.
IS_MOVE = ROW.add("is_move")
GAIN = ROW.add("gain")
IS_DEAL = ROW.add("is_deal")
SCORES = ROW.add("scores")
TO_RESERVE = ROW.add("to_reserve")
TO_EMPTY = ROW.add("to_empty")
JOINS_SUIT = ROW.add("joins_suit")
FROM_RESERVE = ROW.add("from_reserve")
LEAVES_PARENT = ROW.add("leaves_parent")
SPLITS_SUIT = ROW.add("splits_suit")
RANK = ROW.add("rank", divisor=12)
CARDS = ROW.add("cards", divisor=4)
URGENCY = ROW.add("urgency")

# The pile that it leaves.
TURNS_UP = ROW.add("turns_up")
EMPTIES_COLUMN = ROW.add("empties_column")
SOURCE_CARDS = ROW.add("source_cards", divisor=8)
SOURCE_BREAKS = ROW.add("source_breaks", divisor=4)
SOURCE_STUCK = ROW.add("source_stuck", divisor=4)
SOURCE_URGENCY = ROW.add("source_urgency")
UNCOVERED_CAN_MOVE = ROW.add("uncovered_can_move")
UNCOVERED_TAKES = ROW.add("uncovered_takes")

# The pile that it lands on.
TARGET_CARDS = ROW.add("target_cards", divisor=8)
TARGET_BREAKS = ROW.add("target_breaks", divisor=4)
TARGET_STUCK = ROW.add("target_stuck", divisor=4)
TARGET_URGENCY = ROW.add("target_urgency")
COVERS_LOWER = ROW.add("covers_lower")
COVERED_COULD_MOVE = ROW.add("covered_could_move")

# The position that it leads to.
NEXT_SCORING = ROW.add("next_scoring")
EMPTY_COLUMNS = ROW.add("empty_columns", divisor=2)
FEWEST_STUCK = ROW.add("fewest_stuck", divisor=4)
RESERVE_FULLNESS = ROW.add("reserve_fullness")
BREAKS = ROW.add("breaks", divisor=32)
FACE_DOWN = ROW.add("face_down", divisor=16)
PROGRESS = ROW.add("progress")

# How that position differs from the present one. A flat network learns more from a change than
# from a count, which it would have to compare with those in the other rows.
FIRST_CHANGE = len(ROW.names)
JOINING = ROW.add("joining_change")
BUILDING = ROW.add("building_change")
SHIFTING = ROW.add("shifting_change", divisor=2)
FREE_COLUMNS = ROW.add("free_columns_change")
WITH_LANDING = ROW.add("with_landing_change", divisor=4)
BURIED = ROW.add("buried_change", divisor=2)

WIDTH = len(ROW.names)
SCALES = np.array([1 / divisor for divisor in ROW.divisors.values()], np.float32)
LIMIT = 4.0  # every field is clipped to this, either way
