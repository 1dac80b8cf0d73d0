"""The yardstick: one process that imports torch and calls the spec bodies, with no isolation."""

import importlib
import json
import os
import sys
import warnings
from contextlib import suppress
from pathlib import Path

from conformance.probe.claims import execute_spec
from conformance.probe.observing import Recording

torch = importlib.import_module("torch")
importlib.import_module("torch.utils.checkpoint")
torch.set_num_threads(1)
warnings.simplefilter("ignore")
os.environ["TORCH_DISABLE_ADDR2LINE"] = "1"

items = json.loads(Path(sys.argv[1]).read_text())
declarations = {
    declaration.id: declaration
    for file in {item["file"] for item in items}
    for declaration in execute_spec(compile(Path(file).read_text(), file, "exec"))
}
for item in items:
    declaration = declarations[item["claim"]]
    Recording.current = Recording(torch, item["file"])
    with suppress(Exception):
        declaration.check(
            torch, **(item.get("inputs") or (declaration.cases or {}).get(item["case"], {}))
        )
os._exit(0)  # The worker is not charged for tearing down the interpreter either.
