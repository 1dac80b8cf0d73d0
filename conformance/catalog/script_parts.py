"""The fixed parts of a claim's reproducer: the spec API as print calls, and the loop over cases."""

from pathlib import Path

from conformance.catalog.script_target import portable_path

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
def compiled(torch, backend, fullgraph=True, **options):
    if backend is None:
        return lambda region: region
    torch._dynamo.reset()
    return lambda region: torch.compile(region, backend=backend, fullgraph=fullgraph, **options)""",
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


def has_started_a_device():
    """A forked child could not use it."""
    with contextlib.suppress(Exception):
        return torch.get_default_device().type != "cpu" or torch.cuda.is_initialized()


def each_case(check, cases):
    """On Linux each case gets a process, so that a crash or a hang ends only that case."""
    failures = 0
    can_fork = sys.platform == "linux" and not has_started_a_device()
    for case, arguments in cases.items():
        print("case " + case if case else "the only case", flush=True)
        if not can_fork:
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
_HELPER_PACKAGE = """\
# The claim imports modules from the folder of its file.
__package__ = "beside_the_claim"
sys.modules[__package__] = types.ModuleType(__package__)
sys.modules[__package__].__path__ = [os.path.abspath({folder!r})]
sys.modules["conformance"] = types.ModuleType("conformance")
vars(sys.modules["conformance"]).update(
    Torch=object, claim=None, expect=expect, observe=observe, raises=raises, warns=warns
)"""


def helper_package(folder: Path, portable: bool) -> str:
    """Code after which a spec file's relative imports work, and its helpers find our API."""
    return _HELPER_PACKAGE.format(folder=portable_path(folder) if portable else str(folder))
