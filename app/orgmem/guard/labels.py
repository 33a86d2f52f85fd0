"""What the words around a string say that it is.

A private key and a transaction hash look the same, as do a token and an id. Only the words
beside them tell which is which.
"""

import re
from enum import IntEnum, auto
from itertools import pairwise

from orgmem.guard.passage import Passage, vocabulary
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
        secret secrets private+key private+keys privkey privatekey priv priv+key pkey pk sk keypair
        secretkey api+key api+keys apikey apitoken api+token access+key accesskey access+token
        accesstoken auth+token authtoken refresh+token bearer bearer+token bot+token session+token
        admin+token personal+token service+token deploy+token
        verification+token signing+key encryption+key master+key
        license+key licence+key auth+key admin+key app+key account+key subscription+key hmac
        password passwd passphrase pwd credential credentials creds authorization cookie cookies
        sessionid session+id jsessionid phpsessid sessid mnemonic ciphertext pat
        clave+privada llave+privada chave+privada clé+privée chiave+privata privater+schlüssel
        приватный закрытый секретный secreto secreta segredo geheimnis
        私钥 私鑰 密钥 秘密鍵 개인키 비밀키""",
    Label.KEY: "key keys seed clave llave chave clé chiave schlüssel sleutel ключ キー 키",
    Label.ACCESS: """
        token tokens auth authenticate authenticates authenticated login log+in logs+in sign+in
        session sid jwt oauth unlock unlocks jeton токен 令牌 トークン 토큰""",
    Label.PUBLIC: """
        tx txs txn txns txid txhash transaction transactions hash hashes hashed hashlock blockhash
        id ids uuid guid identifier uid cid arn topic topics digest digests checksum checksums sha
        md keccak commit commits revision fingerprint thumbprint etag integrity selector signature
        signatures sig salt merkle slot nonce namehash labelhash typehash codehash separator
        address addresses addr mint calldata bytecode bytes app+data poolid marketid receipt
        denom ibc
        public pubkey pub publishable public+key public+keys publishable+key host+key pool+key
        site+key sitekey cache+key partition+key primary+key foreign+key idempotency+key object+key
        project+key storage+key gpg+key pgp+key validator+key verification+key anon+key kms+key
        sort+key flag+key file+key sheet+key spreadsheet+key document+key issue+key identity+key
        withdrawal+credentials public+token account+sid
        ssh+rsa ssh+ed ecdsa nistp dkim verification
        işlem transaksi transakcja transakcji giao+dịch transacciones
        transacción transação transaktion transazione transactie dirección endereço adresse
        транзакция транзакции хеш хэш адрес
        交易 哈希 地址 トランザクション ハッシュ 트랜잭션 해시""",
    Label.CHAIN: "starknet sui aptos movement fuel aztec",
    Label.HASHED: """
        pool pools market markets block genesis event events role proposal vote order orders feed
        attestation ens schema domain transfer swap deposit withdrawal payment payout refund trade
        buyback purchase burn executed mined minted sent paid settled confirmed exploit explorer
        etherscan arbiscan basescan polygonscan solscan blockscout object operation batch bundle
        inscription utxo outpoint unspent stream escrow claim nullifier leaf commitment
        condition root roots roles blocks transfers swaps deposits payments
        payouts deployment upgrade migration airdrop bridged swapped transferred deposited refunded
        burned landed reverted hack attack log logs checkpoint contract package
        image docker container artifact binary ipfs arweave snapshot""",
    Label.RESOURCE: """
        program release build version file folder drive doc document sheet
        spreadsheet page board dashboard report form calendar video playlist channel workspace
        database table project tenant customer invoice price product plan subscription trace
        request job run ticket model dataset zone message org member group issue record asset
        photo logo tag branch site space list template campaign segment property distribution
        instance cluster bucket volume queue thread meeting recording survey subgraph collection
        po sku part case ref reference""",
    Label.HOLDER: """
        wallet wallets signer signers deployer relayer keeper faucet treasury multisig metamask
        phantom import paste bot operator owner admin account eoa script""",
}
_LABELS = {word: label for label, words in _WORDS.items() for word in vocabulary(words)}
_LAST_WORDS = frozenset(label.split()[-1] for label in _LABELS)
# A label that is not listed here is decisive.
_SLIGHT = {
    Label.NONE: 0,
    **dict.fromkeys((Label.HOLDER, Label.HASHED, Label.RESOURCE), 1),
    **dict.fromkeys((Label.CHAIN, Label.ACCESS), 2),
}
_QUALIFIERS = vocabulary("for of that which where de del du für von para")
_DOER = re.compile(r"(?!number)[a-z]{4,}[eo]r")
_DIGESTS = vocabulary("hash digest fingerprint checksum sha keccak id")

_WORD = re.compile(
    rf"""(?=[A-Za-z]*+\d)[A-Za-z0-9]{{24,}}                   # the string next door is no word,
      | [Aa]ddr(?:ess)?\W{{1,4}}0x\w{{40}}\b                  # and its label is not ours
      | ( [A-Z]?[a-zß-ɏḀ-ỿ]+ | [A-Z]{{2,}}(?![a-rt-z]|s[a-z])    # camelCase is cut,
        | {"|".join(word for word in _LABELS if word > chr(0x3000))}  # and so are unspaced scripts
        | [\u00c0-\u052f][a-zß-\u052f]* )""",
    re.VERBOSE,
)
_CLAUSE_END = re.compile(r"[.!?;,]\s|\n")
_NAMED_AFTER = re.compile(
    r"""["'`]?\s*(?:\(|(?:is|was|as|are|es|est|ist|é)\s|[-–—#=/]+\s)(.{1,60})"""
)
# "Signs with …" and "use … to log in" make a key of whatever they name.
_USES = r"(?:sign(?!ature|er)|authenticat|authoriz|log ?in|unlock|decrypt|access)"
_USED_BEFORE = re.compile(rf"(?i)\b{_USES}.{{0,60}} (?:with|using)$")
_USED_AFTER = re.compile(rf"""(?i)["'`]? (?:(?:to|for) {_USES}|controls|signs)""")
_CHECKSUM_LINE = re.compile(r" [ *]\S+\.\w+")  # as sha256sum prints it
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
    if _USED_AFTER.match(passage.text, end):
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
    return max(_judge(heading, ignored), _judge(passage.key, ignored), key=_weight)


