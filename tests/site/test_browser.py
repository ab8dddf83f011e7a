"""The built book in a real browser."""

import json
from pathlib import Path

import pytest

from derivable.authoring.project.layout import Project

PROJECT = Project(Path(__file__).parents[2])
PAGES = [p.relative_to(PROJECT.root).with_suffix(".html").as_posix() for p in PROJECT.pages]
FAULTS = r"""() => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    const overflow = () => document.documentElement.scrollWidth - window.innerWidth;
    const closed = overflow();
    all("article details").forEach((fold) => (fold.open = true));
    const prose = document.querySelector("article").cloneNode(true);
    prose.querySelectorAll("pre, code, mjx-container, script").forEach((node) => node.remove());
    const markup = /\\[a-zA-Z([]+.{0,20}|\$[^$\s][^$]*\$|\{(eq|eval|doc)\}/g;
    return [
        ...all("mjx-merror").map((node) => `math error: ${node.textContent}`),
        ...all("mtext[mathcolor=red]").map((node) => `unknown command: ${node.textContent}`),
        ...(prose.textContent.match(markup) || []).map((text) => `raw markup: ${text}`),
        ...all("article img").filter((image) => /^(\S+\.(png|svg|jpg))?$/.test(image.alt))
            .map((image) => `no alt text: ${image.src.slice(0, 200)}`),
        ...all(".output.stderr").map((node) => `a cell warned: ${node.textContent}`),
        ...[closed, overflow()].filter((excess) => excess > 0)
            .map((excess) => `scrolls sideways by ${excess} px`),
    ];
}"""


def visit(tab, page):
    tab.goto(page)
    tab.evaluate(
        "async () => { await window.MathJax?.startup?.promise; await document.fonts.ready }"
    )


@pytest.mark.parametrize("page", PAGES)
def test_page_is_sound_on_a_phone(tab, page):
    visit(tab, page)
    assert tab.evaluate(FAULTS) == []


def test_faults_would_be_seen(tab):
    visit(tab, "derivations/expected_squared_length.html")
    tab.locator("article").evaluate(
        r"""async (article) => {
            article.insertAdjacentHTML("beforeend", `<span class="math">\\(\\frac{\\)</span>
                <span class="math">\\(\\nonsense\\) \\(x^^2\\)</span>`);
            await MathJax.typesetPromise();
            article.insertAdjacentHTML("beforeend", "<img> \\alpha");
            document.body.insertAdjacentHTML("beforeend", "<div style='width: 900px'>wide</div>");
        }"""
    )
    kinds = {fault.split()[0].rstrip(":") for fault in tab.evaluate(FAULTS)}
    assert kinds == {"math", "unknown", "raw", "no", "scrolls"}


def test_the_front_door_and_search(tab):
    tab.set_viewport_size({"width": 1300, "height": 900})
    tab.goto("./")
    tab.locator("button.search-button__button:visible").click()
    tab.keyboard.type("Mahalanobis")
    tab.keyboard.press("Enter")
    tab.locator("#search-results a[href*='derivations/gaussian.html']").first.click()
    assert "The Gaussian" in tab.locator("article h1").inner_text()


def test_an_equation_shows_its_number_verdict_sympy_and_code(tab):
    visit(tab, "derivations/gaussian.html")
    equation = tab.locator("#equation-gaussian-logpdf")
    assert equation.locator(".dv-number").inner_text().startswith("(1.")
    assert "proved" in equation.inner_text()
    for fold, words in (("SymPy", "derive("), ("Code", "def diagonal_logpdf(")):
        assert words not in equation.inner_text()
        equation.locator("summary", has_text=fold).click()
        assert words in equation.inner_text()


def test_the_welcome_page_shows_its_counterexample(tab):
    visit(tab, "book/index.html")
    words = tab.locator(".dv-kind-refutation").inner_text()
    assert "refuted" in words and "5.25" in words


def test_a_link_opens_the_fold_that_holds_its_function(tab):
    visit(tab, "derivations/gaussian.html#function-full_factors")
    assert tab.locator("#function-full_factors").is_visible()


@pytest.mark.parametrize("chapter", ["vmf", "expected_length", "optimising_indices"])
def test_a_slider_changes_its_figure(tab, chapter):
    visit(tab, f"derivations/{chapter}.html")
    figure, frames = tab.locator("figure.dv-slider").first, set()
    for key in ("Home", "End"):
        figure.locator("input[type=range]").press(key)
        frames.add(figure.locator("img:visible").get_attribute("src"))
    assert len(frames) == 2


def test_a_chapter_downloads(tab):
    visit(tab, "derivations/expected_squared_length.html")
    with tab.expect_download() as started:
        tab.locator(".dv-download a").click()
    assert started.value.suggested_filename == "expected_squared_length.ipynb"
    assert json.loads(started.value.path().read_bytes())["nbformat"] == 4
