import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from checking import backend_file, tvcheck
from pictured import BORDER, copying, rising, spoilt
from sweeps import write_sweep
from tiny_suites import write_suite
from tvcheck.compare.excuses import Excuses
from tvcheck.compare.known_failures import read_known_failures
from tvcheck.compare.tolerances import read_tolerances
from tvcheck.config import RunConfig
from tvcheck.diagnosis.experiments.record import Experiments
from tvcheck.diagnosis.groups import diagnose, group_by_operator
from tvcheck.reports import page as html
from tvcheck.reports.report import Report
from tvcheck.reports.terminal import summary
from tvcheck.results.earlier import Earlier
from tvcheck.results.outcome import PASS, Difference, Outcome, Result, Run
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
WRONG = Outcome("fail", "wrong")
EXCUSED = {
    "known failure": replace(WRONG, known="ticket 7"),
    "stated difference": replace(WRONG, difference=Difference("rounds up", "page 3")),
    "tolerated": Outcome("pass", tolerated=True),
    "declared precision": Outcome("pass", widened=True),
}
WIDE, NARROW = {"width": 1280, "height": 720}, {"width": 360, "height": 640}


@pytest.fixture(scope="module")
def tab():
    """One tab serves all tests, since each new one starts a process."""
    program = shutil.which("chromium")
    assert program, "the page is tested in Chromium; install it with scripts/test-tools.sh"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        context = browser.new_context(offline=True, permissions=["clipboard-read"])
        page, troubles = context.new_page(), []
        for event in ("pageerror", "dialog"):
            page.on(event, lambda each: troubles.append(each))
        page.on("console", lambda each: each.type != "error" or troubles.append(each))
        page.on("request", lambda each: each.is_navigation_request() or troubles.append(each))
        yield page, troubles
        browser.close()


@pytest.fixture
def visit(tab):
    """Opens a file offline. The page must ask for nothing else, and raise no error or dialog."""
    page, troubles = tab

    def visit(path, fragment="", size=WIDE):
        page.set_viewport_size(size)
        if page.url.startswith(path.as_uri()):
            page.goto("about:blank")
        page.goto(path.as_uri() + fragment)
        return page

    troubles.clear()
    yield visit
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


@pytest.fixture(scope="module")
def entries(suite):
    return select(suite, Filter())


@pytest.fixture
def show(visit, tmp_path):
    """Opens the page of a report that is made here."""

    def show(report, size=WIDE):
        path = tmp_path / "page.html"
        path.write_text(html.render(report), encoding="utf-8")
        return visit(path, size=size)

    return show


def report_of(suite, results, config=None, **run):
    modes = tuple(dict.fromkeys(mode for _, mode, _ in results[:7]))
    run = Run(**{"description": "", "modes": modes, "left_out": {}} | run, results=tuple(results))
    groups = group_by_operator([result for result in results if result.outcome.is_unexpected])
    return Report(RunConfig(**{"suite": suite, "backend": "mine"} | (config or {})), run, groups)


def plain(entries, outcomes):
    return [Result(e, "plain", outcome) for e, outcome in zip(entries, outcomes, strict=False)]


def pictured(folder, cases, *fault, **keywords):
    suite = Suite.open(write_suite(folder / "suite", cases))
    results = plain(select(suite, Filter()), [spoilt(case, *fault, **keywords) for case in cases])
    return replace(report_of(suite, results), groups=diagnose(suite, results))


def style(locator, name):
    return locator.evaluate_all(f"all => all.map(each => getComputedStyle(each).{name})")


def wrong_cells(page):
    cells = page.get_by_role("img", name="error").locator("rect.wrong")
    places = cells.evaluate_all("all => all.map(each => each.dataset.at)")
    return {tuple(map(int, place.split(","))) for place in places}


def clipboard(page):
    return page.evaluate("() => navigator.clipboard.readText()")


def test_the_page_shows_the_verdict_the_cause_and_the_gaps(visit, written, suite):
    page = visit(written)
    expect(page.locator(".verdict")).to_have_text("FAIL")
    expect(page.locator("header")).to_contain_text(suite.digest)
    expect(page.locator(".cause")).to_contain_text("type == int32 and input.shape[-1] > 16")
    expect(page.locator("#gaps")).to_contain_text("halve 144")
    expect(page.locator("#gaps small")).to_have_text("144 cases: no halving")
    expect(page.locator(".cause .harm")).to_have_text("garbage on ordinary data")


