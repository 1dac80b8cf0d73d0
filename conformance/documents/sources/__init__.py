"""Find the pages and docstrings that are to be checked."""
