"""What the words around a string say that it is.

A private key and a transaction hash look the same, as do a token and an id. Only the words
beside them tell which is which.
"""

import re
from enum import Enum, auto

from orgmem.guard.passage import WORD, Passage, vocabulary


class Label(Enum):
    NONE = auto()
    HOLDER = auto()  # something that has both an address and a key: a wallet, a signer
    SUBJECT = auto()  # something that is known by an id: a pool, a dashboard
    ACCESS = auto()  # a word that often means a credential, and often does not: token, login
    KEY = auto()
    PUBLIC = auto()
    SECRET = auto()


_WORDS = {
    Label.SECRET: """
        secret secrets private+key private+keys privkey privatekey priv priv+key pkey pk sk keypair
        secretkey api+key api+keys apikey apitoken api+token access+key accesskey access+token
        accesstoken auth+token authtoken refresh+token bearer bearer+token bot+token session+token
        admin+token personal+token service+token deploy+token signing+key encryption+key master+key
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
        signatures sig salt root merkle slot nonce namehash labelhash typehash codehash separator
        address addresses addr mint calldata bytecode bytes poolid marketid receipt
        public pubkey pub publishable public+key public+keys publishable+key host+key pool+key
        site+key sitekey cache+key partition+key primary+key foreign+key idempotency+key object+key
        project+key storage+key gpg+key pgp+key validator+key verification+key anon+key kms+key
        ssh+rsa ssh+ed ecdsa nistp dkim verification
        transacción transação transaktion transazione transactie dirección endereço adresse
        транзакция транзакции хеш хэш адрес 交易 哈希 地址 トランザクション ハッシュ 트랜잭션 해시""",
    Label.SUBJECT: """
        pool pools market markets block genesis event events role proposal vote order orders feed
        attestation schema domain transfer swap deposit withdrawal payment payout refund bridge
        executed mined explorer etherscan+link sui aptos starknet package object contract program
        image docker release build version artifact file folder drive doc document sheet
        spreadsheet page board dashboard report form calendar video playlist channel workspace
        database table project tenant customer invoice price product plan subscription trace
        request job run ticket ipfs arweave snapshot model dataset zone""",
    Label.HOLDER: """
        wallet wallets signer signers deployer relayer keeper faucet treasury multisig metamask
        phantom import sign signs""",
}
_LABELS = {word: label for label, words in _WORDS.items() for word in vocabulary(words)}
_WEIGHTS = {Label.NONE: 0, Label.SUBJECT: 1, Label.HOLDER: 1, Label.ACCESS: 2}  # the rest weigh 3
_QUALIFIERS = vocabulary("for of that which where de del du für von para")
_DIGESTS = vocabulary("hash digest fingerprint checksum sha keccak id")

# Scripts that put no space between words, and camelCase, are cut so that their labels stand alone.
_JOINED = re.compile(
    "|".join([r"(?<=[a-z])(?=[A-Z][a-z]|ID)", *(word for word in _LABELS if word > "\u3000")])
)
_NOT_WORDS = re.compile(r"\b(?=[A-Za-z]*+\d)[A-Za-z0-9]{24,}")  # the address next door
_CLAUSE_END = re.compile(r"[.!?;,]\s|\n")
_NAMED_AFTER = re.compile(
    r"""["'`]?\s*(?:\(|(?:is|was|as|are|es|est|ist|é)\s|[-–—#=/]+\s)(.{1,60})"""
)
_REACH = 160


def label_of(passage: Passage, start: int, end: int, since: int = 0) -> Label:
    """The label in the string's own clause. `since` is where the string before it ended."""
    before = passage.text[max(since, start - _REACH) : start].rstrip(" \t\r\n\"'`([")
    label = _judge(_CLAUSE_END.split(before)[-1])
    if label in _WEIGHTS and (after := _NAMED_AFTER.match(passage.text, end)):
        return max(label, _judge(_CLAUSE_END.split(after[1])[0]), key=_weight)
    return label


def label_nearby(passage: Passage, start: int, end: int) -> Label:
    """The label further off: in a heading, an earlier clause, the words that follow, or the key."""
    text = passage.text
    around = text[max(0, start - _REACH) : start], text[end : end + 60], passage.key
    return max(map(_judge, around), key=_weight)


def _judge(clause: str) -> Label:
    """The last of the weightiest labels wins, unless it only qualifies an earlier one.

    `key_rotation_tx` is a transaction, and "private key for the pool address" is a private key.
    """
    words = WORD.findall(_JOINED.sub(r" \g<0> ", _NOT_WORDS.sub(" ", clause)).lower())
    best, best_word, qualifying = Label.NONE, "", False
    for previous, word in zip(["", *words], words, strict=False):
        if word in _QUALIFIERS:
            qualifying = best not in _WEIGHTS
        label = _LABELS.get(f"{previous} {word}") or _LABELS.get(word)
        if label is None or _weight(label) < _weight(best):
            continue
        if not qualifying or (label is Label.SECRET and best_word not in _DIGESTS):
            # "secret key" and "API secret key" are no weaker for ending in "key".
            best = best if (best, label) == (Label.SECRET, Label.KEY) else label
            best_word = word
    return best


def _weight(label: Label) -> int:
    return _WEIGHTS.get(label, 3)
