"""The fixed parts of a reproducer: the spec API as print calls, and the loading of its target."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from conformance.probe.loading import SUBMODULES
from conformance.probe.text import decode

_MAX_COPIED_BYTES = 10_000
_ABSOLUTE_PATH = re.compile(r"""(?<![\w)\]/:.])(?:[A-Za-z]:[\\/]|/)[\w.-]+[\\/]|["']/\w""")

HELPERS = {
    "as_lists": '''\
def as_lists(value):
    """Tensors as lists: repr() can change what autograd does next."""
    if isinstance(value, (list, tuple)):
        return [as_lists(item) for item in value]
    if isinstance(value, dict):
        return {{key: as_lists(item) for key, item in value.items()}}
    return {read} if hasattr(value, "tolist") else value''',
    "expect": """\
def expect(observed, documented, label=""):
    label = label or traceback.extract_stack()[-2].line
    print(f"{{label}}: observed", as_lists(observed), "{word}", as_lists(documented))""",
    "observe": """\
def observe(label, value):
    if isinstance(value, dict) and value:
        for key, item in value.items():
            observe(f"{{label}}[{{key!r}}]", item)
    else:
        text = str(as_lists(value))
        print(f"{{label}}: observed", text if len(text) < 2000 else text[:2000] + " ...")""",
    "raises": """\
@contextlib.contextmanager
def raises(expected, like=None):
    observed = "no exception"
    try:
        yield
    except Exception as error:
        observed = repr(error)
    print("observed", observed, "{word}", expected)""",
    "warns": """\
@contextlib.contextmanager
def warns(expected, like=None):
    with contextlib.suppress(AttributeError, NotImplementedError):
        torch.set_warn_always(True)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    print("observed", [each.message for each in caught], "{word}", expected)""",
    "compiled": """\
def compiled(torch, backend):
    if backend is None:
        return lambda region: region
    torch._dynamo.reset()
    return lambda region: torch.compile(region, backend=backend, fullgraph=True)""",
}
EACH_CASE = """\
def each_case(check, cases):
    failures = 0
    for case, arguments in cases.items():
        print("case", case, flush=True)
        try:
            check(torch, **copy.deepcopy(arguments))
        except Exception:
            traceback.print_exc(file=sys.stdout)
            failures += 1
    if failures:
        sys.exit(1)"""

# The rest is for a module or an adapter, about which nothing is known.
EACH_CASE_APART = '''\
def run_one_case(check, arguments):
    context = contextlib.nullcontext
    with contextlib.suppress(Exception):
        context = torch.conformance_case or context
    start = threading.Thread.start

    def start_in_context(thread):
        def run_in_context(run=thread.run):
            with context():
                run()

        thread.run = run_in_context
        start(thread)

    with context():
        threading.Thread.start = start_in_context
        try:
            check(torch, **copy.deepcopy(arguments))
            return 0
        except Exception:
            traceback.print_exc(file=sys.stdout)
            return 1
        finally:
            threading.Thread.start = start


def each_case(check, cases):
    """On Linux each case gets a process, so that a crash or a hang ends only that case."""
    failures = 0
    for case, arguments in cases.items():
        print("case " + case if case else "the only case", flush=True)
        if sys.platform != "linux":
            failures += run_one_case(check, arguments)
        elif os.fork() == 0:
            sys.stdout.reconfigure(line_buffering=True)
            faulthandler.dump_traceback_later(20, exit=True, file=sys.stdout)
            sys.exit(run_one_case(check, arguments))
        else:
            status = os.wait()[1]
            failures += status != 0
            if os.WIFSIGNALED(status):
                print("crashed with", signal.Signals(os.WTERMSIG(status)).name)
    if failures:
        sys.exit(1)'''
ENTER_CASE = """\
context = contextlib.nullcontext
with contextlib.suppress(Exception):
    context = torch.conformance_case or context
whole_script = contextlib.ExitStack()
whole_script.enter_context(context())"""
READ = '''\
def read_past_modes(tensor):
    """Past any mode of PyTorch's, which could change what is printed."""
    with contextlib.ExitStack() as stack:
        for name in ("DisableTorchFunction", "_DisableTorchDispatch"):
            if type(tensor) is getattr(sys.modules.get("torch"), "Tensor", None):
                stack.enter_context(getattr(sys.modules["torch"]._C, name, contextlib.ExitStack)())
        try:
            return tensor.tolist()
        except RuntimeError:  # Some subclasses have no tolist().
            return list(map(read_past_modes, tensor.detach())) if tensor.shape else tensor.item()'''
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
_HELPER_PACKAGE = """\
# The claim imports modules from the folder of its file.
__package__ = "beside_the_claim"
sys.modules[__package__] = types.ModuleType(__package__)
sys.modules[__package__].__path__ = [os.path.abspath({folder!r})]
sys.modules["conformance"] = types.ModuleType("conformance")
vars(sys.modules["conformance"]).update(
    Torch=object, claim=None, expect=expect, observe=observe, raises=raises, warns=warns
)"""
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
    target = _relative(Path(source)) if kind == "adapter" and portable else source
    code = _LOAD.format(
        source=f"{_READ_FILE} if sys.argv[1:] or os.path.isfile(path) else ADAPTER"
        if copy
        else _READ_FILE,
        submodules=repr(" ".join(SUBMODULES)) + ".split()",
        target=target,
    )
    return Loading(copy + code, note, is_foreign=True, is_portable=portable)


def helper_package(folder: Path, portable: bool) -> str:
    """Code after which a spec file's relative imports work, and its helpers find our API."""
    return _HELPER_PACKAGE.format(folder=_relative(folder) if portable else str(folder))


def _relative(path: Path) -> str:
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
