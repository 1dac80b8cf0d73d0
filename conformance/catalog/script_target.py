"""How a reproducer gets its `torch`, whether it is of a claim, a law or a fuzzed program."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from conformance.probe.loading import SUBMODULES
from conformance.probe.text import decode

_MAX_COPIED_BYTES = 10_000
_ABSOLUTE_PATH = re.compile(r"""(?<![\w)\]/:.])(?:[A-Za-z]:[\\/]|/)[\w.-]+[\\/]|["']/\w""")
_STANDARD = re.compile(
    r"\b(contextlib|copy|faulthandler|importlib|os|signal|sys|threading|traceback|types|warnings)"
    r"\.\w"
)

_ENTER_CASE = """\
context = contextlib.nullcontext
with contextlib.suppress(Exception):
    context = torch.conformance_case or context
whole_script = contextlib.ExitStack()
whole_script.enter_context(context())"""
_LOAD = '''\
def load_target(target):
    """A module by its name, or an adapter from this folder or from beside the script."""
    if target.endswith(".py"):
        beside = os.path.join(os.path.dirname(sys.argv[0]), os.path.basename(target))
        path = next(filter(os.path.isfile, [target, beside]), target)
        sys.path.append(os.path.dirname(os.path.abspath(path)))
        module = sys.modules["conformance_adapter"] = types.ModuleType("conformance_adapter")
        module.__file__ = path
        source = {source}
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    else:
        sys.path.append(os.getcwd())
        module = importlib.import_module(target)
    imported = [each for each in vars(module).values() if isinstance(each, types.ModuleType)]
    for package in [module] if "__path__" in vars(module) else imported:
        for name in {submodules} if "__path__" in vars(package) else []:
            with contextlib.suppress(Exception):
                importlib.import_module(package.__name__ + "." + name)
    return module


torch = load_target(sys.argv[1] if sys.argv[1:] else {target!r})'''
_READ_FILE = 'open(path, "rb").read()'


@dataclass(frozen=True)
class Loading:
    """How a script gets its `torch`."""

    code: str = "import torch"
    note: str = ""
    is_foreign: bool = False
    """Whether the target is a module or an adapter."""
    is_portable: bool = False


def loading(kind: str, source: str, device: str | None, note: str, portable: bool) -> Loading:
    """A `portable` script is for a results file, and so holds no absolute path."""
    if kind == "reference":
        return Loading("import reference_impl as torch", note, is_portable=portable)
    if kind == "torch":
        selecting = f"\n\ntorch.set_default_device({device!r})" if device else ""
        return Loading("import torch" + selecting, note, is_portable=portable)
    copy = _copy_of(Path(source), portable) if kind == "adapter" else ""
    target = portable_path(Path(source)) if kind == "adapter" and portable else source
    either = f"{_READ_FILE} if sys.argv[1:] or os.path.isfile(path) else ADAPTER"
    code = _loader(target, either if copy else _READ_FILE)
    return Loading(copy + code, note, is_foreign=True, is_portable=portable)


def any_target(default: str) -> str:
    """Code that loads the module or adapter that the command line names."""
    code = _loader(default, _READ_FILE)
    return "\n".join([*standard_imports(code), "\n", code])


def retargeted(script: str, loading: Loading) -> str:
    """A flat script that starts with `import torch`, made to load another target."""
    body = script.removeprefix("import torch\n")
    if not loading.code.startswith("import torch"):
        body = re.sub(r"^from (torch[\w.]*) import (\w+)$", r"\2 = \1.\2", body, flags=re.M)
    if loading.is_foreign:
        code = f"{loading.code}\n{_ENTER_CASE}"
        code = "\n".join([*standard_imports(code), "\n", code])
    else:
        code = imports_for(body, loading)
    return f"# {loading.note}\n" * bool(loading.note) + f"{code}\n{body}"


def without_loader(script: str) -> str:
    """What `retargeted` put after the lines that load a module or an adapter."""
    return script.rpartition(_ENTER_CASE)[2].lstrip("\n")


def standard_imports(code: str) -> list[str]:
    """Those that our own pieces of a script need."""
    return sorted({f"import {name}" for name in _STANDARD.findall(code)})


def imports_for(code: str, loading: Loading) -> str:
    """Of PyTorch or the reference. Neither imports its checkpoint module by itself."""
    if "torch.utils" not in code or "from torch.utils" in code:
        return loading.code
    return re.sub(r"^import (\w+).*", r"\g<0>\nimport \1.utils.checkpoint", loading.code, count=1)


def _loader(target: str, source: str) -> str:
    submodules = repr(" ".join(SUBMODULES)) + ".split()"
    return _LOAD.format(source=source, submodules=submodules, target=target)


def portable_path(path: Path) -> str:
    here = Path(os.path.realpath(os.getcwd()))
    return path.relative_to(here).as_posix() if path.is_relative_to(here) else path.name


def _copy_of(adapter: Path, portable: bool) -> str:
    try:
        data = adapter.read_bytes()
        text = decode(data).replace("\r\n", "\n")
    except (OSError, UnicodeDecodeError):
        return ""
    if len(data) > _MAX_COPIED_BYTES or (portable and _ABSOLUTE_PATH.search(text)):
        return ""
    is_plain = "'''" not in text and text.replace("\n", "").isprintable()
    literal = f"r'''{text.rstrip()}\n'''" if is_plain else repr(text)
    return f"# A copy of the adapter, for where its file is not found.\nADAPTER = {literal}\n\n\n"
