"""Read docstrings from what is installed in a target's interpreter."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from conformance.documents.sources import scope
from conformance.documents.sources.docstrings import Docstring, Docstrings, Parameters
from conformance.errors import UsageError
from conformance.probe.docstrings import Group, Reach
from conformance.runner.worker import Lost, Worker

_DEADLINE = 120.0  # It may have to import a user's whole library.


def fetch_docstrings(
    worker: Worker, groups: Sequence[Group], from_working_folder: bool, locate: bool
) -> tuple[Docstrings, Path | None]:
    """The docstrings, and the folder in which PyTorch is installed if the target is PyTorch."""
    pytorch = worker.info.pytorch
    request = {
        # Another framework's operators have docstrings that PyTorch's manual knows nothing of.
        "groups": [g for g in groups if pytorch or g.whole or g.reach is Reach.ITSELF],
        "from_working_folder": from_working_folder,
        "locate": locate,
        "public": scope.PUBLIC_NAMES,
        "unless_whole": scope.ABOUT_GRADIENTS.pattern,
        "stems": scope.GRADIENT_STEMS,
    }
    (reply,) = worker.map("inspecting:read", [request], _DEADLINE)
    if isinstance(reply, Lost):
        raise UsageError(f"could not read the target's docstrings: {reply.cause}")
    found = {each["name"]: msgspec.convert(each, Docstring) for each in reply.value["docstrings"]}
    docstrings = Docstrings(found, reply.value["aliases"], reply.value["failed_imports"])
    return docstrings, Path(reply.value["torch_file"]).parents[1] if pytorch else None


def fetch_signatures(worker: Worker, names: Sequence[str]) -> dict[str, Parameters | None]:
    """For each of the names that the target has."""
    (reply,) = worker.map("inspecting:signatures", [names], _DEADLINE)
    if isinstance(reply, Lost):
        raise UsageError(f"could not read the target's signatures: {reply.cause}")
    return dict(reply.value)
