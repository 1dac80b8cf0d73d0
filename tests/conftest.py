"""A scratch project with its own specs and targets, for driving the command as a user would."""

import json
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

from conformance import catalog
from conformance.cli import main

collect_ignore = ["samples"]

SPEC_HEADER = "from conformance import Torch, claim, expect, observe, raises, warns\n"


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    def refused(self, *words):
        """Exit code 2, with one line that holds all the words."""
        lines = self.err.splitlines()
        return self.code == 2 and len(lines) == 1 and all(word in lines[0] for word in words)


class Project:
    def __init__(self, root, capsys):
        self.root = root
        self._capsys = capsys

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def spec(self, text, name="specs/demo.py"):
        return self.write(name, SPEC_HEADER + textwrap.dedent(text))

    def claims(self, **bodies):
        """A spec file with one claim, demo.NAME, for each body."""
        functions = (
            f'@claim("demo.{name}")\ndef {name}(torch):\n    """Statement of {name}."""\n'
            + textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
            for name, body in bodies.items()
        )
        return self.spec("\n\n".join(functions) + "\n")

    def conformance(self, *arguments):
        self._capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return Outcome(code, *self._capsys.readouterr())

    def run(self, *arguments, target="target.py"):
        """The outcome, with `.results` by the name that follows the topic."""
        path = self.root / "results.json"
        path.unlink(missing_ok=True)
        outcome = self.conformance("run", "--target", target, "--json", path, *arguments)
        outcome.data = (
            json.loads(path.read_text()) if path.exists() else {"runs": [{"results": []}]}
        )
        outcome.results = {
            (result["claim"].partition(".")[2] + " " + result["case"]).strip(): result
            for result in outcome.data["runs"][0]["results"]
        }
        outcome.verdicts = {name: result["verdict"] for name, result in outcome.results.items()}
        return outcome


@pytest.fixture
def project(tmp_path, monkeypatch, capsys):
    """Its specs/ folder stands in for the built-in claims, and target.py starts out empty."""
    root = Path(tmp_path / "a projéct").resolve()
    (root / "specs").mkdir(parents=True)
    (root / "target.py").touch()
    monkeypatch.chdir(root)
    monkeypatch.setattr(catalog, "BUILT_IN", root / "specs")
    return Project(root, capsys)


@pytest.fixture(scope="session", autouse=True)
def outside_github_actions(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "GITHUB_WORKSPACE", "FORCE_COLOR"):
            patch.delenv(name, raising=False)
        # All the processes of one test run share a cache, which starts out empty.
        own = tmp_path_factory.getbasetemp()
        patch.setenv("CONFORMANCE_CACHE", str(own.parent if "popen" in own.name else own))
        yield
