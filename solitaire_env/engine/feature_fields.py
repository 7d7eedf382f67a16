"""The fields of the `"features"` observation, each declared once.

Fields come in groups, and a game has the groups that its rules call for, in this order. Each
constant is a field's column. In a group that has an `offset_key`, it counts from the column that
the game's record of rules holds under that key.
"""


class Group:
    """Fields that a game has all of, or none of."""

    def __init__(self, offset_key: str | None = None, first: int = 0) -> None:
        self.offset_key = offset_key
        self.names: list[str] = []
        self.divisors: dict[str, int] = {}
        self._first = first

    def add(self, name: str, divisor: int = 1) -> int:
        """Declare the group's next field, and return its column."""
        self.names.append(name)
        self.divisors[name] = divisor
        return self._first + len(self.names) - 1


COMMON = Group()
PILE = COMMON.add("pile")
BELOW = COMMON.add("below")
ABOVE = COMMON.add("above")
INDEX_NAMES = tuple(COMMON.names)  # these three are numbers of piles and cards, not quantities
GONE = COMMON.add("gone")
RANK = COMMON.add("rank")
IS_KING = COMMON.add("is_king")
IS_ACE = COMMON.add("is_ace")
IS_TOP = COMMON.add("is_top")
IS_BOTTOM = COMMON.add("is_bottom")
IS_MOVABLE = COMMON.add("is_movable")
HAS_LANDING = COMMON.add("has_landing")
ON_PARENT = COMMON.add("on_parent")
ON_NEXT_RANK = COMMON.add("on_next_rank")
RANK_GAP = COMMON.add("rank_gap", divisor=8)
CARDS_ABOVE = COMMON.add("cards_above", divisor=8)
CARDS_BELOW = COMMON.add("cards_below", divisor=8)
MOVES_TO_UNCOVER = COMMON.add("moves_to_uncover", divisor=4)
BREAKS_ABOVE = COMMON.add("breaks_above", divisor=4)
BREAKS_BELOW = COMMON.add("breaks_below", divisor=4)
HIGHEST_ABOVE = COMMON.add("highest_above", divisor=8)
PARENTS_BELOW = COMMON.add("parents_below", divisor=2)
COVERS_OWN_PARENT = COMMON.add("covers_own_parent")
EMPTY_COLUMNS = COMMON.add("empty_columns")
HAS_EMPTY_COLUMN = COMMON.add("has_empty_column")

WITH_RESERVE = Group(first=len(COMMON.names))
IN_RESERVE = WITH_RESERVE.add("in_reserve")
RESERVE_SIZE = WITH_RESERVE.add("reserve_size")

WITH_FOUNDATIONS = Group("foundation_feature")
FOUNDATION_DISTANCE = WITH_FOUNDATIONS.add("foundation_distance", divisor=8)
IS_NEXT = WITH_FOUNDATIONS.add("is_next")
COVERS_LOWER = WITH_FOUNDATIONS.add("covers_lower")
COVERS_LOWER_OF_SUIT = WITH_FOUNDATIONS.add("covers_lower_of_suit")

WITH_FACE_DOWN = Group("face_down_feature")
FACE_DOWN = WITH_FACE_DOWN.add("face_down")
FACE_DOWN_BELOW = WITH_FACE_DOWN.add("face_down_below", divisor=4)
TURNS_UP = WITH_FACE_DOWN.add("turns_up")
FACE_DOWN_COUNT = WITH_FACE_DOWN.add("face_down_count", divisor=16)
IS_NEEDED = WITH_FACE_DOWN.add("is_needed")

WITH_STOCK = Group("stock_feature")
IN_TALON = WITH_STOCK.add("in_talon")
IS_WASTE_TOP = WITH_STOCK.add("is_waste_top")
PASS_OFFSET_0 = WITH_STOCK.add("pass_offset_0")
PASS_OFFSET_1 = WITH_STOCK.add("pass_offset_1")
PASS_OFFSET_2 = WITH_STOCK.add("pass_offset_2")
WASTE_OFFSET_0 = WITH_STOCK.add("waste_offset_0")
WASTE_OFFSET_1 = WITH_STOCK.add("waste_offset_1")
WASTE_OFFSET_2 = WITH_STOCK.add("waste_offset_2")
BRINGS_IN_REACH = WITH_STOCK.add("brings_in_reach")
PUTS_OUT_OF_REACH = WITH_STOCK.add("puts_out_of_reach")

LIKE_SPIDER = Group("suit_feature")
RUN_ABOVE = LIKE_SPIDER.add("run_above", divisor=8)
RUN_BELOW = LIKE_SPIDER.add("run_below", divisor=8)
RUNS_BELOW = LIKE_SPIDER.add("runs_below", divisor=8)
CAN_SHIFT = LIKE_SPIDER.add("can_shift")
LANDINGS = LIKE_SPIDER.add("landings", divisor=4)
HAS_OWN_LANDING = LIKE_SPIDER.add("has_own_landing")
TAKERS = LIKE_SPIDER.add("takers", divisor=4)
UNSEEN_PARENTS = LIKE_SPIDER.add("unseen_parents", divisor=4)
UNSEEN_CHILDREN = LIKE_SPIDER.add("unseen_children", divisor=4)
UNSEEN_OWN_PARENTS = LIKE_SPIDER.add("unseen_own_parents", divisor=2)
UNSEEN_OWN_CHILDREN = LIKE_SPIDER.add("unseen_own_children", divisor=2)
SUIT_RANKS_SEEN = LIKE_SPIDER.add("suit_ranks_seen")
IS_SUIT_SEEN = LIKE_SPIDER.add("is_suit_seen")
SHARE_GONE = LIKE_SPIDER.add("share_gone")
SUIT_UP = LIKE_SPIDER.add("suit_up")
SUIT_DOWN = LIKE_SPIDER.add("suit_down")
LINK_NAMES = tuple(LIKE_SPIDER.names[SUIT_UP:])  # numbers of cards, and the last fields of all

GROUPS = (COMMON, WITH_RESERVE, WITH_FOUNDATIONS, WITH_FACE_DOWN, WITH_STOCK, LIKE_SPIDER)
OFFSET_KEYS = tuple(group.offset_key for group in GROUPS if group.offset_key)
# Most fields are cached as small counts, which are divided by these to lie mostly within 0 to 1.
DIVISORS = {name: divisor for group in GROUPS for name, divisor in group.divisors.items()}
