"""For `pytest -p conformance.plugins.pytest`, where plug-ins are not loaded automatically."""

pytest_plugins = ["autograd_conformance_pytest"]
