"""Text from claims, targets and documents stays text.

Each report is read back by a real parser, and must have the structure that plain words give it.
"""

import csv
import io
import unicodedata
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from docutils import nodes
from docutils.core import publish_doctree
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from conformance.render.report.csv import csv_report
from conformance.render.report.html import html_report
from conformance.render.report.junit import junit_report
from conformance.render.report.markdown import markdown_report
from conformance.render.report.rst import rst_report
from conformance.render.report.text import text_report
from conformance.render.terminal import one_line, printable

MARKUP = [
    "</script></pre><img src=x onerror=alert(1)><!-- \"'&amp; ]]> {{ 7*7 }}",
    "**b** *i* _i_ __init__ ~~s~~ `c` ``cc`` $m$ [l](x) ![i](x) [^1] [1]_ name_ |sub| :math:`x`",
    "a | b \\| c \\",
    "https://example.org www.example.org a@example.org <https://example.org>",
    "one\n\n# two\r\n\n.. raw:: html\n\n   three::",
    *("# h #", "- l", "+ l", "1. l", "1) l", "A. l", "(a) l", "> q", ">>> 1", "-----", "====="),
    *("```", "`", ".. note:: n", ":field: f", "--option  o", "=1+1", "@SUM(1)", "\t-2+3"),
    "\uff1d1+1 宽宽宽宽宽宽",
    "\x1b[31m\x1b]0;t\x07\x00\x08\x0b\x85\x9b\u202e\u2028\ud800\uffff[bold]",
]
PLAIN = "plain words"
awkward = pytest.mark.parametrize("text", MARKUP, ids=ascii)
layouts = pytest.mark.parametrize("versions", [2, 4])


def tokens_of(markdown):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"]).use(dollarmath_plugin)
    return [each for token in parser.parse(markdown) for each in (token, *(token.children or ()))]


@awkward
@layouts
def test_markdown_has_no_markup_of_the_texts(everywhere, text, versions):
    ours, plain = (everywhere(each, versions)[0] for each in (text, PLAIN))
    found, expected = (tokens_of(markdown_report(each)) for each in (ours, plain))
    assert [t.type for t in found if t.type != "text"] == [
        t.type for t in expected if t.type != "text"
    ]
    assert any(t.content.endswith(f"): {one_line(text)}") for t in found if t.type == "text")
    assert any(t.content == one_line(text) for t in found if t.type == "code_inline")


def test_markdown_leaves_github_no_address_mention_or_emoji(everywhere):
    results, _ = everywhere("https://a.org www.a.org @you #12 :smile:")
    assert r"https\://a.org www\.a.org \@you \#12 \:smile:" in markdown_report(results)


@awkward
@layouts
def test_rst_has_no_markup_of_the_texts(everywhere, text, versions):
    ours, plain = (everywhere(each, versions)[0] for each in (text, PLAIN))
    settings = {"halt_level": 2, "raw_enabled": False, "file_insertion_enabled": False}
    found, expected = (
        publish_doctree(rst_report(each), settings_overrides=settings) for each in (ours, plain)
    )
    assert [node.tagname for node in found.findall(nodes.Element)] == [
        node.tagname for node in expected.findall(nodes.Element)
    ]
    assert f"): {one_line(text)}\n" in found.astext()
    assert one_line(text) in [node.astext() for node in found.findall(nodes.literal)]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.links = [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, [name for name, _ in attributes]))
        self.links += [value for name, value in attributes if name == "href"]

    def handle_data(self, data):
        self.texts.append(one_line(data))


@awkward
def test_html_has_no_markup_of_the_texts(everywhere, text):
    found, expected = (
        Page(html_report(results, None, [documents]))
        for results, documents in map(everywhere, (text, PLAIN))
    )
    assert found.tags == expected.tags
    assert all(link.startswith("#") or link == "data:," for link in found.links)
    assert one_line(printable(text)) in found.texts


@awkward
def test_csv_has_no_formula_and_no_stray_row(everywhere, text):
    rows = list(csv.reader(io.StringIO(csv_report(everywhere(text)[0]))))
    assert [len(row) for row in rows] == [15] * 7
    assert not any(cell.lstrip().startswith(tuple("=+-@\uff1d")) for row in rows for cell in row)
    assert rows[1][rows[0].index("statement")].removeprefix("'") == one_line(text)


@awkward
def test_junit_is_well_formed(everywhere, text):
    root = ElementTree.fromstring(junit_report(everywhere(text)[0]).encode())
    assert len(list(root.iter("testcase"))) == 6
    assert root.find(".//failure").text.startswith(one_line(text))


@pytest.mark.parametrize(
    "render", [text_report, markdown_report, rst_report, csv_report, junit_report, html_report]
)
def test_no_format_holds_a_control_character(everywhere, render):
    report = render(everywhere(MARKUP[-1])[0])
    controls = {c for c in set(report) if unicodedata.category(c) in ("Cc", "Cf", "Cs", "Cn", "Zl")}
    assert controls == {"\n"}
    assert "x1b" in report
