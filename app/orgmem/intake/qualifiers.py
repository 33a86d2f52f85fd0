"""What a file says about a value, beside the value itself."""

import re

_RETIRED = re.compile(r"(?i)(?<![a-z])(?:compromised|deprecated|obsolete|retired)(?![a-z])")


def says_retired(text: str) -> bool:
    return _RETIRED.search(text) is not None
