"""Sphinx settings for the manual."""

import os

project = "autograd-conformance"
extensions = ["conformance.plugins.sphinx"]
exclude_patterns = ["_build"]
conformance_changes = "../reports/changes.csv"
# With a clone of pytorch/pytorch at hand, the handbook quotes the pages too.
conformance_docs = [os.path.abspath(each) for each in [os.environ.get("PYTORCH_CHECKOUT")] if each]
html_static_path = ["_static"]
html_css_files = ["handbook.css"]
html_theme = "alabaster"
html_theme_options = {"page_width": "1100px"}
html_show_copyright = False
