"""No text crashes a detector. Their speed on hostile text is measured in benchmarks/guard.py."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from orgmem.guard import BLANK, reasons, redact
from tests.guard.cases import SETS, load
from tests.guard.cases.fakes import Fakes

PIECES = sorted(
    {piece for name in SETS for case in load(name) for piece in re.split(r"\b", case.value[:200])}
)
ODD = ["\ud800", "\x00", "\u200b", "İ", "ß", "\r", "&amp;", "<", "|", ">", "*", "_", "“", "１", "٣"]
texts = st.lists(st.sampled_from(PIECES) | st.sampled_from(ODD) | st.text(max_size=4), max_size=30)
texts = texts.map("".join)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)


@seeded
@given(texts, texts)
def test_no_entry_makes_the_guard_fail(key, value):
    assert "guard failure" not in reasons(key, value)


@seeded
@given(texts, texts)
def test_a_token_is_blanked_whatever_surrounds_it_and_the_rest_is_kept_in_order(before, after):
    token = Fakes().github()
    typed = f"{before} {token} {after}"
    blanked = redact(typed).text
    assert token[8:] not in blanked
    assert re.fullmatch(".+".join(map(re.escape, blanked.split(BLANK))), typed, re.DOTALL)