def label_nearby(passage: Passage, start: int, end: int) -> Label:
    """The label further off: above the string, in an earlier clause, or in the words after it."""
    ignored = _irrelevant_to(passage.text[start:end])
    around = passage.text[max(0, start - _REACH) : start], passage.text[end : end + 60]
    # Talk of keys and tokens in another clause says little, unless it heads this one.
    hints = [hint for words in around if (hint := _judge(words, ignored)) not in CREDENTIAL]
    return max([label_above(passage, start, end), *hints], key=_weight)


def _irrelevant_to(string: str) -> list[Label]:
    """Beside 0x…, "token" means a coin. And no dashboard or job has an id as long as a key."""
    on_chain = string.startswith("0x")
    key_sized = len(string) >= 64 and (on_chain or is_hex(string))
    return [Label.ACCESS] * on_chain + [Label.RESOURCE] * key_sized


def _judge(clause: str, ignored: list[Label]) -> Label:
    """The last of the weightiest labels wins, unless it only qualifies an earlier one.

    `key_rotation_tx` is a transaction, and "private key for the pool address" is a private key.
    """
    words = " ".join(_WORD.findall(clause)).lower().split()
    if _LAST_WORDS.isdisjoint(words):
        return Label.NONE
    best, best_word, qualifying = Label.NONE, None, False
    for previous, word in pairwise(["", *words]):
        if word in _QUALIFIERS:
            qualifying = best not in _SLIGHT
        if word not in _LAST_WORDS and previous != best_word:
            continue
        label = _LABELS.get(f"{previous} {word}") or _LABELS.get(word)
        if label is None and previous == best_word and _DOER.fullmatch(word):
            label = Label.HOLDER  # "payout sender" is no payout
        if label is None or label in ignored:
            continue
        if best is Label.SECRET and label is Label.KEY:
            continue
        # In "key dashboards" and "token contract", the second word says what is meant.
        is_head = previous == best_word and best in (Label.KEY, Label.ACCESS) and label in HARMLESS
        overrules = not qualifying or (label is Label.SECRET and best_word not in _DIGESTS)
        if is_head or (overrules and _weight(label) >= _weight(best)):
            best, best_word = label, word
    return best


def _weight(label: Label) -> int:
    return _SLIGHT.get(label, 3)
