"""Run many scripts, each in its own fork of one import of torch. JSON in, JSON out."""

import gc
import json
import os
import resource
import sys
import traceback

import torch._decomp.decompositions_for_jvp
import torch._dynamo
import torch.fx.experimental.symbolic_shapes


def run(script):
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        os.dup2(writer, 1)
        os.dup2(writer, 2)
        sys.stdout.reconfigure(line_buffering=True)
        torch.set_num_threads(1)
        try:
            exec(compile(script, "script.py", "exec"), {"__name__": "__main__"})
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        printed = pipe.read()
    return os.waitpid(child, 0)[1], printed


resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
sys.modules["conformance"] = None  # A reproducer must stand alone.
gc.freeze()
print(json.dumps({name: run(script) for name, script in json.load(sys.stdin).items()}))
