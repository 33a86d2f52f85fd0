"""Reads a message with no model and no network.

`reading` says what is wanted and which words are the name and the value, from weights that
`training/` builds. `linker` says which entry is meant. `facts` cuts values out of the message,
and `edits` changes part of a stored one. `assistant.interpreter` puts them together.
"""