def test_each_excuse_has_its_own_colour_symbol_count_and_filter(show, suite, entries):
    outcomes = {"fail": WRONG, **EXCUSED, "pass": PASS}
    # One result of the first kind, two of the next and so on, each kind in its own operator.
    results = [
        Result(replace(entries[10 * at + n], op=f"op{at}"), "plain", outcome)
        for at, outcome in enumerate(outcomes.values())
        for n in range(at + 1)
    ]
    page = show(report_of(suite, results))
    tally, cells = page.locator("#standings button"), page.locator("#matrix td:last-child button")
    labels = ["✕1 fail", "⚑2 known failure", "≠3 stated difference", "≈4 tolerated"]
    expect(tally).to_have_text([*labels, "±5 declared precision", "✓6 pass"])
    expect(cells).to_have_text(["✕1", "⚑2", "≠3", "≈4", "±5", "✓6"])
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        assert len(set(style(tally.locator("b"), "color"))) == 6
        assert len(set(style(cells, "backgroundColor"))) == 6
        assert len(set(style(page.locator(".bar i"), "background"))) == 6
    for at, label in enumerate(outcomes):
        tally.nth(at).press("Enter")
        expect(page.locator("#list td:first-child")).to_contain_text([label] * (at + 1))
        expect(page.locator("#shown")).to_have_text(f"{at + 1} shown of {at + 1}.")
    page.get_by_label("status").select_option(label="known failure")
    expect(page.locator("#list")).to_contain_text("known failure: ticket 7")


def filled(page, part):
    """The share of the bar's width that a part of it has."""
    return page.locator(part).bounding_box()["width"] / page.locator(".bar").bounding_box()["width"]


def test_an_interrupted_run_is_not_green_and_lists_what_it_missed(show, suite, entries):
    pending = tuple((entry, "plain") for entry in entries[108:])
    cut = {"interrupted": True, "not_run": 324, "pending": pending}
    page = show(report_of(suite, plain(entries, [PASS] * 108), **cut))
    expect(page.locator(".verdict")).to_have_text("INTERRUPTED")
    assert style(page.locator(".verdict"), "backgroundColor") == ["rgb(154, 90, 0)"]
    assert filled(page, ".bar .pass") == pytest.approx(0.25, abs=0.01)
    expect(page.locator("#reach")).to_contain_text("108 of the suite's 432 cases; cut short")
    expect(page.get_by_role("button", name="double, float32: 36 not run, 36 pass")).to_have_text(
        "?36/72"
    )
    page.get_by_role("button", name="324 not run").press("Enter")
    expect(page.locator("#shown")).to_have_text("100 shown of 324.")


def test_a_run_of_one_case_does_not_look_like_the_whole_suite(show, suite, entries):
    page = show(report_of(suite, plain(entries, [PASS] * 432)))
    assert filled(page, ".bar .pass") > 0.99 and page.title() == "PASS: mine - tvcheck"
    assert style(page.locator(".verdict"), "borderStyle") == ["solid"]
    page = show(report_of(suite, plain(entries, [PASS]), {"selection": Filter(text="1x1,")}))
    assert 0 < filled(page, ".bar .pass") < 0.01 and "part of the suite" in page.title()
    assert style(page.locator(".verdict"), "borderStyle") == ["dashed"]
    expect(page.locator("#reach")).to_have_text("1 of the suite's 432 cases; only -k 1x1,")
    expect(page.locator("#gaps")).to_contain_text("431 cases with all those of 2 operators")
    expect(page.locator("#gaps details")).to_contain_text("halve, twice")


def test_the_matrix_the_filters_and_the_keys_narrow_the_list(visit, written):
    page = visit(written)
    shown = page.locator("#shown")
    expect(shown).to_have_text("100 shown of 432.")
    page.get_by_role("button", name="double, int32: 16 fail, 56 pass").click()
    expect(shown).to_have_text("72 shown of 72.")
    page.get_by_label("status").select_option("fail")
    expect(shown).to_have_text("16 shown of 16.")
    page.keyboard.press("Escape")
    page.keyboard.type("/HALVING 3x21")
    expect(shown).to_have_text("8 shown of 8.")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Show more").press("Enter")
    expect(shown).to_have_text("200 shown of 432.")
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page.locator("figure")).to_be_hidden()


