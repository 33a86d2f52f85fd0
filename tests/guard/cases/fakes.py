"""Strings shaped like secrets and their look-alikes. None was issued: send no funds to them."""

import base64
import random
import string
import unicodedata
import uuid
import zlib

import base58
from mnemonic import Mnemonic

BASE62 = string.digits + string.ascii_uppercase + string.ascii_lowercase
NOUNS = ["orders", "users", "pools", "prices", "trades", "tokens", "blocks", "vaults"]


class Fakes:
    def __init__(self, seed=0):
        self.random = random.Random(seed)

    def chars(self, alphabet, length):
        return "".join(self.random.choices(alphabet, k=length))

    def alnum(self, length):
        return self.chars(BASE62, length)

    def urlsafe(self, length):
        return self.alnum(1) + self.chars(BASE62 + "-_", length - 2) + self.alnum(1)

    def upper(self, length):
        return self.chars(string.ascii_uppercase + string.digits, length)

    def lower(self, length):
        return self.upper(length).lower()

    def digits(self, length):
        return self.chars("123456789", 1) + self.chars(string.digits, length - 1)

    def hex(self, length):
        return self.chars("0123456789abcdef", length)

    def base32(self, length):
        return self.chars(string.ascii_uppercase + "234567", length)

    def bech32(self, length):
        return self.chars("qpzry9x8gf2tvdw0s3jn54khce6mua7l", length)

    def b64(self, size, prefix=b""):
        return base64.b64encode(prefix + self.random.randbytes(size)).decode()

    def b58(self, size):
        return base58.b58encode(self.random.randbytes(size)).decode()

    def uuid(self):
        return str(uuid.UUID(bytes=self.random.randbytes(16), version=4))

    def pw(self):
        word = self.random.choice(["Maple", "Otter", "Harbor", "Velvet", "Cactus"])
        return word + self.digits(3) + self.random.choice("!*#$") + self.alnum(4)

    def weak(self):
        return self.random.choice(["sunflower", "hunter", "Winter", "tigerlily"]) + self.digits(2)

    def github(self):
        return self._with_crc("gh" + "p_")

    def npm(self):
        return self._with_crc("np" + "m_")

    def slack_bot(self):
        return "-".join(["xo" + "xb", self.digits(12), self.digits(13), self.alnum(24)])

    def stripe(self):
        return "sk" + "_live_" + self.alnum(24)

    def publishable(self):
        return "pk" + "_live_" + self.alnum(24)

    def aws_id(self):
        return "AK" + "IA" + self.base32(16)

    def anthropic(self):
        return "sk-" + "ant-api03-" + self.urlsafe(93) + "AA"

    def openai(self):
        return "sk-" + "proj-" + self.urlsafe(74) + "T3Blbk" + "FJ" + self.urlsafe(74)

    def google(self):
        return "AI" + "zaSy" + self.urlsafe(33)

    def gitlab(self):
        return "gl" + "pat-" + self.alnum(20)

    def sendgrid(self):
        return "S" + "G." + self.alnum(22) + "." + self.alnum(43)

    def jwt(self):
        parts = b'{"alg":"HS256","typ":"JWT"}', b'{"sub":"%s"}' % self.digits(12).encode()
        encoded = [base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts]
        return ".".join([*encoded, self.urlsafe(43)])

    def basic(self):
        return base64.b64encode(f"ops:{self.weak()}".encode()).decode()

    def webhook(self):
        path = f"T{self.upper(10)}/B{self.upper(10)}/{self.alnum(24)}"
        return "https://hooks.slack.com/" + "services/" + path

    def invisible(self, name):
        return self._in_groups(getattr(self, name)(), "\u200b", 7)

    def pem(self, algorithm, size, part="PRIVATE"):
        fence, name = "-" * 5, f"{algorithm} {part} KEY".strip()
        body = self._in_groups(self.b64(size), "\n", 64)
        return f"{fence}BEGIN {name}{fence}\n{body}\n{fence}END {name}{fence}"

    def escaped_pem(self):
        return self.pem("", 300).replace("\n", "\\n")

    def ssh_public(self):
        return "ssh-ed25519 " + self.b64(32, b"\0\0\0\x0bssh-ed25519\0\0\0\x20")

    def addr(self):
        return "0x" + self.hex(40)

    def btc(self):
        return self._base58check(b"\x00" + self.random.randbytes(20))

    def wif(self):
        return self._base58check(b"\x80" + self.random.randbytes(32) + b"\x01")

    def xprv(self):
        return self._extended_key("0488ade4", b"\x00")

    def xpub(self):
        return self._extended_key("0488b21e", b"\x02")

    def cid(self):
        return base58.b58encode(b"\x12\x20" + self.random.randbytes(32)).decode()

    def byte_array(self, size):
        return str(list(self.random.randbytes(size)))

    def phrase(self, layout="plain", length=12, language="english"):
        sentence = Mnemonic(language).to_mnemonic(self.random.randbytes(length // 3 * 4))
        words = unicodedata.normalize("NFC", sentence).split()
        if "typo" in layout:
            place = self.random.randrange(length)
            words[place] = words[place][:2] + words[place][1:]
        if "title" in layout:
            words = [word.title() for word in words]
        if "upper" in layout:
            words = [word.upper() for word in words]
        if "numbered" in layout:
            words = [f"{place}. {word}" for place, word in enumerate(words, 1)]
        if "json" in layout:
            return str(words).replace("'", '"')
        joints = {"commas": ", ", "lines": "\n", "dashes": "-", "bullets": "\n• "}
        return next((joints[name] for name in joints if name in layout), " ").join(words)

    def card(self, prefix=411111, length=16, joint=""):
        body = str(prefix) + self.digits(length - len(str(prefix)) - 1)
        total = sum(sum(divmod(int(d) * (2 - i % 2), 10)) for i, d in enumerate(body[::-1]))
        return self._in_groups(body + str(-total % 10), joint.replace("+", " "), 4)

    def ssn(self):
        """In the 9xx area, which is never assigned."""
        return f"9{self.digits(2)}-{self.random.randint(10, 49)}-{self.digits(4)}"

    def python_file(self):
        function = (
            "def sync_{0}(client, retries=3):\n    for attempt in range(retries):\n        try:\n"
            "            return client.fetch('{0}')\n        except TimeoutError:\n"
            "            time.sleep(2 ** attempt)\n"
        )
        return "\n".join(["import logging\nimport time\n", *map(function.format, NOUNS)])

    def javascript_file(self):
        route = (
            "app.get('/{0}/:id', async (req, res) => {{\n"
            "  const row = await db.{0}.find(req.params.id);\n  res.json(row);\n}});\n"
        )
        return "\n".join(["const app = require('express')();\n", *map(route.format, NOUNS)])

    def _with_crc(self, prefix):
        body = self.alnum(30)
        crc = zlib.crc32(body.encode())
        return prefix + body + "".join(BASE62[crc // 62**place % 62] for place in range(5, -1, -1))

    def _extended_key(self, version, key_prefix):
        header = bytes.fromhex(version) + bytes(9) + self.random.randbytes(32)
        return self._base58check(header + key_prefix + self.random.randbytes(32))

    @staticmethod
    def _base58check(payload):
        return base58.b58encode_check(payload).decode()

    @staticmethod
    def _in_groups(text, joint, size):
        return joint.join(text[start : start + size] for start in range(0, len(text), size))
