"""The script that a target's interpreter starts. It finds our package by location alone."""

import importlib.util
import json
import os
import sys


def boot() -> None:
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != here]
    package = os.path.join(os.path.dirname(here), "__init__.py")
    spec = importlib.util.spec_from_file_location("conformance", package)
    if spec is None or spec.loader is None:
        raise ImportError("the conformance package is incomplete")
    module = sys.modules["conformance"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    settings = json.loads(sys.argv.pop())
    importlib.import_module("conformance.probe." + settings.get("entry", "serving")).main(settings)


if __name__ == "__main__":
    boot()
