"""The fit with pytest and Sphinx: thin layers over the one runner."""
