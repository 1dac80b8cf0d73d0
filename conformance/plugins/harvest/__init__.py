"""`pytest --conformance-harvest`: check the custom Functions and operators that the tests call.

Each process watches its own tests and checks what it kept. The one that ends the run decides.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from importlib import import_module
from typing import Any

import msgspec
import pytest

from conformance.errors import UsageError
from conformance.plugins.harvest.closing import Files, closed
from conformance.plugins.harvest.examining import Crop, gathered, joined
from conformance.plugins.harvest.keeping import Store
from conformance.plugins.harvest.watching import watching
from conformance.render.terminal import printable

_SENT = "conformance_harvest"


class Harvest:
    def __init__(self, config: pytest.Config) -> None:
        self._config, self._stack = config, ExitStack()
        self._store: Store | None = None
        self._crops: list[Crop] = []
        self._lines: list[tuple[str, bool]] = []
        config.add_cleanup(self._stack.close)
        try:
            self._files = Files.of(config)
        except UsageError as error:
            raise pytest.UsageError(str(error)) from None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self) -> None:
        """Not earlier, since a project may prepare the environment before it imports torch."""
        if self._store is None:
            self._store = Store(import_module("torch"))
            self._stack.enter_context(watching(self._store))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        sent = getattr(node, "workeroutput", {}).get(_SENT)
        self._crops.append(msgspec.json.decode(sent, type=Crop) if sent else Crop(lost=1))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._stack.close()
        config, ran = self._config, (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        only_lists = config.getoption("collectonly") or config.getoption("setuponly", False)
        is_worker = hasattr(config, "workerinput")
        if only_lists or not (is_worker or session.exitstatus in ran):
            return
        crop = gathered(self._store) if self._store else Crop()
        if is_worker:
            vars(config)["workeroutput"][_SENT] = msgspec.json.encode(crop)
            return
        try:
            code, self._lines = closed(joined([crop, *self._crops]), self._files, config.rootpath)
        except UsageError as error:
            code, self._lines = 2, [(str(error), True)]
        if code:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._lines:
            terminalreporter.section("conformance harvest")
        for line, fails in self._each_line():
            terminalreporter.write_line(printable(line), red=fails)

    def _each_line(self) -> Iterator[tuple[str, bool]]:
        return ((line, fails) for text, fails in self._lines for line in text.split("\n"))
