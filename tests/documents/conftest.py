"""A small library with a docstring, a page and claims, for driving `docs` and `review`."""

import json

import pytest

from conformance.documents.reviews.storage import parse_review, save_reviews
from conformance.documents.statements import statement_hash

TARGET = '''
def double(x, exact=False):
    """Doubling two gives four. It is a handy function."""
    return 2 * x

def lacking():
    raise NotImplementedError("not here")
'''

CLAIMS = '''
@claim(
    "demo.double",
    docs=("torch.double", "notes/guide"),
    cases={"two": {"x": 2, "y": 4}, "nil": {"x": 0, "y": 0}},
)
def double(torch, x, y):
    """double() doubles."""
    expect(torch.double(x), y)

@claim("demo.mixed", docs="notes/guide", cases={"good": {"y": 4}, "bad": {"y": 5}})
def mixed(torch, y):
    """One case is refuted."""
    expect(torch.double(2), y)

@claim("demo.lacking", docs="notes/guide")
def lacking(torch):
    """It is unsupported."""
    expect(torch.lacking(), 1)

@claim("demo.gpu", docs="notes/guide", needs="cuda")
def gpu(torch):
    """It is skipped."""
    expect(1, 1)

@claim("demo.broken", docs="notes/guide")
def broken(torch):
    """It is an error."""
'''


class Manual:
    def __init__(self, project):
        self.project = project
        project.write("target.py", TARGET)
        project.spec(CLAIMS)

    def page(self, text, name="docs/notes/guide.rst"):
        return self.project.write(name, text)

    def review(self, *arguments):
        return self.project.conformance(
            "review", "--target", "target.py", "--specs", "specs", *arguments
        )

    def record(self, reviews, document="notes/guide", scope=""):
        """Record a TOML table for each text, with no worker."""
        parsed = {
            statement_hash(document, scope, t): parse_review(r, t) for t, r in reviews.items()
        }
        (path,) = save_reviews(self.project.root / "specs", {document: parsed})
        return path

    def docs(self, *arguments):
        """The outcome, with `.statements` by their text."""
        path = self.project.root / "docs.json"
        path.unlink(missing_ok=True)
        outcome = self.project.conformance(
            "docs", "--target", "target.py", "--json", path, *arguments
        )
        outcome.data = json.loads(path.read_text()) if path.exists() else {"statements": []}
        outcome.statements = {each["text"]: each for each in outcome.data["statements"]}
        outcome.statuses = {text: each["status"] for text, each in outcome.statements.items()}
        return outcome


@pytest.fixture
def manual(project):
    return Manual(project)
