"""The commands. A function's docstring is its `--help`, after the summary in the catalog."""
