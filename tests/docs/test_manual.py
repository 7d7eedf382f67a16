"""The manual's code runs, and what is made from the code is up to date."""

import re
import runpy
import shlex
import shutil
import sys

import pytest

import solitaire_agents
import solitaire_env
from solitaire_agents.cli import judging
from solitaire_agents.evaluation import evaluator
from solitaire_agents.training import planning
from solitaire_agents.training.recipes.recipe import Recipe, read_recipe
from solitaire_env.deals import read_deals
from solitaire_env.games import GAMES
from support import ROOT, cli

DOCS = ROOT / "docs"
# Blocks marked `console` install things, or need the libraries of tests/integrations, which also
# runs the examples that pages include.
BLOCK = re.compile(r'^```(python|sh|toml)(?: title="([^"]*)")?\n(?!--8<--)(.*?)^```', re.M | re.S)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(DOCS.rglob("*.md")))
    if BLOCK.search(page.read_text())
]
BRIEF = {
    "steps": 32,
    "env.num_envs": 16,
    "ppo.n_steps": 2,
    "ppo.batch_size": 32,
    "validation.deals": 1,
}


@pytest.fixture
def briefly(monkeypatch):
    """Runs train for one small rollout, and commands take two deals of a full game."""
    resolved = planning.resolved
    monkeypatch.setattr(planning, "resolved", lambda *given: resolved(*given).changed(BRIEF))
    monkeypatch.setattr(planning.Recipe, "changed", _without_minutes(planning.Recipe.changed))
    for module in evaluator, judging:
        monkeypatch.setattr(module, "read_deals", _few_deals)


def _few_deals(game, deals):
    return read_deals(game, deals)[: 2 if game.has_full_deck else 200]


def _without_minutes(changed):
    return lambda recipe, keys: changed(
        recipe, {key: keys[key] for key in keys if key != "minutes"}
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_samples_run_in_order(page, scratch, briefly, monkeypatch):
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    names = {}
    shutil.copytree(ROOT / "leaderboard" / "needle", scratch / "leaderboard" / "needle")
    for language, title, code in BLOCK.findall(page.read_text()):
        if title:
            (scratch / title).parent.mkdir(parents=True, exist_ok=True)
            (scratch / title).write_text(code)
        elif language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            for program, *words in (shlex.split(line, comments=True) for line in code.splitlines()):
                done = cli(*words, *["--positions", 2000] * (words[0] == "review"))
                assert (program, done.code) == ("solitaire-env", 0), (words, done.err)


@pytest.mark.parametrize("shipped", GAMES)
def test_each_games_page_is_made_from_its_rules(shipped):
    page = runpy.run_path(str(ROOT / "scripts" / "game_pages.py"))["page"]
    assert page(GAMES[shipped]) == (DOCS / "games" / f"{shipped}.md").read_text()


@pytest.mark.parametrize("package", [solitaire_env, solitaire_agents])
def test_every_public_name_is_in_the_reference(package):
    text = (DOCS / "reference" / f"{package.__name__}.md").read_text()
    assert [
        name for name in package.__all__ if not re.search(rf"{package.__name__}\.{name}\b", text)
    ] == []


def test_the_citation_names_this_version():
    assert f"\nversion: {solitaire_env.__version__}\n" in (ROOT / "CITATION.cff").read_text()


def test_the_manual_lists_every_default(scratch):
    page = (DOCS / "reference" / "recipes.md").read_text()
    [listed] = [code for _, title, code in BLOCK.findall(page) if title == "defaults.toml"]
    (scratch / "defaults.toml").write_text(listed)
    recipe = read_recipe("defaults.toml")
    assert recipe.model_dump(exclude_unset=True) == Recipe().model_dump(exclude_none=True)


def test_every_page_is_in_the_navigation():
    listed = re.findall(r"[\w/-]+\.md$", (ROOT / "mkdocs.yml").read_text(), re.M)
    assert sorted(listed) == sorted(str(page.relative_to(DOCS)) for page in DOCS.rglob("*.md"))


def test_the_readmes_links_lead_to_files():
    links = re.findall(r"\]\(([^)#]+)", (ROOT / "README.md").read_text())
    assert links and [link for link in links if not (ROOT / link).exists()] == []
