"""The version of what orgmem keeps, in Redis and in backups.

Records are stored without the fields that hold their default. So changing a default, like
renaming a field, makes a new format, which needs a migration.
"""

from orgmem.domain.errors import Misconfigured

FORMAT = 1


def check_format(version: int) -> None:
    if version > FORMAT:
        raise Misconfigured(
            f"That memory is in format {version}, and this orgmem reads up to format {FORMAT}. "
            "Upgrade orgmem."
        )
