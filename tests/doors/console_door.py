"""How each deed is done in the console. It sends the form whether or not a page offers it."""

from datetime import UTC, datetime, timedelta

from yarl import URL

from orgmem.domain.requests import Save
from tests.doors.attempts import KEEPER
from tests.doors.company import MEMBERS, TOKEN_HOLDERS
from tests.workspace import WALLET

_PAGES = {
    "get": "/entries/plan",
    "list": "",
    "search": "?q=plan",
    "whois": f"?q={WALLET}",
    "history": "/entries/plan/compare",
    "time travel": f"/audit/as-of?day={datetime.now(UTC).date() - timedelta(days=1)}",
    "audit": "/audit",
    "review": "/review",
    "export": "/export/file?format=json",
}
_BUTTONS = {
    "delete": "delete_entry",
    "restore": "restore_entry",
    "promote": "promote_entry",
    "purge": "purge_entry",
}


class Console:
    roles = (*TOKEN_HOLDERS, "operator")
    columns = ("org", "public", "private", "isolated", "own", "another's")
    deeds = (
        *(*_PAGES, "pending", "similar", "full"),
        *(*_BUTTONS, "save", "update", "import", "settings", "confirm another's card"),
    )

    def __init__(self, company):
        self.company = company

    @classmethod
    def reaches(cls, attempt):
        """No address names a person's memory, but a button and a card's link do."""
        if attempt.role == "operator":
            return attempt.column == "private" and attempt.deed in ("get", "save")
        if attempt.role not in MEMBERS:
            return attempt.column == "org"
        if attempt.column == "another's":
            return attempt.deed in (*_BUTTONS, "pending")
        return (attempt.deed, attempt.column) != ("settings", "own")

    async def read(self, attempt):
        if attempt.deed in ("similar", "full"):
            page = await self._post(attempt, "/add", key=attempt.key, value=attempt.value)
        else:
            path = _PAGES.get(attempt.deed, f"/pending/{attempt.card_id}")
            page = await self.company.browsers[attempt.role].open(self._url(attempt, path))
        assert page.status < 500
        return page.response.text

    async def write(self, attempt):
        page = await self._start(attempt)
        if cards := page.html.xpath(
            "//form[input/@value='confirm']/input[@name='argument']/@value"
        ):
            page = await self._post(attempt, "/press", do="confirm", argument=cards[0])
        assert page.status < 500

    async def _start(self, attempt):
        scope, post = self.company.scopes[attempt.place], self._post
        match attempt.deed:
            case "save" | "update":
                return await post(attempt, "/add", key=attempt.key, value=attempt.value)
            case "settings":
                return await post(attempt, "/settings", setting="policy", choice="review")
            case "import":
                browser, files = (
                    self.company.browsers[attempt.role],
                    {"file": ("facts.csv", attempt.table)},
                )
                page = await browser.post(self._url(attempt, "/import"), files=files)
                label = "Import the ticked rows"
                return await page.click(label) if page.offers(label) else page
            case "confirm another's card":
                keeper = await self.company.org.member(MEMBERS[KEEPER])
                card = await keeper.write.propose([Save(attempt.key, attempt.value)], scope)
                return await post(attempt, "/press", do="confirm", argument=card.proposal.id)
        target = f"{scope} {attempt.key} {'2 1' if attempt.deed == 'restore' else '1'}"
        url = "/console/press"  # from the org's page, so that only the button names the memory
        return await self.company.browsers[attempt.role].post(
            url, {"do": _BUTTONS[attempt.deed], "argument": target}
        )

    async def _post(self, attempt, path, **fields):
        return await self.company.browsers[attempt.role].post(self._url(attempt, path), fields)

    def _url(self, attempt, path):
        place = self.company.scopes[attempt.place] if attempt.channel else attempt.kind
        return str(URL(f"/console{path}").update_query({"in": place}))
