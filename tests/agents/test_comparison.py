import numpy as np
import pytest

from solitaire_agents import compare, evaluate, load_agent
from solitaire_agents.evaluation.comparison import bars_of
from solitaire_agents.evaluation.intervals import interval_over_runs, student_quantile
from support import cli


def test_students_quantiles():
    found = [student_quantile(freedom) for freedom in (1, 2, 4, 30, 10**6)]
    assert found == pytest.approx([12.706, 4.303, 2.776, 2.042, 1.960], abs=2e-3)


@pytest.mark.parametrize(("runs", "spread"), [(2, 0.1), (2, 0.5), (3, 0.0), (3, 0.15), (8, 0.2)])
def test_the_interval_covers_the_truth_about_95_times_in_100(runs, spread):
    rng, covered = np.random.default_rng(0), []

    def method(hardness):
        skill = rng.normal(0, spread, (runs, 1))
        return (skill + rng.normal(size=(runs, len(hardness))) > hardness).astype(float)

    for _ in range(400):
        hardness = rng.normal(size=200)
        low, high = interval_over_runs(method(hardness))
        least, most = interval_over_runs(method(hardness), method(hardness))
        covered.append([low < 0.5 < high, least < 0 < most])
    assert np.mean(covered, axis=0).min() >= 0.94
    assert (
        runs < 8 or np.mean(covered, axis=0).max() < 0.99
    )  # with few runs it errs on the safe side


def test_the_seeds_of_a_method_are_taken_together(scratch):
    def play(agent, name, **options):
        return evaluate(agent, "needle", deals="10001-10060", name=name, prune=True, **options)

    lucky, unlucky, steady = play("pretrained", "a"), play("random", "a"), play("heuristic", "b")
    assert compare([lucky, steady]).differences[0].ci95[0] > 0
    compared = compare([lucky, steady, unlucky, play("pretrained", "a", sample=True)])
    assert [(one.name, one.runs) for one in compared.methods] == [
        ("a", 2),
        ("b", 1),
        ("a, sampled", 1),
    ]
    assert compared.methods[0].mean == pytest.approx(lucky.win_rate / 2)
    assert compared.differences[0].ci95[0] < 0 < compared.differences[0].ci95[1]
    for index, result in enumerate(compared.results):
        result.save(f"{index}.json")
    assert cli("compare", *(f"{index}.json" for index in range(4))).out == f"{compared}\n"


def test_names_stay_text():
    name = "a|b\n<img src=x> *c* \x1b[2J"
    compared = compare([evaluate("random", "needle", deals=[1], name=name)])
    assert "\x1b" not in str(compared) and len(str(compared).splitlines()) == 3
    assert r"| a\|b\\n&lt;img src=x> \*c\* \\x1b\[2J |" in compared.markdown()
    struck = compare([evaluate("random", "needle", deals=[1], name="a~~b~~ $x$")])
    assert r"| a\~\~b\~\~ \$x\$ |" in struck.markdown()


def test_only_what_is_known_of_a_search_is_claimed():
    def own(observations, masks):
        return masks.argmax(axis=1)

    results = [evaluate(one, "needle", deals=[1]) for one in ("random", "heuristic", own)]
    results.append(evaluate(own, "needle", deals=[1], search="MCTS 64"))
    cells = [line.split(" | ")[1] for line in compare(results).markdown().splitlines()[2:6]]
    assert cells == ["none", "greedy", "not stated", "MCTS 64"]


def test_against_plays_the_same_deals_with_the_same_pruning(scratch):
    evaluate("random", "needle", deals=[5, 3], prune=False).save("a.json")
    _, added = compare(["a.json"], against=["heuristic"]).results
    assert added == evaluate("heuristic", "needle", deals=[5, 3], prune=False)
    out = cli("compare", "a.json", "--against", "heuristic", "pretrained").out
    assert "heuristic" in out and "pretrained" in out


def test_of_one_agents_results_the_largest_counts_in_any_order():
    results = [evaluate("heuristic", "needle", deals=f"10001-{last}") for last in (10005, 10100)]
    for order in results, results[::-1]:
        [method] = compare(order).methods
        assert (method.runs, method.deals, method.mean) == (1, 100, results[1].win_rate)


class Policy:
    def __init__(self, agent):
        self.agent = load_agent("needle", agent)

    def __call__(self, observations, masks):
        return self.agent(observations, masks)


@pytest.mark.parametrize(("name", "runs"), [(None, [1, 1]), ("Policy", [2])])
def test_results_are_runs_of_one_method_only_if_the_user_named_them_alike(name, runs, scratch):
    for agent in "pretrained", "heuristic":
        evaluate(Policy(agent), "needle", deals="10001-10020", name=name).save(f"{agent}.json")
    assert [
        method.runs for method in compare(["pretrained.json", "heuristic.json"]).methods
    ] == runs


@pytest.mark.parametrize("name", [None, "mine"])
def test_one_agent_on_two_sets_of_deals_is_plotted(name, scratch):
    for deals in "10001-10005", "10006-10010":
        evaluate("heuristic", "needle", deals=deals, name=name).save(f"{deals}.json")
    files = sorted(scratch.iterdir())
    assert len(bars_of(compare(files))) == 2
    assert cli("compare", *files, "--plot", "a.png").code == 0 and (scratch / "a.png").exists()