def test_reload_and_back_keep_the_filters_and_the_list_together(visit, written):
    page = visit(written)

    def has(op, text, count):
        expect(page.locator("#shown")).to_contain_text(f"of {count}.")
        expect(page.locator("[name=op]")).to_have_value(op)
        expect(page.locator("[name=text]")).to_have_value(text)

    page.locator("[name=op]").select_option("halve")
    page.keyboard.type("/3x21")
    page.get_by_role("link", name="Operators").press("Enter")
    page.reload()
    has("halve", "3x21", 8)
    page.goto("about:blank")
    for step in (("halve", "3x21", 8), ("halve", "3x21", 8), ("halve", "", 144), ("", "", 432)):
        page.go_back()
        has(*step)
    page.go_forward()
    has("halve", "", 144)
    # A link from another report names what this one lacks.
    page.goto(f"{written.as_uri()}#results?op=triple")
    has("triple", "", 0)


def test_a_cause_has_a_link_that_opens_it(show, visit, suite, entries, tmp_path):
    many = [replace(entry, op=f"op{at}") for at, entry in enumerate(entries[:12])]
    page = show(report_of(suite, plain(many, [WRONG] * 12)))
    last = page.locator("#cause-12 .command")
    expect(last).to_be_hidden()
    page.get_by_role("link", name="Cause 12", exact=True).press("Enter")
    expect(last).to_be_in_viewport()
    link = page.get_by_role("link", name="Link to cause 12").get_attribute("href")
    visit(tmp_path / "page.html", link)
    expect(last).to_be_in_viewport()
    expect(page.locator("#cause-12 summary")).to_be_focused()


def test_the_error_map_marks_the_wrong_elements_and_reads_them_out(visit, written):
    page = visit(written)
    expect(page.locator("figcaption")).to_contain_text("output[0:3, 0:21]")
    assert wrong_cells(page) == {(y, x) for y in range(3) for x in range(16, 21)}
    page.get_by_role("img", name="error").locator('[data-at="2,20"]').hover()
    expect(page.locator("output")).to_have_text("output[2, 20]: expected 126, got 0 (wrong)")
    page.mouse.move(0, 0)


def test_a_border_shows_as_one_on_named_axes_in_a_case_with_an_inside(show, tmp_path):
    sizes = (1, 1, 1, 1), (1, 2, 2, 32), (1, 1, 9, 16), (1, 3, 3, 16), (2, 6, 7, 3)
    page = show(pictured(tmp_path, [rising("avg_pool2d", *size) for size in sizes], BORDER))
    error = page.get_by_role("img", name="error")
    expect(error.locator(".axis")).to_have_text(["OW →", *"0123456", "OH →", *"012345"])
    inside = {(y, x) for y in range(1, 5) for x in range(1, 6)}
    assert wrong_cells(page) == {(y, x) for y in range(6) for x in range(7)} - inside
    expect(error.get_by_text("✕")).to_have_count(22)
    caption = "output[N=0, OH=0:6, OW=0:7, C=0]. Of shape [2, 6, 7, 3], with 22 of its 132 wrong"
    expect(page.locator("figcaption")).to_contain_text(caption)
    page.locator(".maps").press("ArrowDown")
    page.keyboard.press("ArrowRight")
    expect(page.locator("output")).to_have_text("output[0, 1, 1, 0]: expected 25, got 25 (right)")


def test_a_wrong_sign_of_zero_reads_as_one(show, tmp_path):
    case = copying("abs", [1, 0, float("nan")], "float32")
    (data,) = case.data
    signed = replace(data, outputs=(replace(data.outputs[0], signed_zero=True),))
    page = show(pictured(tmp_path, [replace(case, data=(signed,))], [1], -0.0))
    expect(page.locator("output")).to_have_text("output[1]: expected 0.0, got -0.0 (wrong)")
    glyphs = page.get_by_role("img", name="actual").locator("text:not(.axis)")
    expect(glyphs).to_have_text(["\N{MINUS SIGN}", "N"])


def test_a_layout_s_padding_is_not_shown_as_right_values(show, tmp_path):
    page = show(pictured(tmp_path, [rising("mine", 6)], [(1, 1)], layout="C -> C/4 C%4; pad=0"))
    expect(page.locator("figcaption")).to_contain_text("output[C/4=0:2, C%4=0:4]. Of shape [2, 4]")
    expect(page.locator("output")).to_have_text("output[1, 1]: expected 6, got 0 (wrong)")
    page.locator(".maps").press("ArrowRight")
    expect(page.locator("output")).to_have_text("output[1, 2]: padding")


