"""The built manual, in a browser. `.ci/run` builds it first."""

import functools
import http.server
import runpy
import shutil
import threading
from urllib.parse import unquote, urlsplit

import markdown
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright

from solitaire_agents.evaluation.entries import read_entry
from support import ROOT

PHONE, DESKTOP = 390, 1280
# The search lives in a closed shadow root, which a test cannot read.
OPEN_SHADOWS = """
const attach = Element.prototype.attachShadow;
Element.prototype.attachShadow = function () { return attach.call(this, {mode: "open"}); };
"""


@pytest.fixture(scope="module")
def visit():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=ROOT / "site")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium)
            expect.set_options(timeout=60_000)

            def go(name, width, **options):
                """In a context of its own, since a page stores its palette at any time."""
                for context in browser.contexts:
                    context.close()
                page = browser.new_page(viewport={"width": width, "height": 800}, **options)
                page.add_init_script(OPEN_SHADOWS)
                assert page.goto(f"http://127.0.0.1:{server.server_port}/{name}.html").ok
                return page

            yield go
        server.shutdown()


def right_edges(page, selector):
    return page.locator(selector).evaluate_all(
        "all => all.map(e => e.getBoundingClientRect().right)"
    )


@pytest.mark.parametrize("name", ["leaderboard", "unseen", "recipes"])
def test_tables_fit_a_desktop_and_their_win_rates_a_phone(visit, name):
    page = visit(f"benchmark/{name}", DESKTOP)
    assert max(right_edges(page, "article th")) <= right_edges(page, "article")[0] + 1
    page = visit(f"benchmark/{name}", PHONE)
    assert max(right_edges(page, "article th:text-is('Win rate')")) <= PHONE


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_the_methods_scores_and_bars_fit(visit, width):
    page = visit("benchmark/methods", width)
    edge = min(right_edges(page, "article")[0] + 1, width)
    assert max(right_edges(page, "article th:text-is('95% interval'), .chart span")) <= edge
    assert page.locator(".chart figure").count() == 8
    assert page.locator(".chart .bar").first.bounding_box()["width"] > 100


def test_the_four_starts_are_on_the_first_screen_of_a_phone(visit):
    page = visit("index", PHONE)
    for start in "first-agent", "leaderboard", "unseen", "text":
        expect(page.locator(f"article a[href$='/{start}.html']").first).to_be_in_viewport()


@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("mask", "environments"),
        ("--resume", "training"),
        ("guesses", "unseen"),
        ("cuda", "training"),
        ("submit", "joining"),
        ("LLM", "text"),
    ],
)
def test_search_finds_the_right_page_in_its_first_three(visit, words, name):
    page = visit("index", DESKTOP)
    page.click(".md-search__button")
    page.get_by_role("combobox").fill(words)
    found = page.locator("ol li a")
    expect(found.first).to_be_visible()
    first = [link.get_attribute("href") for link in found.all()[:3]]
    assert any(f"/{name}.html" in link for link in first), first


def test_every_link_has_its_page_and_anchor_and_every_table_its_headings():
    pages = {
        path: BeautifulSoup(path.read_text(), "html.parser").article
        for path in (ROOT / "site").rglob("*.html")
        if path.name != "404.html"
    }
    assert pages
    for path, article in pages.items():
        for element in article.select("a[href], img"):
            link = urlsplit(element.get("href") or element["src"])
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            if not link.scheme:
                assert target.is_file(), (path, link)
                assert not link.fragment or pages[target].find(id=link.fragment), (path, link)
        assert all(heading.get_text().strip() for heading in article.select("th")), path


def test_the_night_is_dark(visit):
    page = visit("index", PHONE, color_scheme="dark")
    expect(page.locator("body")).to_have_attribute("data-md-color-scheme", "slate")


@pytest.mark.parametrize("length", [24, 31, 100])
@pytest.mark.parametrize("word", ["W", "Many steps, "])
def test_the_longest_texts_of_an_entry_fit(visit, word, length):
    ranking = runpy.run_path(str(ROOT / "benchmarks" / "leaderboard.py"))["ranking"]
    entry = read_entry(ROOT / "leaderboard/klondike/random.toml", replay=False)
    text = (word * 100)[:length]
    facts = entry.facts.model_copy(update={"name": text[:40], "search": text, "training": text})
    table = markdown.markdown(ranking([entry, entry._replace(facts=facts)]), extensions=["tables"])
    for width, heading in (DESKTOP, "CPU"), (PHONE, "Win rate"):
        page = visit("benchmark/unseen", width)
        page.locator("article table").nth(1).evaluate("(old, html) => old.outerHTML = html", table)
        edge = right_edges(page, f"article th:text-is('{heading}')")[1]
        assert edge <= min(right_edges(page, "article")[0] + 1, width)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("solitaire_agents", ["win_rate", "ci95", "training_win_rate", "latest", "verdict"]),
        ("solitaire_env", ["(n, actions)", "(positions, rewards, over)"]),
    ],
)
def test_the_reference_shows_attributes_and_shapes(visit, name, words):
    text = visit(f"reference/{name}", PHONE).inner_text("article")
    assert [word for word in words if word not in text] == []
