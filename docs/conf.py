"""Sphinx settings for the manual."""

project = "autograd-conformance"
extensions = ["conformance.plugins.sphinx"]
exclude_patterns = ["_build"]
html_theme = "alabaster"
html_theme_options = {"page_width": "1100px"}
html_show_copyright = False
