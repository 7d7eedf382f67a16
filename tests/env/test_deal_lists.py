from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from solitaire_agents import evaluate
from solitaire_env.deals import read_deals
from solitaire_env.deals.sets import SEEDS
from solitaire_env.files import read_text
from solitaire_env.games import GAMES

NEEDLE = GAMES["needle"]


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "deals").write_bytes(text.encode(encoding))
    return list(read_deals(NEEDLE, tmp_path / "deals"))


@given(
    st.lists(st.integers(1000, 10**22), min_size=1, unique=True),
    st.sampled_from(["\n", "\r\n", ", ", ";", "\t", "\u00a0", " # fine\n\n"]),
    st.sampled_from(["", "deal\n", "My 20 best deals\n", "# 7\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"]),
)
def test_files_as_people_save_them(tmp_path, deals, separator, title, encoding):
    assert read(tmp_path, title + separator.join(map(str, deals)), encoding) == deals


@pytest.mark.parametrize(
    ("text", "deals"),
    [
        ("deal,moves\n10001,88\n10002,102\n", [10001, 10002]),
        (",deal\n1,10001\n2,10002\n", [10001, 10002]),
        ("#,Deal\n1,10001\n2,10002\n", [10001, 10002]),
        ('deal\n"10,250"\n"11,437"\n', [10250, 11437]),
        ('note,deal\n"a, b","10,250"\n,,\n', [10250]),
        ("sep=;\nMy list;;\n\nRate; Deal number\n0,5;7\n# 8\n0,7;9-10\n", [7, 9, 10]),
        ("moves\tdeal\n88\t3\n", [3]),
        ("deal\n10001.0\n10002.0\n", [10001, 10002]),
        ("hard deals: 10001, 10002\n10003\n", [10001, 10002, 10003]),
        ("1,2,3\n4,5,6\n", [1, 2, 3, 4, 5, 6]),
        ("100,200,300\n", [100, 200, 300]),
        ("9 4 7\n2 8\n", [9, 4, 7, 2, 8]),
        ("Deal #10001\nDeal #10002\n", [10001, 10002]),
        ("Date: 2024-12-25\n5\n6\n", [5, 6]),
        ("moves  deal\n-----  ----\n120    10001\n", [10001]),
        ("deal moves\n10001 120\n", [10001]),
        ("hard deals\n10002 10001\n", [10002, 10001]),
        ("My deal picks\n5\n6\n", [5, 6]),
        ("[10001, 10002]", [10001, 10002]),
        ("# deal\n1.000100e+04\n1.0002E+04\n", [10001, 10002]),
    ],
)
def test_tables_and_labels(tmp_path, text, deals):
    assert read(tmp_path, text) == deals


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("deal\nn/a\n10002\n", "line 2: 'n/a' is not a deal"),
        ("deal\n#N/A\n10002\n", "line 2: '#N/A' is not a deal"),
        ("deal,moves\n#VALUE!,88\n", "line 2: '#VALUE!' is not"),
        ("deal,moves\n,88\n", "line 2: '' is not a deal"),
        ("deal,moves\n10,250,88\n", "line 2: there are 3 cells"),
        ("deal,deal\n1,2\n", "line 1: more than one"),
        ("deal\n10,250\n", "line 2: is '10,250' one deal or several"),
        ("999\n10 250\n11 437\n", "line 2: is '10 250' one deal"),
        ("deal\n10.250\n", "line 2: '10.250' is not"),
        ("deal\n10.000\n", "line 2: '10.000' is not"),
        ("deal\n1.23457E+11\n", "line 2"),
        ("10001,88\n10002,102\n", "line 1: this may be a table"),
        ("seed,moves\n1,88\n", "line 1: this may be a table"),
        ("Total: 2\n5\n6\n", "line 1: is this a title"),
        ("Number of deals: 2\n5\n6\n", "line 1: is this a title"),
        ("deal\n", "no deal numbers"),
        ("name,deal\na,10125\nb,10126\nTotal,20251", "line 4: this row sums up"),
        ("deal;name\n10125;a\n10125.5;Average:", "line 3: this row sums up"),
        ("10125\n10126\nTotal 20251", "line 3: 'Total' is not"),
        ("Try 10001\n10002\n", "line 1: is this a title"),
        ("#10001\n10002\n", "line 1: '#10001' is not"),
        ("Game 10001\n10002\n", "line 1: is this a title"),
        ("deal\n1.000100e+04\n1.01E+04\n", "line 3"),
        ("    deal  moves\n0  10001    120\n1  10002     99\n", "line [12]"),
        ("10'250\n", "one deal or several"),
        ("10,250, 10,300", "is '10,250' one deal or several"),
        ("10 250; 10 300", "is '10 250' one deal or several"),
        ("seed moves\n10001 120\n", "line 1: this may be a table"),
        ("deal moves\n10001 120\n10002\n", "line 3: there are 1 cells"),
        ("Game 10001 (hard)\n10002\n", "line 1: is this a title"),
        ("[[1, 88], [2, 102]]", "is not a deal"),
    ],
)
def test_what_could_mean_two_things_is_named(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)


@given(st.text(st.characters(exclude_categories=["Cc", "Cs"], exclude_characters="\ufeff")))
@example("lr×2")  # noqa: RUF001
@example('# coding: cp1252\nname = "蜘蛛纸牌"')
def test_valid_utf_8_is_always_utf_8(tmp_path, text):
    text = f"\n{text}"  # so that it never starts as a GIF or a PDF does
    (tmp_path / "file").write_bytes(text.encode())
    assert read_text(tmp_path / "file", 10**6) == text


def test_our_own_verdicts_are_a_list():
    assert read_deals(NEEDLE, SEEDS / "needle-test.csv") == list(range(1, 10001))


def test_ranges():
    assert read_deals(NEEDLE, "3 - 5, 9,4") == read_deals(NEEDLE, "3\u20135;9") == [3, 4, 5, 9]
    assert read_deals(NEEDLE, "Test") == range(1, 10001)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "text", ["# best\n1001, 1000", "My favourites\n1001, 1000", "Deal #1001\nDeal #1000"]
)
def test_a_title_of_two_words_heads_no_table_and_a_label_warns_of_nothing(tmp_path, text):
    assert read(tmp_path, text, "utf-8") == [1001, 1000]


@pytest.mark.parametrize(
    "deals", [3, np.int64(3), "1000000-1000002", "deals.csv", Path("deals.csv")]
)
def test_deals_mean_the_same_everywhere(deals, scratch):
    (scratch / "deals.csv").write_text("deal\n1000000-1000002")
    expected, options = [1000000, 1000001, 1000002], {"deals": deals, "deal_order": "sequential"}
    assert gym.make_vec("Needle-v0", 3, **options).reset()[1]["deal"].tolist() == expected
    for env_id in "Needle-v0", "SolitaireText-v0":
        env = gym.make(env_id, **options)
        assert [env.reset()[1]["deal"] for _ in range(4)] == [*expected, expected[0]]
    assert [game["deal"] for game in evaluate("random", "needle", deals=deals).games] == expected
