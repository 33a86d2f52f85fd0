"""What the words around a string say that it is.

A private key and a transaction hash look the same, as do a token and an id. Only the words
beside them tell which is which.
"""

import re
from enum import IntEnum, auto
from itertools import pairwise

from orgmem.domain.patterns import pattern
from orgmem.guard.clues import vocabulary
from orgmem.guard.passage import Passage
from orgmem.guard.shapes import is_hex


class Label(IntEnum):
    NONE = auto()
    HOLDER = auto()  # something that has both an address and a key: a wallet, a signer
    HASHED = auto()  # something that is known by a hash: a pool, a block
    RESOURCE = auto()  # something that is known by a shorter id: a dashboard, a customer
    CHAIN = auto()  # one whose addresses are as long as keys
    ACCESS = auto()  # a word that often means a credential, and often does not: token, login
    KEY = auto()
    PUBLIC = auto()
    SECRET = auto()


CREDENTIAL = (Label.SECRET, Label.KEY, Label.ACCESS)
HARMLESS = (Label.PUBLIC, Label.CHAIN, Label.HASHED, Label.RESOURCE)

_WORDS = {
    Label.SECRET: """
        access+code access+key access+token accesskey accesstoken account+key admin+key
        admin+token api+key api+keys api+token apikey apitoken app+key auth+key auth+token
        authorization authtoken bearer bearer+token bot+token chave+privada chiave+privata
        ciphertext clave+privada cookie cookies credential credentials creds deploy+token
        encryption+key geheimnis hmac jsessionid keypair licence+key license+key llave+privada
        master+key mnemonic passphrase passwd password pat personal+token phpsessid pk pkey priv
        priv+key private+key private+keys privatekey privkey pwd refresh+token secret secreta
        secretkey secreto segredo service+token sessid session+id session+token sessionid
        signing+key sk subscription+key verification+token
        clé+privée privater+schlüssel приватный закрытый секретный 私钥 私鑰 密钥 秘密鍵
        개인키 비밀키""",
    Label.KEY: "key keys seed clave llave chave clé chiave schlüssel sleutel ключ キー 키",
    Label.ACCESS: """
        auth authenticate authenticated authenticates jeton jwt log+in login logs+in oauth
        secrets session sid sign+in token tokens unlock unlocks
        токен 令牌 トークン 토큰""",
    Label.PUBLIC: """
        account+sid addr address addresses adresse anon+key arn blockhash bytecode bytes
        cache+key calldata checksum checksums cid codehash commit commits denom digest digests
        dkim document+key ecdsa etag file+key fingerprint flag+key foreign+key gpg+key guid hash
        hashed hashes hashlock host+key ibc id idempotency+key identifier identity+key ids
        integrity issue+key keccak kms+key labelhash marketid md merkle mint namehash nistp
        nonce object+key partition+key pgp+key pool+key poolid primary+key project+key pub
        pubkey public public+key public+keys public+token publishable publishable+key receipt
        revision salt selector separator sha sheet+key sig signature signatures site+key sitekey
        slot sort+key spreadsheet+key ssh+ed ssh+rsa storage+key thumbprint topic topics
        transacciones transactie transaction transactions transakcja transakcji transaksi
        transaktion transazione tx txhash txid txn txns txs typehash uid uuid validator+key
        verification verification+key withdrawal+credentials
        işlem giao+dịch transacción transação dirección endereço транзакция
        транзакции хеш хэш адрес 交易 哈希 地址 トランザクション ハッシュ 트랜잭션 해시""",
    Label.CHAIN: "starknet sui aptos movement fuel aztec",
    Label.HASHED: """
        airdrop arbiscan artifact arweave attack attestation basescan batch binary block blocks
        blockscout bridged bundle burn burned buyback checkpoint claim commitment condition
        confirmed container contract data deployment deposit deposited deposits docker domain
        ens escrow etherscan event events executed exploit explorer feed genesis hack image
        inscription ipfs landed leaf location log logs market markets migration mined minted
        nullifier object operation order orders outpoint package paid payment payments payout
        payouts polygonscan pool pools proposal purchase refund refunded reverted role roles
        root roots schema sent settled snapshot solscan stream swap swapped swaps trade transfer
        transferred transfers unspent upgrade utxo vote withdrawal""",
    Label.RESOURCE: """
        asset board branch bucket build calendar campaign case channel cluster collection
        customer dashboard database dataset distribution doc document drive file folder form
        group instance invoice issue job list logo meeting member message model notion org page
        part photo plan playlist po price product program project property queue record
        recording ref reference release replay repo report request run runbook segment sheet
        site sku space spreadsheet subgraph subscription survey table tag template tenant thread
        ticket trace version video volume workspace zone""",
    Label.HOLDER: """
        account admin bot deployer eoa faucet import keeper metamask multisig operator owner
        paste phantom relayer script signer signers treasury wallet wallets""",
}
_LABELS = {word: label for label, words in _WORDS.items() for word in vocabulary(words)}
_LAST_WORDS = frozenset(label.split()[-1] for label in _LABELS)
_SECRET_WORDS = [label.split() for label in vocabulary(_WORDS[Label.SECRET])]
# A label that is not listed here is decisive.
_SLIGHT = {
    Label.NONE: 0,
    **dict.fromkeys((Label.HOLDER, Label.HASHED, Label.RESOURCE), 1),
    **dict.fromkeys((Label.CHAIN, Label.ACCESS), 2),
}
_QUALIFIERS = vocabulary("for of that which where de del du für von para")
_JOINTS = _QUALIFIERS | vocabulary("a the our in on at to is as with from and")
_DOER = pattern(r"(?!number)[a-z]{4,}[eo]r")
_DIGESTS = vocabulary("hash digest fingerprint checksum sha keccak id")

