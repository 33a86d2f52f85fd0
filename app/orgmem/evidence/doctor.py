"""The tracker check of `orgmem doctor`. It says what it found, or raises how to fix it."""

from orgmem.domain.errors import Error, Misconfigured
from orgmem.evidence.services import open_trackers
from orgmem.settings import Settings


async def check_credentials(settings: Settings) -> str:
    accepted, problems = [], []
    async with open_trackers(settings) as trackers:
        for tracker in trackers:
            try:
                await tracker.sign_in()
                accepted.append(tracker.service.brand)
            except Error as error:
                problems.append(str(error))
    found = f"Signed in to {', '.join(accepted)}." if accepted else ""
    if problems:
        raise Misconfigured(" ".join([*problems, found]).strip())
    return found or "No credentials for GitHub, Linear or Jira are set, so nothing can be cited."


CHECKS = {"Evidence": check_credentials}
