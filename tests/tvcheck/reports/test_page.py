import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from checking import backend_file, tvcheck
from sweeps import write_sweep
from tvcheck.config import RunConfig
from tvcheck.diagnosis.groups import diagnose
from tvcheck.reports import page as html
from tvcheck.reports.report import Report
from tvcheck.results.outcome import PASS, Outcome, Result, Run
from tvcore.suite.reader import Suite
from tvcore.suite.selection import MODES, Filter, select

pytestmark = pytest.mark.tools

MARKUP = "</script><img src=x onerror=alert(1)><!--<script>\"'&amp;"
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
BACKEND = """
    def run(node, inputs):
        if node.op == "halve":
            raise NotImplementedError("no halving")
        result = 2 * inputs[0]
        if node.op == "double" and result.dtype == "int32":
            result[:, 16:] = 0
        return result
"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "the page is tested in Chromium; install it with scripts/test-tools.sh"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture
def visit(browser):
    """Opens a file offline. The page must ask for nothing else, and raise no error or dialog."""
    context, troubles = browser.new_context(offline=True), []

    def visit(path):
        page = context.new_page()
        for event in ("pageerror", "dialog"):
            page.on(event, lambda each: troubles.append(each))
        page.on("console", lambda each: each.type != "error" or troubles.append(each))
        page.on("request", lambda each: each.url == path.as_uri() or troubles.append(each))
        page.goto(path.as_uri())
        return page

    yield visit
    context.close()
    assert not troubles


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    return Suite.open(write_sweep(tmp_path_factory.mktemp("sweep"), ("double", "halve", "twice")))


@pytest.fixture(scope="module")
def written(suite, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    options = "--backend", backend_file(folder, BACKEND), "--mode=plain"
    tvcheck(suite.folder, *options, "--html", folder / "report.html")
    return folder / "report.html"


def write(path, suite, results, groups, text=""):
    run = Run(text, MODES[:5], {}, tuple(results), 0, False, 1.0)
    path.write_text(
        html.render(Report(RunConfig(suite, f"mine{text}"), run, groups)), encoding="utf-8"
    )
    return path


def test_the_page_shows_the_verdict_the_cause_and_the_gaps(visit, written, suite):
    page = visit(written)
    expect(page.locator(".verdict")).to_have_text("FAIL")
    expect(page.locator("header")).to_contain_text(suite.digest)
    expect(page.locator(".cause")).to_contain_text("type == int32 and input.shape[-1] > 16")
    expect(page.locator("#gaps")).to_contain_text("halve 144")


def test_the_error_map_marks_the_wrong_elements_and_reads_them_out(visit, written):
    page = visit(written)
    expect(page.locator("figcaption")).to_contain_text("output[3, 21]")
    error = page.get_by_role("img", name="error")
    opaque = """canvas => Array.from({length: 21}, (_, x) =>
        canvas.getContext("2d").getImageData(x * canvas.width / 21, 0, 1, 1).data[3] == 255)"""
    assert error.evaluate(opaque) == [False] * 16 + [True] * 5
    box = error.bounding_box()
    error.hover(position={"x": box["width"] - 2, "y": box["height"] - 2})
    expect(page.locator("output")).to_have_text("output[2, 20]: expected 126, got 0")


def test_the_matrix_the_filters_and_the_keys_narrow_the_list(visit, written):
    page = visit(written)
    shown = page.locator("#shown")
    expect(shown).to_have_text("100 shown of 432.")
    page.get_by_role("button", name="double, int32: 56 pass, 16 fail").click()
    expect(shown).to_have_text("72 shown of 72.")
    page.get_by_label("status").select_option("fail")
    expect(shown).to_have_text("16 shown of 16.")
    page.keyboard.press("Escape")
    page.keyboard.type("/HALVING 3x21")
    expect(shown).to_have_text("8 shown of 8.")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Show more").click()
    expect(shown).to_have_text("200 shown of 432.")
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page.locator("figure")).to_be_hidden()


def test_the_theme_follows_the_system_until_a_key_switches_it(visit, written):
    page = visit(written)
    light, dark = "rgb(246, 247, 249)", "rgb(17, 20, 26)"
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    page.keyboard.press("t")
    expect(page.locator("body")).to_have_css("background-color", light)


def test_markup_in_names_and_messages_stays_text(visit, suite, tmp_path):
    entry = replace(select(suite, Filter())[0], op=MARKUP)
    results = [Result(entry, "plain", Outcome("crash", MARKUP, data=MARKUP))]
    page = visit(write(tmp_path / "page.html", suite, results, diagnose(suite, results), MARKUP))
    for place in ("h1", "header dl", "summary", ".cause .lines", "#matrix", "#list", "[name=op]"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)
    expect(page.locator("script")).to_have_count(3)


def test_a_hundred_thousand_results_make_a_small_file_and_few_elements(visit, suite, tmp_path):
    first = select(suite, Filter())[0]
    entries = [replace(first, id=f"op{n % 80}/int32/n={n}", op=f"op{n % 80}") for n in range(20000)]
    results = [Result(entry, mode, PASS) for entry in entries for mode in MODES[:5]]
    path = write(tmp_path / "page.html", suite, results, ())
    page = visit(path)
    expect(page.locator("#shown")).to_have_text("100 shown of 100,000.")
    assert path.stat().st_size < 3e6 and page.locator("*").count() < 3000
    page.get_by_label("Search").fill("n=19999")
    expect(page.locator("#list tbody tr")).to_have_count(5)