_WORD = pattern(
    rf"""(?=[A-Za-z]*+\d)[A-Za-z0-9]{{24,}}                   # the string next door is no word,
      | [Aa]ddr(?:ess)?\W{{1,4}}0x\w{{40}}\b                  # and its label is not ours
      | ( [A-Z]?[a-zß-ɏḀ-ỿ]+ | [A-Z]{{2,}}(?![a-rt-z]|s[a-z])    # camelCase is cut,
        | {"|".join(word for word in _LABELS if word > chr(0x3000))}  # and so are unspaced scripts
        | [\u00c0-\u052f][a-zß-\u052f]* )""",
    re.VERBOSE,
)
_CLAUSE_END = pattern(r"[.!?;,]\s|\n")
_NAMED_AFTER = pattern(r"""["'`]?\s*(?:\(|(?:is|was|as|are|es|est|ist|é)\s|[-–—#=/]+\s)(.{1,60})""")
# "Signs with …" and "use … to log in" make a key of whatever they name.
_USES = r"(?:sign(?!ature|er)|authenticat|authoriz|log ?in|unlock|decrypt|access)"
_USED_BEFORE = pattern(rf"(?i)\b{_USES}.{{0,60}} (?:with|using)$")
_USED_AFTER = pattern(rf"""(?i)["'`]? (?:(?:to|for) {_USES}|controls|signs)""")
_OFFERED = pattern(rf"(?i)\buse (?:this|it|the following)(?: one)? (?:to|for) {_USES}")
_CHECKSUM_LINE = pattern(r" [ *]\S+\.\w+")  # as sha256sum prints it
_REACH = 160


def label_of(passage: Passage, start: int, end: int, since: int = 0) -> Label:
    """The label in the string's own clause. `since` is where the string before it ended."""
    ignored = _irrelevant_to(passage.text[start:end])
    before = passage.text[max(since, start - _REACH) : start].rstrip(" \t\n\"'`([")
    clause = _CLAUSE_END.split(before)[-1]
    label = _judge(clause, ignored)
    if label is not Label.SECRET and _USED_BEFORE.search(clause):
        return Label.KEY
    if label not in _SLIGHT:
        return label
    if _USED_AFTER.match(passage.text, end) or _OFFERED.search(clause):
        return Label.KEY
    if _CHECKSUM_LINE.match(passage.text, end):
        return Label.PUBLIC
    if after := _NAMED_AFTER.match(passage.text, end):
        return max(_judge(_CLAUSE_END.split(after[1])[0], ignored), label, key=_weight)
    return label


def label_above(passage: Passage, start: int, end: int) -> Label:
    """The label in the string's heading, or in the entry's key."""
    ignored = _irrelevant_to(passage.text[start:end])
    before = passage.text[max(0, start - _REACH) : start]
    heading = _CLAUSE_END.split(before.rpartition(":")[0])[-1]
    key = passage.key.replace(passage.text[start:end], " ")  # a name does not label itself
    return max(_judge(heading, ignored), _judge(key, ignored), key=_weight)


def label_nearby(passage: Passage, start: int, end: int) -> Label:
    """The label further off: above the string, in an earlier clause, or in the words after it."""
    ignored = _irrelevant_to(passage.text[start:end])
    around = passage.text[max(0, start - _REACH) : start], passage.text[end : end + 60]
    # Talk of keys and tokens in another clause says little, unless it heads this one.
    hints = [hint for words in around if (hint := _judge(words, ignored)) not in CREDENTIAL]
    return max([label_above(passage, start, end), *hints], key=_weight)


def may_say_secret(text: str) -> bool:
    """Whether it has all the words of any label for a secret, wherever they stand."""
    words = set(_words(" ".join(set(text.split()))))
    return any(map(words.issuperset, _SECRET_WORDS))


def _words(text: str) -> list[str]:
    return " ".join(_WORD.findall(text)).lower().split()


def _irrelevant_to(string: str) -> list[Label]:
    """Beside 0x…, "token" means a coin. And no dashboard or job has an id as long as a key."""
    on_chain = string.startswith("0x")
    key_sized = len(string) >= 64 and (on_chain or is_hex(string))
    return [Label.ACCESS] * on_chain + [Label.RESOURCE] * key_sized


def _judge(clause: str, ignored: list[Label]) -> Label:
    """The last of the weightiest labels wins, unless it only qualifies an earlier one.

    `key_rotation_tx` is a transaction, and "private key for the pool address" is a private key.
    """
    words = _words(clause)
    if _LAST_WORDS.isdisjoint(words):
        return Label.NONE
    best, best_word, qualifying, in_one_name = Label.NONE, None, False, False
    for previous, word in pairwise(["", *words]):
        if word in _QUALIFIERS:
            qualifying = best not in _SLIGHT
        in_one_name = in_one_name and word not in _JOINTS
        if word not in _LAST_WORDS and previous != best_word:
            continue
        label = _LABELS.get(f"{previous} {word}") or _LABELS.get(word)
        if label is None and previous == best_word and _DOER.fullmatch(word):
            label = Label.HOLDER  # "payout sender" is no payout
        if label is None or label in ignored:
            continue
        if best is Label.SECRET and label is Label.KEY:
            continue
        # In "token contract" and `login_flow_doc`, the last word says what is meant.
        follows = in_one_name if label is Label.RESOURCE else previous == best_word
        is_head = follows and best in (Label.KEY, Label.ACCESS) and label in HARMLESS
        overrules = not qualifying or (label is Label.SECRET and best_word not in _DIGESTS)
        if is_head or (overrules and _weight(label) >= _weight(best)):
            best, best_word, in_one_name = label, word, True
    return best


def _weight(label: Label) -> int:
    return _SLIGHT.get(label, 3)
