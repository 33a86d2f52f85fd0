"""An issue, pull request or file that an entry cites as its evidence, and how it stands."""

import re
from datetime import datetime, timedelta
from enum import StrEnum

from pydantic import AwareDatetime

from orgmem.domain.errors import InvalidInput
from orgmem.domain.records import Record

CURRENT_FOR = timedelta(hours=24)
_CITABLE = re.compile(r"github:[\w-]{1,39}/[\w.-]{1,100}|(?:linear|jira):\w{1,30}", re.ASCII)


class Service(StrEnum):
    GITHUB = "github"
    LINEAR = "linear"
    JIRA = "jira"

    @property
    def brand(self) -> str:
        return "GitHub" if self is Service.GITHUB else self.capitalize()


class Evidence(StrEnum):
    CURRENT = "current"
    CHANGED = "changed"
    UNAVAILABLE = "unavailable"
    NOT_CHECKED = "not checked"


_MEANINGS = {
    Evidence.CURRENT: "unchanged since it was cited, which does not make the entry true",
    Evidence.CHANGED: "it no longer says what it did when it was cited",
    Evidence.UNAVAILABLE: "it was deleted, or may no longer be read",
    Evidence.NOT_CHECKED: "it has not been looked at in the last 24 hours",
}


class Citation(Record):
    """It holds none of the cited text."""

    service: Service
    kind: str  # "issue", "pull request" or "file"
    id: str = ""  # the service's own, which outlasts a rename
    digest: str = ""  # of the fields whose change matters
    updated_at: AwareDatetime | None = None  # a file has none
    cited_at: AwareDatetime
    status: Evidence | None = None  # set as it is shown, and never stored

    @property
    def name(self) -> str:
        return f"{self.service}:{self.id}"

    @property
    def summary(self) -> str:
        """Such as "GitHub issue, changed"."""
        return f"{self.service.brand} {self.kind}, {self.status or Evidence.NOT_CHECKED}"

    @property
    def meaning(self) -> str:
        return _MEANINGS[self.status or Evidence.NOT_CHECKED]


class Check(Record):
    """The latest answer about something cited. An outage is no answer, and leaves this alone."""

    at: AwareDatetime
    digest: str | None = None  # `None` if it is gone, or access to it is
    updated_at: AwareDatetime | None = None
    etag: str | None = None
    entry_ids: frozenset[str] = frozenset()  # of those that cite it, so that a purge finds this


def as_of(citation: Citation, check: Check | None, now: datetime) -> Citation:
    """With its status. One that is unavailable says only what kind of thing it was."""
    if citation.status is Evidence.UNAVAILABLE:  # shown before, and no check answers to it now
        return citation
    if check is None or check.at < citation.cited_at:
        check = Check(at=citation.cited_at, digest=citation.digest)
    if check.digest is None:
        hidden = {"id": "", "digest": "", "updated_at": None, "status": Evidence.UNAVAILABLE}
        return citation.model_copy(update=hidden)
    if check.digest != citation.digest:
        status = Evidence.CHANGED
    else:
        status = Evidence.CURRENT if now - check.at < CURRENT_FOR else Evidence.NOT_CHECKED
    return citation.model_copy(update={"status": status})


def citable(name: str) -> str:
    """A repository, team or project, as the list of what may be cited has it."""
    if not _CITABLE.fullmatch(name := name.strip().lower()):
        raise InvalidInput("Name it as github:OWNER/REPO, linear:TEAM or jira:PROJECT.")
    return name
