"""The operators suite's folder as a package, so that its table can be imported from this one."""

import os

__path__ = [os.path.join(os.path.dirname(os.path.dirname(__file__)), "operators")]
