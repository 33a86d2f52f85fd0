"""One chat turn, for Slack and the terminal alike. It returns data, and doors draw it.

`service.Assistant` is the way in, and `replies` holds what comes out.
"""
