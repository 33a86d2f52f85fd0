"""A browser without scripts: it follows links, fills in forms and keeps cookies."""

import httpx2
import lxml.html


class Page:
    def __init__(self, browser, response):
        self.browser, self.response = browser, response
        self.status, self.url = response.status_code, str(response.url)
        self.html = lxml.html.fromstring(response.text or "<p>", base_url=self.url)

    @property
    def text(self):
        return " ".join(self.html.xpath("string(//main)").split())

    def field(self, name):
        [field] = self.html.xpath("//*[@name=$name]", name=name)
        return field.value.removeprefix("\n")

    def offers(self, label):
        return bool(self._controls(label))

    async def click(self, label, /, *, file=None, **typed):
        """A link, or a form's button once `typed` is filled in."""
        assert self.offers(label), f"No {label!r} on: {self.text}"
        control = self._controls(label)[0]
        if control.tag == "a":
            return await self.browser.open(self.response.url.join(control.get("href")))
        form = next(control.iterancestors("form"))
        fields = {}
        for name, value in form.form_values():
            fields.setdefault(name, []).append(value.removeprefix("\n"))
        fields |= {control.get("name"): control.get("value")} if control.get("name") else {}
        url = self.response.url.join(form.get("action", ""))
        if form.method == "GET":
            return await self.browser.open(url.copy_with(params=fields | typed))
        return await self.browser.post(url, fields | typed, files=file and {"file": file})

    def _controls(self, label):
        path = "//*[self::a or self::button][not(@disabled)][normalize-space()=$label]"
        return self.html.xpath(f"//main{path}", label=label) or self.html.xpath(path, label=label)


class Browser(httpx2.AsyncClient):
    """It follows redirects within the server, and stops at one that leads elsewhere."""

    def __init__(self, url):
        super().__init__(base_url=url, trust_env=False, verify=False)

    async def open(self, url):
        return await self._followed(await self.get(url))

    async def post(self, url, fields=None, **options):
        headers = {"Origin": str(self.base_url).rstrip("/"), **options.pop("headers", {})}
        return await self._followed(
            await super().post(url, data=fields, headers=headers, **options)
        )

    async def sign_in(self, session):
        link = await session.console.sign_in_link(str(self.base_url).rstrip("/"))
        return await (await self.open(link.url)).click("Sign in")

    async def _followed(self, response):
        while response.next_request and response.next_request.url.netloc == self.base_url.netloc:
            response = await self.send(response.next_request)
        return Page(self, response)