def test_the_keyboard_reaches_and_copies_the_rerun_commands(show, suite, entries):
    odd = replace(entries[1], id="double/it's $HOME~1")
    page = show(report_of(suite, plain([entries[0], odd], [WRONG] * 2)))
    words = ["tvcheck", str(suite.folder), "--backend", "mine", "--mode", "plain", "-k"]
    for key in ("j", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_text("Copied")
    assert shlex.split(clipboard(page)) == [*words, entries[0].id]
    # As on a server without HTTPS, which has only the older way of copying.
    page.evaluate("() => { navigator.clipboard.writeText = undefined; }")
    page.locator("#list .copy").last.press("Enter")
    expect(page.locator(":focus")).to_have_text("Copied")
    assert shlex.split(clipboard(page)) == [*words, odd.id]
    page.keyboard.type("jc")
    expect(page.locator("#said")).to_have_text("Copied")
    assert clipboard(page).endswith(entries[0].id)


def test_a_long_message_is_whole_and_can_be_searched(show, suite, entries):
    log = "\n".join(f"kernel.cl:{n}: note {n * 'x'}" for n in range(80))
    page = show(report_of(suite, plain(entries, [Outcome("crash", log), WRONG])))
    assert page.locator("#cause-1 .lines").text_content() == f"crash: {log}"
    page.get_by_label("Search").fill("kernel.cl:40:")
    expect(page.locator("#shown")).to_have_text("1 shown of 1.")
    assert "kernel.cl:40:" not in page.locator("#list").inner_text()
    page.locator("#list summary").press("Enter")
    assert log in page.locator("#list").inner_text()


def test_a_narrow_window_keeps_the_row_names_as_the_keys_cross_the_matrix(show, suite, entries):
    results = [Result(entry, mode, WRONG) for entry in entries[::72] for mode in MODES]
    page = show(report_of(suite, results), NARROW)
    assert page.evaluate("() => document.documentElement.scrollWidth") <= NARROW["width"]
    page.get_by_role("link", name="Operators").press("Enter")
    for key in ("Tab", "ArrowDown", *["ArrowRight"] * 8):
        page.keyboard.press(key)
    cell, name = page.locator(":focus"), page.get_by_role("rowheader", name="halve")
    expect(cell).to_have_accessible_name("halve, validate: 2 fail")
    assert page.locator("#coverage .scroll").evaluate("box => box.scrollLeft") > 200
    expect(name).to_be_in_viewport(ratio=0.99)
    for _ in range(8):
        page.keyboard.press("ArrowLeft")
    assert cell.bounding_box()["x"] >= name.bounding_box()["x"] + name.bounding_box()["width"]
    page.keyboard.press("Tab")
    expect(page.get_by_label("Search")).to_be_focused()


def baseline(suite, entries, statuses):
    before = {(e.id, "plain"): status for e, status in zip(entries, statuses, strict=True)}
    return Earlier(Path("monday.json"), suite.digest, suite.tier, before, frozenset(), ("plain",))


def test_new_failures_are_marked_in_the_causes_the_matrix_and_the_list(show, suite, entries):
    chosen = [entries[at] for at in (0, 1, 2, 144, 288)]
    earlier = baseline(suite, chosen, ["fail", "pass", "fail", "fail", "pass"])
    results = plain(chosen, [WRONG, WRONG, PASS, WRONG, WRONG])
    page = show(report_of(suite, results, {"baseline": earlier}))
    marks = ["1 result newly failing", "still failing", "newly failing"]
    expect(page.locator("summary .mark")).to_have_text(marks)
    cells = page.locator("#matrix td:last-child")
    expect(cells).to_have_text(["✕2/3, 1 new", "✕1, 1 new", "✕1"])
    marks = ["newly failing"] * 2 + ["still failing"] * 2 + ["fixed"]
    expect(page.locator("#list .mark")).to_have_text(marks)
    page.locator("#changes").get_by_role("button", name="2 newly failing").press("Enter")
    expect(page.locator("#list td:nth-child(2)")).to_have_text([chosen[1].id, chosen[4].id])


def test_the_page_says_all_that_the_summary_says(show, suite, entries, tmp_path):
    (tmp_path / "known.yaml").write_text("- {reason: gone, op: double, status: crash}")
    (tmp_path / "own.yaml").write_text("double: {ulp: 4}")
    files = read_tolerances(tmp_path / "own.yaml"), read_known_failures(tmp_path / "known.yaml")
    away = tuple((f"double, by K % {n} == 0", 20 - n) for n in range(2, 10))
    config = {
        "suite": replace(suite, turned_away=away),
        "options": {"tile": "4"},
        "excuses": Excuses(*files, ("PRO-INT",), ("tf32",)),
        "baseline": baseline(suite, entries[:2], ["pass", "fail"]),
        "dump": Path("dumps"),
        "settings_file": Path("tvcheck.toml"),
    }
    results = plain(entries, [WRONG, PASS, Outcome("unsupported", "odd sizes"), *EXCUSED.values()])
    about = {"left_out": {"views": "not promised"}, "problems": {"": "a kernel took no case"}}
    report = report_of(suite, results, config, description="a board", **about)
    group = replace(report.groups[0], instead="the sum without its last term")
    report = replace(report, groups=(group,))
    text = " ".join(show(report).locator("body").inner_text().split())
    # A field's name fills 12 columns. The first line and the last are worded otherwise.
    lines = [line[12:].removesuffix(" ...") for line in summary(report).splitlines()[1:-1]]
    phrases = [phrase for line in lines for phrase in re.split(": |; ", line)]
    missing = [phrase for phrase in phrases if phrase not in f"{text} ..."]
    assert missing == [
        "and more, by 2 other conditions",
        "--html or --json gives the sources",
    ]
    assert len(phrases) > 35 and "options --option tile=4" in text
    assert all(f"{number} cases of {why}" in text for why, number in away)


def test_a_condition_is_marked_as_confirmed_or_inferred(show, suite, entries):
    report = report_of(suite, plain(entries[::144], [WRONG] * 2))
    first, second = (replace(group, only_modes=("plain",)) for group in report.groups)
    tried = replace(first, experiments=Experiments("", failing=5, passing_otherwise=7))
    untried = replace(second, experiments=Experiments("the specs are not here"))
    page = show(replace(report, groups=(tried, untried)))
    expect(page.locator(".cause dd .mark")).to_have_text(["confirmed", "inferred"])
    expect(page.locator(".cause")).to_contain_text(["12 experiments", "the specs are not here"])


def test_the_theme_follows_the_system_until_a_key_switches_it(visit, written):
    page = visit(written)
    light, dark = "rgb(246, 247, 249)", "rgb(17, 20, 26)"
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    page.keyboard.press("t")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="light")
    page.evaluate("() => sessionStorage.clear()")


