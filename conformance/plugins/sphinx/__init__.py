"""Sphinx directives whose content comes from a real run, so it cannot drift from the truth."""

from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

from conformance import __version__
from conformance.plugins.sphinx import claims, handbook
from conformance.plugins.sphinx.running import Build, finish
from conformance.runner.targets import DEFAULT_TARGETS


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_config_value("conformance_targets", list(DEFAULT_TARGETS), "env", (list, tuple))
    app.add_config_value("conformance_specs", [], "env", (list, tuple))
    app.add_config_value("conformance_docs", [], "env", (list, tuple))
    app.add_config_value("conformance_changes", "", "env", (str,))
    Build.folder = Path(app.confdir)
    app.add_directive("conformance-claim", claims.ClaimDirective)
    app.add_directive("conformance-matrix", claims.MatrixDirective)
    app.add_directive("conformance-table", handbook.TableDirective)
    app.add_directive("conformance-example", handbook.ExampleDirective)
    app.add_directive("conformance-changes", handbook.ChangesDirective)
    app.add_directive("conformance-faults", handbook.FaultsDirective)
    app.connect("build-finished", finish)
    return {"version": __version__, "parallel_read_safe": True, "parallel_write_safe": True}
