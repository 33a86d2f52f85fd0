"""Turns what memory returns into lines. Nothing here prints or decides."""
