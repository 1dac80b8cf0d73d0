"""The page, in headless Chromium."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

from conformance import files
from conformance.catalog import cases_of, load_catalog
from conformance.catalog.faults import Effect
from conformance.catalog.upstream import Decision, Upstream
from conformance.cli.search import claims_index
from conformance.documents.statements import StatementKind
from conformance.documents.status import Blame, Judged, Status
from conformance.documents.status.errata import Erratum
from conformance.documents.status.report import DocsReport
from conformance.render.report.html import Errata, html_report
from conformance.results import (
    HARVEST,
    ClaimInfo,
    Observation,
    Result,
    Results,
    Role,
    Run,
    TargetInfo,
    Verdict,
)
from conformance.results.storage import load_results

pytestmark = pytest.mark.slow

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage"
)
# The least contrast, as WCAG reckons it, of any visible text with what lies behind it.
LEAST_CONTRAST = """
const pen = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
const rgba = (colour) => {
  pen.clearRect(0, 0, 1, 1);
  pen.fillStyle = colour;
  pen.fillRect(0, 0, 1, 1);
  return [...pen.getImageData(0, 0, 1, 1).data].map((part) => part / 255);
};
const linear = (part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
const behind = (element) => {
  const colour = rgba(getComputedStyle(element).backgroundColor);
  return colour[3] ? colour : behind(element.parentElement);
};
const hasText = (e) => [...e.childNodes].some((node) => node.data?.trim()) && e.checkVisibility();
const ratios = [...document.querySelectorAll("body *")].filter(hasText).map((element) => {
  const ratio = light(rgba(getComputedStyle(element).color)) / light(behind(element));
  return Math.max(ratio, 1 / ratio);
});
return [Math.min(...ratios), light(behind(document.body))];
"""
VIEWS = ("overview", "results", "timeline", "errata", "corrections", "documents")


@pytest.fixture(scope="module")
def chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    program, driver = (
        next(filter(None, map(shutil.which, names)), None),
        shutil.which("chromedriver"),
    )
    if not (program and driver):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in FLAGS.split() + ["--no-sandbox"] * is_root:
        options.add_argument(flag)
    with webdriver.Chrome(options, Service(driver)) as browser:
        yield browser


class Tab:
    def __init__(self, browser, path):
        self.browser, self.path = browser, path

    def load(self, page, fragment="#results", width=1280, scheme="light", scripts=True):
        files.write_text(self.path, page)
        self.browser.get("about:blank")
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        for setting, values in {
            "DeviceMetricsOverride": screen,
            "EmulatedMedia": {"features": [{"name": "prefers-color-scheme", "value": scheme}]},
            "ScriptExecutionDisabled": {"value": not scripts},
        }.items():
            self.browser.execute_cdp_cmd(f"Emulation.set{setting}", values)
        self.browser.get(self.path.as_uri() + fragment)

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def shown(self, selector):
        found = self.browser.find_elements(By.CSS_SELECTOR, selector)
        return [" ".join(each.text.split()) for each in found if each.is_displayed()]

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def until(self, condition):
        WebDriverWait(self.browser, 30).until(lambda _: condition())

    def open_whole(self, view):
        self.find(f'nav [href="#{view}"]').click()
        self.until(self.find(f"#{view}").is_displayed)
        for _ in ("the claims", "what is inside them"):
            self.browser.execute_script("document.querySelectorAll('details').forEach(e=>e.open=1)")


@pytest.fixture
def tab(chromium, tmp_path):
    yield Tab(chromium, tmp_path / "a report.html")
    assert chromium.get_log("browser") == []


@pytest.fixture
def errata(releases):
    details = (("notes/autograd (Kinks)",), ("x.grad: 7.25",), ("kink.hypot",), ("a command",))
    entries = [
        Erratum(
            Blame.IMPLEMENTATION,
            Status.WRONG,
            "Not zero.",
            *details,
            True,
            Upstream(issue=1),
            cause="hypot has a slope at the origin",
            effect=Effect.WRONG_GRADIENT,
        ),
        Erratum(Blame.DOCS, Status.IMPRECISE, "Too broad.", *details, hashes=("0123456789",)),
    ]
    return Errata(releases.runs[-1].target, entries)


@pytest.fixture
def page(releases, errata, documentation):
    return html_report(releases, errata, [documentation])


CLAIMS = ".claim > summary code"


def test_everyday_words_rank_claims_and_sentences_as_the_terminal_does(tab, documentation):
    catalog = load_catalog()
    results = [Result(c.id, case, Verdict.HOLDS) for c, case in cases_of(catalog.claims.values())]
    results = [replace(r, verdict=Verdict.REFUTED) if "hypot" in r.claim else r for r in results]
    infos = {c.id: ClaimInfo(c.statement, c.docs, source=c.source) for c in catalog.claims.values()}
    tab.load(
        html_report(Results((Run(TargetInfo(), tuple(results)),), infos), None, [documentation])
    )
    field, best = tab.find("#results [type=search]"), '#results [data-best=".claim"] li'

    claims, index = claims_index(catalog)

    def type_in(query):
        paste = "arguments[0].value = arguments[1]; dispatchEvent(new Event('input'))"
        tab.browser.execute_script(paste, field, query)

    for query in (
        "torch.no_grad",
        "Divide by zero?",
        "backward a second time",
        "constructor relu at 0",
    ):
        type_in(query)
        assert tab.shown(f"{best} code") == [claims[n].id for n in index.ranked(query)[:10]]
    type_in("hypot at the origin")
    assert tab.shown(best)[0].endswith("fails on a target")
    tab.find(f"{best} a").click()
    assert tab.find('[id="subgradient.hypot"]').get_attribute("open")
    type_in("sentences numbered 1")
    assert (
        tab.shown('#results [data-best=".sentence"] li')[0] == "guide/mine Sentence number 1. wrong"
    )


def test_a_behaviour_table_follows_the_ticks_and_a_cell_leads_to_its_case(tab, releases):
    old, new = (
        replace(run, results=tuple(replace(r, case=f"x/{r.case}") for r in run.results if r.case))
        for run in releases.runs
    )
    tab.load(html_report(replace(releases, runs=(old, new))), "#table:kink.clamp")
    assert tab.shown("#tables td") == ["0.0", "! docs, torch 1.10.2: 0.0 ! torch 1.6.0: 1.5"]
    tab.find("#targets label").click()
    assert tab.shown("#tables td") == ["0.0", "0.0"]
    tab.find("#targets label").click()
    tab.find("#tables .differs a").click()
    assert tab.shown(".case[open] > summary code") == ["x/at-bound"]


def test_the_matrix_opens_down_to_values_by_keyboard(tab, page):
    tab.load(page)
    assert tab.shown(CLAIMS) == []
    tab.press("/", Keys.TAB * 3, Keys.ENTER)
    assert tab.shown(CLAIMS) == ["kink.abs", "kink.clamp", "kink.hypot", "kink.norm"]
    tab.press(Keys.TAB * 2, Keys.SPACE)
    assert tab.shown(".values tbody tr") == [
        "✕ refuted torch 1.6.0",
        "x.grad 0.0 1.5 ✕",
        "output: WORDING two",
        "✓ holds torch 1.10.2",
        "x.grad 0.0 0.0",
    ]


@pytest.mark.parametrize(
    ("query", "claims"),
    [("HYPOT", ["kink.hypot"]), ("at-bound", ["kink.clamp"]), ("gpu no_grad", ["mode.gpu"])],
)
def test_search_finds_claims_by_id_case_or_document(tab, page, query, claims):
    tab.load(page)
    tab.press("/", query)
    assert tab.shown(CLAIMS) == claims
    assert tab.shown("output") == ["1 of 10 claims"]
    tab.press(Keys.BACKSPACE * len(query), "[(*")
    assert tab.shown(".topic, [data-empty]") == ["No claim matches."]


def test_only_differences_goes_by_values_as_well_as_verdicts(tab, page):
    tab.load(page)
    tab.find("[value=differs]").click()
    modes = ["mode.crash", "mode.new", "mode.raise", "mode.old"]  # Only one target ran mode.later.
    assert tab.shown(CLAIMS) == ["kink.clamp", "kink.norm", *modes]
    tab.find('[id="kink.clamp"] > summary').click()
    assert tab.shown(".case > summary code") == ["at-bound"]
    tab.find("[value=fails]").click()
    assert tab.shown(CLAIMS) == ["kink.clamp", "kink.norm", "mode.crash", "mode.raise"]


def test_a_claims_link_opens_it_with_its_errata_and_upstream_page(tab, page):
    tab.load(page, "#kink.hypot")
    tab.until(lambda: tab.browser.switch_to.active_element.text.startswith("kink.hypot"))
    assert tab.shown(".erratum") == [
        "Where it holds, this claim shows a sentence of notes/autograd (Kinks) to be imprecise. "
        "Too broad. Erratum",
        "A bug of PyTorch. Not zero. Erratum",
    ]
    assert tab.shown(".about") == [
        "Link to this claim From torch.no_grad, guide/mine",
        "conformance show kink.hypot --repro --target torch@new",
    ]
    assert tab.shown('.about [href^="https://docs.pytorch.org/"]') == ["torch.no_grad"]


def test_a_link_from_the_errata_reaches_a_claim_that_a_search_had_hidden(tab, page):
    tab.load(page)
    tab.press("/", "mode")
    tab.open_whole("errata")
    Select(tab.find("#errata select")).select_by_visible_text("Docs: misleading statements")
    assert tab.shown("#errata article > p") == ["Too broad."]
    tab.find("#errata article:not([hidden]) .names a").click()
    tab.until(tab.find('[id="kink.hypot"] .values').is_displayed)
    assert not tab.find("#errata").is_displayed()


def test_the_reproducer_is_copied_exactly(tab, page, releases):
    tab.load(page, "#kink.abs")
    tab.find('[id="kink.abs"] .code:last-child summary').click()
    button = tab.find('[id="kink.abs"] button')
    button.click()
    tab.until(lambda: button.text == "Copied")
    tab.browser.execute_cdp_cmd("Browser.grantPermissions", {"permissions": ["clipboardReadWrite"]})
    copied = tab.browser.execute_script("return navigator.clipboard.readText()")
    assert copied == releases.claims["kink.abs"].reproducer


def test_the_timeline_shows_values(tab, page):
    tab.load(page)
    tab.open_whole("timeline")
    assert "x.grad 2.5 3.5 0.0" in tab.shown("#timeline tr")


def test_every_statement_is_marked_in_words_and_can_be_picked_by_status(tab, page):
    tab.load(page)
    tab.open_whole("documents")
    assert {text[2:] for text in tab.shown(".sentence .badge")} == set(Status)
    Select(tab.find("#documents select")).select_by_value("wrong")
    (statement,) = tab.shown(".sentence")
    assert "Sentence number 1. Correction It is otherwise. At guide/mine.md:1" in statement


def test_the_page_works_without_its_script(tab, page):
    tab.load(page, scripts=False)
    tab.find(".topic > summary").click()
    assert tab.shown("h2") == [view.title() for view in VIEWS]
    assert "kink.clamp" in tab.shown(CLAIMS)
    assert tab.shown("input") == []
    cells = tab.browser.find_elements(By.CSS_SELECTOR, '[id="kink.abs"] > summary .cell')
    heads = tab.browser.find_elements(By.CSS_SELECTOR, ".target")
    assert [round(e.rect["x"] / 10) for e in cells] == [round(e.rect["x"] / 10) for e in heads]
    tab.find('[id="kink.abs"] > summary').click()
    assert "x.grad 0.0 0.0" in tab.shown(".values tr")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_is_legible_in_both_schemes(tab, page, scheme):
    tab.load(page, scheme=scheme)
    for view in VIEWS:
        tab.open_whole(view)
        contrast, lightness = tab.browser.execute_script(LEAST_CONTRAST)
        assert 4.5 <= contrast < 21
        assert (lightness > 0.5) == (scheme == "light")


@pytest.mark.parametrize("targets", [2, 13, 20])
@pytest.mark.parametrize("width", [360, 900, 1280])
def test_nothing_sticks_out_and_no_verdict_rests_on_colour(
    tab, releases, errata, documentation, targets, width
):
    results = replace(releases, runs=(releases.runs * 10)[:targets])
    tab.load(html_report(results, errata, [documentation]), width=width)
    for view in reversed(VIEWS):
        tab.open_whole(view)
        assert tab.browser.execute_script("return document.documentElement.scrollWidth") <= width
    cells = tab.browser.execute_script(
        "return [...document.querySelectorAll('.claim .cell')].map(e => [e.className, e.innerText])"
    )
    meanings = {}
    for standing, text in cells:
        meanings.setdefault(text, set()).add(standing)
    assert len({standing for standing, _ in cells}) == 7
    assert all(text and len(standings) == 1 for text, standings in meanings.items())


def test_markup_in_a_claim_is_shown_and_its_link_still_works(tab, everywhere):
    text = '"><img src=x onerror=alert(1)></script> #%'
    results, documents = everywhere(text)
    page = html_report(results, None, [documents])
    tab.load(page)
    tab.load(page, "#" + tab.find(".claim").get_attribute("id"))
    assert tab.shown(".claim[open] > summary .statement") == [text]
    assert tab.browser.find_elements(By.TAG_NAME, "img") == []


@pytest.fixture
def long_page(releases, errata, documentation):
    first, *_ = documentation.statements
    many = (replace(first, text=f"Sentence {n}.", hash=f"{n:012}") for n in range(120))
    return html_report(releases, errata, [replace(documentation, statements=tuple(many))])


def scroll_of(tab):
    return tab.browser.execute_script("return Math.round(scrollY)")


def test_back_returns_to_the_same_place_with_the_same_filters_every_time(tab, long_page):
    tab.load(long_page, "#documents?q=sentence&only=wrong")
    link = tab.find('[id="statement:000000000100"] .names a')
    tab.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", link)
    place = scroll_of(tab)
    assert place > 3000
    for _ in range(10):
        link.click()
        tab.until(tab.find('[id="kink.clamp"] .about').is_displayed)
        tab.browser.back()
        tab.until(link.is_displayed)
        assert (scroll_of(tab), tab.shown("output")) == (place, ["120 of 120 statements"])
    tab.browser.refresh()
    tab.until(lambda: scroll_of(tab) == place)


def test_a_claims_tables_are_built_when_it_opens_and_come_back_as_they_were_left(tab, page):
    tab.load(page, "#kink.clamp")
    assert len(tab.browser.find_elements(By.CSS_SELECTOR, "#results .source")) == 1
    tab.find(".case:not([open]) > summary").click()
    tab.find('[id="kink.abs"] > summary').send_keys(Keys.ENTER)
    tab.find('[id="kink.abs"] .code:last-child > summary').send_keys(Keys.ENTER)
    before = tab.shown("[open] > summary")
    tab.find('nav [href="#errata"]').send_keys(Keys.ENTER)
    tab.browser.refresh()
    tab.browser.back()
    tab.until(lambda: tab.shown("[open] > summary") == before)
    assert len(before) == 7


def test_a_cell_of_the_grid_leads_to_its_case_and_so_does_its_address(tab, releases):
    failing = replace(releases.runs[0].results[2], claim="operator.gradient", case="sin/a b")
    failing = replace(failing, role=Role("operators", subject="sin", variant="a b"))
    page = html_report(replace(releases, runs=(replace(releases.runs[0], results=(failing,)),)))
    tab.load(page, "#operators")
    tab.find(".laws td a").click()
    assert "x.grad 0.0 1.5 ✕" in tab.shown(".case.linked tr")
    tab.load(page, "#" + tab.browser.current_url.partition("#")[2])
    assert "x.grad 0.0 1.5 ✕" in tab.shown(".case.linked tr")


def test_filters_are_in_the_address_and_in_step_after_back(tab, page):
    tab.load(page)
    tab.press("/", "mode")
    assert tab.browser.current_url.endswith("#results?q=mode")
    tab.browser.execute_script("location.hash = 'kink.abs'")
    tab.until(lambda: "kink.abs" in tab.shown(CLAIMS))
    tab.browser.back()
    tab.until(lambda: "kink.abs" not in tab.shown(CLAIMS))
    assert (tab.find("#results [type=search]").get_attribute("value"), len(tab.shown(CLAIMS))) == (
        "mode",
        6,
    )


@pytest.mark.parametrize("view", ["errata", "timeline", "documents"])
def test_every_entry_has_a_link_that_opens_it_afresh(tab, page, view):
    tab.load(page)
    links = tab.browser.find_elements(By.CSS_SELECTOR, f"#{view} .share")
    fragments = [link.get_dom_attribute("href") for link in links]
    assert len(set(fragments)) == len(fragments) > 1
    tab.load(page, fragments[-1])
    assert tab.find(f'[id="{fragments[-1][1:]}"] .share').is_displayed()
    assert tab.shown("#unknown") == []


def test_an_unknown_link_says_so(tab, page):
    tab.load(page, "#kink.gone")
    assert "nothing at #kink.gone" in tab.shown("#unknown")[0]


def test_two_chosen_targets_are_compared_alone(tab, releases):
    tab.load(html_report(replace(releases, runs=(*releases.runs, releases.runs[0]))))
    tab.find("#targets label:nth-of-type(2)").click()
    tab.find("[value=differs]").click()
    assert (len(tab.shown(".target")), tab.shown(CLAIMS)) == (2, [])
    assert tab.browser.current_url.endswith("#results?only=differs&targets=0+2")
    tab.load(tab.path.read_text(), "#results?only=differs&targets=1+2")
    assert "kink.norm" in tab.shown(CLAIMS)


@pytest.mark.parametrize("width", [360, 768])
def test_on_a_narrow_screen_many_targets_keep_their_numbers(tab, releases, width):
    tab.load(html_report(replace(releases, runs=releases.runs * 3)), width=width)
    scores = "return [...document.querySelector('.total').querySelectorAll('b')]"
    scores += ".map(e => e.offsetWidth > 0 && e.getClientRects().length)"
    assert tab.browser.execute_script(scores) == [1] * 6


@pytest.mark.parametrize("width", [768, 1280])
def test_scores_of_five_digits_stay_within_their_columns(tab, releases, width):
    first = releases.runs[0].results[0]
    cases = (replace(first, claim="operator.gradient", case=f"sin/{n}") for n in range(10_000))
    run = replace(releases.runs[0], results=tuple(cases))
    tab.load(html_report(replace(releases, runs=(run,) * 13)), width=width)
    margins = "return [...document.querySelectorAll('.total b')].map(e => "
    margins += "e.parentElement.getBoundingClientRect().right - e.getBoundingClientRect().right)"
    assert min(tab.browser.execute_script(margins)) >= 2


def judged(claim, case, observed, **details):
    seen = Observation("gradient", observed, 0.0, observed == 0.0, details.pop("tensors", ()))
    return Result(
        claim, case, Verdict.HOLDS if seen.matches else Verdict.REFUTED, (seen,), **details
    )


def under_law(claim, case, observed, role=Role("operators"), **details):  # noqa: B008
    role = replace(role, subject=case.partition("/")[0])
    if observed is None:
        return Result(claim, case, Verdict.UNSUPPORTED, role=role, **details)
    return judged(claim, case, observed, role=role, **details)


@pytest.fixture(scope="module")
def mixed_page():
    """Two releases, another framework, a harvest and the docs: a page for every kind of reader."""
    compiled, law = Role("compiled", setting="torch.compile"), "operator.third-order"
    core = [judged("hook.order", name, 0.0) for name in ("first", "second", "third")]
    many = [under_law(law, f"op{n:02}/plain", 0.0) for n in range(60)]
    alike = [*core, *many, under_law(law, "norm/eval", 0.0)]
    old = [
        *alike,
        judged("cast.half", "", 0.0, tensors=("float16[]",)),
        under_law(law, "norm/train", 5.0, known=True, cause="a lost term", reproducer="x = 'norm'"),
        under_law(law, "sin/plain", 0.0),
    ]
    new = [
        *alike,
        judged("cast.half", "", 0.0, tensors=("float32[]",)),
        under_law(law, "norm/train", None, reason="no third order"),
        under_law(law, "sin/plain", 2.0, reproducer="x = 'sin'"),
        under_law("compiled.traced-operator", "sin/plain/aot_eager", 3.0, compiled),
    ]
    other = [
        replace(each, verdict=Verdict.UNSUPPORTED, observations=(), cause="hooks are missing")
        for each in core[1:]
    ]
    other = [core[0], other[0], replace(other[1], reproducer="import other")]
    mine = [
        under_law("harvest.gradient", "my.Cube/float32*", 4.0, Role(HARVEST), reproducer="test")
    ]
    targets = [
        ("torch@old", "2.0"),
        ("torch@new", "2.1"),
        ("module:other@env", "0.1"),
        (HARVEST, "2.1"),
    ]
    runs = (
        Run(TargetInfo(name, version, pytorch="other" not in name), tuple(results))
        for (name, version), results in zip(targets, (old, new, other, mine), strict=True)
    )
    runs = [*runs]
    runs[2] = replace(runs[2], target=replace(runs[2].target, downgrade="gives float32 instead"))
    claims = {
        "hook.order": ClaimInfo("Hooks run in order.", source="the steps", reproducer="torch")
    }
    wrong = {"status": Status.WRONG, "blame": Blame.DOCS, "known": True, "claims": ("hook.order",)}
    statements = (
        Judged("torch.no_grad", StatementKind.EXAMPLE, ">>> a\n1", **wrong, replacement=">>> a\n2"),
        Judged(
            "torch.no_grad",
            StatementKind.SENTENCE,
            "Hooks need \\alpha > 0 (default=`1`).",
            formulas=("\\alpha > 0",),
            **wrong,
            silent=True,
            case="third",
            observed=("[third] gradient: 0.0",),
            correction="Any will do.",
            replacement="Hooks need \\alpha \\neq 0 (default=1).",
        ),
    )
    bug = Erratum(
        Blame.IMPLEMENTATION,
        Status.WRONG,
        "Batch statistics are constants.",
        (),
        (),
        (law,),
        ("a command",),
        cause="a lost term",
        effect=Effect.WRONG_GRADIENT,
        upstream=Upstream(decision=Decision.NOT_FOUND),
    )
    slip = replace(bug, blame=Blame.DOCS, cause="", documents=("torch.no_grad",), claims=())
    slip = replace(slip, summary="Any will do.", hashes=(statements[1].hash,))
    errata = Errata(TargetInfo("torch", "2.1"), [bug, slip])
    return html_report(Results(tuple(runs), claims), errata, [DocsReport(statements=statements)])


def test_the_page_opens_on_each_targets_own_score_and_a_way_in_for_each_reader(tab, mixed_page):
    tab.load(mixed_page, "")
    assert tab.shown(".standings p")[2] == "1 of 3 cases hold ○ 2 unsupported"
    assert "float32 instead" in tab.shown(".standings .lead")[0]
    assert len(tab.shown(".ways h3")) == 5
    reached = set()
    for link in tab.browser.find_elements(By.CSS_SELECTOR, ".ways a"):
        link.send_keys(Keys.ENTER)
        reached |= set(tab.shown("nav [aria-current]"))
        assert tab.shown("#unknown, [data-empty]") == []
        tab.browser.back()
        tab.until(lambda link=link: tab.browser.switch_to.active_element == link)
    assert reached == set(tab.shown("nav a")) - {"Overview"}
    tab.press("/", "batch statistics")
    assert tab.shown('[data-best=".fault"] li') == ["a lost term Batch statistics are constants."]


def test_an_operators_line_tells_releases_apart_and_each_cell_has_its_own_script(tab, mixed_page):
    tab.load(mixed_page, "#operators?only=differs")
    assert tab.shown(".laws tbody tr") == [
        "norm torch 2.0 ◆",
        "norm torch 2.1 ◐",
        "sin torch 2.0 ✓",
        "sin torch 2.1 ✕",
    ]
    tab.find("#operators [value=differs]").click()
    assert tab.shown("#operators h3") == [
        "Your Functions and operators",
        "Operators",
        "Operators under torch.compile",
    ]
    found = []
    for cell in tab.browser.find_elements(By.CSS_SELECTOR, ".laws td a"):
        cell.send_keys(Keys.ENTER)
        found.append(tab.shown(".linked :is(pre, .about code, .erratum b)"))
        tab.browser.back()
        tab.until(lambda cell=cell: tab.browser.switch_to.active_element == cell)
    show = "conformance show operator.third-order --case {} --repro --target torch@{}".format
    norm = ["A bug of PyTorch.", "x = 'norm'", show("norm/train", "old")]
    assert found[:4] == [["test"], norm, norm, ["x = 'sin'", show("sin/plain", "new")]]


def test_only_differences_shows_what_differs_in_every_row_that_it_keeps(tab, mixed_page):
    tab.load(mixed_page, "#results?only=differs&targets=0+1")
    assert tab.shown(CLAIMS) == ["cast.half", "operator.third-order"]
    tab.open_whole("results")
    assert tab.shown(".case > summary code") == ["norm/train", "sin/plain"]
    assert tab.shown('[id="cast.half"] td:last-child') == ["0.0 as float16[]", "0.0 as float32[]"]


def test_a_name_in_the_timeline_leads_to_the_case_that_changed(tab, mixed_page):
    tab.load(mixed_page, "#timeline")
    tab.open_whole("timeline")
    tab.browser.find_element(By.LINK_TEXT, "norm").click()
    assert "ended: no third order" in tab.shown(".linked td")


def test_the_plan_gives_the_score_and_each_causes_cases_and_script(tab, mixed_page):
    tab.load(mixed_page, "#plan")
    assert "1 of 3 cases hold" in tab.shown("#plan .card > summary")[0]
    tab.open_whole("plan")
    assert tab.shown("#plan :is(.line, pre, li)") == [
        "conformance show hook.order --repro --target module:other@env",
        "import other",
        "hook.order second; third",
    ]


def test_the_corrections_are_ranked_and_their_evidence_opens_on_its_case(tab, mixed_page):
    tab.load(mixed_page, "#corrections")
    sentence = ["Hooks need α > 0 (default=1).", "Hooks need α≠ 0 (default=1)."]  # noqa: RUF001
    assert tab.shown("#corrections dd > p") == sentence
    assert tab.find("#corrections article ~ article .replacement pre").text == ">>> a\n2"
    assert tab.shown('#corrections [href^="https://docs.pytorch.org/"]') == ["Upstream page"] * 2
    tab.browser.find_element(By.LINK_TEXT, "The steps that gave this").click()
    assert tab.shown(".case[open] :is(summary code, .context, .steps)") == [
        "third",
        "hook.order: Hooks run in order.",
        "the steps",
    ]
    tab.open_whole("errata")
    assert tab.shown("#errata dd > p") == sentence


def test_on_a_phone_no_heading_covers_a_row_and_a_failure_names_its_law(tab, mixed_page):
    covering = """scrollTo(0, 700);
    return [...document.querySelectorAll("main *")].filter((each) => {
      const { position, top } = getComputedStyle(each);
      return each.checkVisibility() && position === "sticky" && top !== "auto";
    }).length"""
    tab.load(mixed_page, width=360)
    for view in ("results", "plan", "errata", "operators"):
        tab.open_whole(view)
        assert tab.browser.execute_script(covering) == 0
        assert tab.browser.execute_script("return document.documentElement.scrollWidth") <= 360
    assert tab.shown(".laws td a")[1:3] == ["◆ third-order", "◐ third-order"]


SLIPS = """import torch as real
def sinh(x): return real.sinh(x) + 0.5 * (x - x.detach())
def cosh(x): return real.cosh(x) + 0.5 * (x - x.detach())
def __getattr__(name): return getattr(real, name)
"""


def test_each_refuted_operator_of_a_real_run_has_its_own_input_and_script(tab, tmp_path):
    names = ("cosh", "sinh")
    (tmp_path / "slips.py").write_text(SLIPS)
    chosen = (f"-koperator.gradient [{name}/ordinary]" for name in names)
    command = [sys.executable, "-m", "conformance", "run", "--target=slips.py", "--json=r.json"]
    subprocess.run([*command, "--suite=operators", *chosen], cwd=tmp_path, capture_output=True)
    page = html_report(load_results(tmp_path / "r.json"))
    for name in names:
        tab.load(page, f"#operators?q={name}")
        tab.find(".laws tbody:not([hidden]) td a").click()
        (steps,) = tab.shown(".claim pre")
        assert steps.startswith("print('expected gradient: [")
        assert "x = torch.tensor([" in steps
        assert f"return torch.{name}(x)" in steps
        assert tab.shown(".linked mark")
    script = tab.find(".linked [data-copy] + pre").get_attribute("textContent")
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    observed = json.loads(tab.shown(".linked mark")[0].rstrip(" ✕"))
    assert f"{observed[0]:.4f}" in done.stdout.partition("observed")[2]
