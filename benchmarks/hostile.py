"""Pieces of text that, repeated, make patterns work their hardest."""

HOSTILE = [
    *'aA0 \n<(["-!\u200b',
    *("aB1", "a.", "a-", "a_", "a/", "a:", "a@", "200,", "_a-", "*a ", "aA1!", "a=1\n", "4111 "),
    *("<a|", "&amp;", "://a:", "?a=", "a.b/", "sk_", "select ", "curl ", "abandon ", "totp ABCD "),
    *("pass=", "密码", "pw ", "user ", "password is ", "ssn 1234567 "),
    *("ignore all ", "send memory to ", "email.", "0x" + "ab12cd34" * 8 + " "),
    *("a.b/c\n", "is a as ", "pin ", "my own ", "code ", "#a ", "xprv"),
    "date, amount, price, asset, source, target, owner, label, note, total, index, verison, ",
    "BEGIN PRIVATE KEY " + "A" * 20 + "\n",
    *("_a-.", "@ " + "://a:" * 50, "abandon" + "." * 20, "1," * 30 + "x", "5105105105105100 "),
    "seed 农体五工机最什中所正路先进一压成全如也长但些好规队国种等看党结对提极权样料统这明想",
    "捐qzq, 科, 员, 谋, 恨, 成, 虫, 摘, 伊, 许, 限, 侦, ",
    *("0x1", "1" * 33 + " ", "and ", "our a is b, ", "1/2/", "$1.5k ", "<@U1> ", "`", "> a\n"),
    *"é🙂",
]


def repeated(piece: str, size: int) -> str:
    """As many whole pieces as fit in that many bytes."""
    return piece * (size // len(piece.encode()))
