"""An address that is described as someone's personal one."""

import re

from orgmem.domain.addresses import find_addresses
from orgmem.guard.passage import Passage, vocabulary

_WORDS = vocabulary(
    "personal personally private own my mine savings pessoal personnel personale persönliche "
    "persönliches privates privada личный"
)
_FUNDS = (
    r"(?:wallets?|address|addr|account|ledger|trezor|metamask|savings|funds|money|stash|holdings"
    r"|eth|btc|sol|crypto|bitcoin|coins|bags?|ens|eoa)\b"
)
_CLAIM = re.compile(
    rf"""\b(?: (?:personal|private|(?:my|his|her|their|s)\ own|persönliches?|privates)
               \ (?:(?!key|sale|round|pool|multisig|mempool|rpc)\w{{1,20}}\ ){{0,2}}{_FUNDS}
             | my\ (?:(?!team|company|org|sign|work)\w{{1,20}}\ )?{_FUNDS}
             | (?:my|his|her)\ personal | (?:his|her|life)\ savings
             | personal(?::|\ one|\ use) | is\ (?:mine|personal)\b
             | (?:belongs\ to|owned\ by|owns|holds)\ [\w ]{{0,30}}personally
             | (?:wallet|billetera|cartera|carteira|portefeuille|portafoglio)
               \ (?:personn?[ae]l|pessoal|privada)
             | личный\ кошел )
      | \(personal\b""",
    re.VERBOSE,
)
_DENIED = re.compile(r"\b(?:not|never|no|nobody's|don't|instead of|rather than)\b[^.;,:]*$")
_NO_PERSON = re.compile(
    r"(?:team|company|dao|protocol|org\w*|foundation|treasury|project|contract|safe|vault|pool"
    r"|token|bot)'(?:s )?$"
)
_ENS_NAME = re.compile(r"\.eth\b")
_REACH = 150


def is_personal_wallet(passage: Passage) -> bool:
    cues = passage.distinct_words & _WORDS
    for claim in passage.matches_near(cues, _CLAIM, passage.spaced, reach=60):
        before = passage.spaced[max(0, claim.start() - 30) : claim.start()]
        nearby = passage.text[max(0, claim.start() - _REACH) : claim.end() + _REACH]
        if not (_DENIED.search(before) or _NO_PERSON.search(before)) and _holds_address(nearby):
            return True
    return False


def _holds_address(text: str) -> bool:
    return bool(find_addresses(text) or _ENS_NAME.search(text))
