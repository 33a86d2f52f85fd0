"""Reads a message with no model and no network.

`reading` says what is wanted and which words are the name and the value, from weights that
`training/` builds. `linker` says which entry is meant, and `interpreter` puts the two together.
"""