def test_markup_in_names_messages_and_the_address_stays_text(show, suite, entries):
    outcome = replace(spoilt(rising("double", 3), [1]), message=MARKUP, data=MARKUP)
    results = plain([replace(entries[0], op=MARKUP, id=MARKUP)], [outcome])
    page = show(report_of(suite, results, {"backend": MARKUP}, description=MARKUP))
    places = "h1", "header dl", ".ops", ".cause .lines", "figure", "#matrix", "#list"
    for place in (*places, "[name=op]"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    assert shlex.split(page.locator(".cause .copy").get_attribute("data-command"))[-1] == MARKUP
    page.goto(f"{page.url}#%?mode=<img src=x>")
    expect(page.locator("[name=mode]")).to_contain_text("<img src=x>")
    expect(page.locator("img")).to_have_count(0)
    expect(page.locator("script")).to_have_count(3)


def test_300_000_results_make_a_small_file_and_few_elements(show, suite, entries, tmp_path):
    log = Outcome("crash", "\n".join(f"line {n} of a long log" for n in range(100)))
    first = entries[0]
    many = [replace(first, id=f"op{n % 80}/int32/n={n}", op=f"op{n % 80}") for n in range(50000)]
    results = [Result(entry, mode, PASS) for entry in many for mode in MODES[:6]]
    results[:18000:6] = plain(many, [log] * 3000)
    page = show(replace(report_of(suite, results), groups=()))
    expect(page.locator("#shown")).to_have_text("100 shown of 300,000.")
    assert (tmp_path / "page.html").stat().st_size < 7e6 and page.locator("*").count() < 5000
    page.get_by_label("Search").fill("n=49999")
    expect(page.locator("#list tbody tr")).to_have_count(6)
