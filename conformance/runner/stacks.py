"""Read where a target was when it crashed, or where it hangs while it loads."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from conformance.probe.stacks import PREFIX, REQUEST
from conformance.shipped import BUILT_IN

_FRAME = re.compile(r'^  File "(.+)", line (\d+) in (.+)$', re.MULTILINE)
_OURS = (*(str(Path(__file__).parents[1] / each) for each in ("probe", "laws")), str(BUILT_IN), "<")
_STANDARD = re.compile(r"[\\/][Ll]ib[\\/](python[\d.]+t?[\\/])?(?!.*-packages)(?!python\d)")
_ANSWER_SECONDS = 0.3


class Frame(NamedTuple):
    file: str
    line: int
    function: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line} in {self.function}"


def of_crash(folder: Path, pid: int) -> tuple[Frame, ...]:
    """The crashed thread's frames, with whole paths and the innermost last."""
    return next(iter(_stacks(folder / f"{PREFIX}{pid}")), ())


def below(spec: Path, stack: tuple[Frame, ...]) -> list[Frame]:
    """The target's own frames that the spec's innermost one called."""
    found: list[Frame] = []
    for frame in stack:
        if frame.file == str(spec) or frame.file.startswith(_OURS):
            found.clear()
        elif not _STANDARD.search(frame.file):
            found.append(_shortened(frame))
    return found


def of_hang(folder: Path) -> str:
    """The outermost and the innermost frame of the target, in the process that started last."""
    with suppress(OSError, ValueError):
        newest = max(folder.glob(f"{PREFIX}*"), key=lambda path: path.stat().st_mtime_ns)
        if REQUEST:
            os.kill(int(newest.name.removeprefix(PREFIX)), REQUEST)
            time.sleep(_ANSWER_SECONDS)
        for stack in reversed(_stacks(newest)):  # The main thread is written last.
            own = [f for f in stack if not (f.file.startswith(_OURS) or _STANDARD.search(f.file))]
            if own:
                return ", and below that at ".join(
                    dict.fromkeys(str(_shortened(each)) for each in (own[0], own[-1]))
                )
    return ""


def _stacks(path: Path) -> list[tuple[Frame, ...]]:
    try:
        text = path.read_text(errors="replace")
    except OSError:
        return []
    found = (_FRAME.findall(_unescaped(part))[::-1] for part in text.split("\n\n"))
    return [tuple(Frame(a, int(n), b) for a, n, b in frames) for frames in found if frames]


def _unescaped(text: str) -> str:
    """The dump is ASCII."""
    return re.sub(
        r"\\(?:x([0-9a-f]{2})|u([0-9a-f]{4}))", lambda m: chr(int(m[1] or m[2], 16)), text
    )


def _shortened(frame: Frame) -> Frame:
    """From its package's folder on, as in the frames of an exception."""
    path = Path(frame.file)
    root = next((each for each in path.parents if not (each / "__init__.py").exists()), path.parent)
    return frame._replace(file=path.relative_to(root).as_posix())
