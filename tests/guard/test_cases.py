"""The case sets, through both ways in: saving an entry, and saying it."""

import pytest

from orgmem.guard import BLANK, reasons, redact
from orgmem.guard.detectors import CONTENT_DETECTORS
from tests.guard.cases import SETS, load

CASES = [case for name in SETS for case in load(name)]
KNOWN_MISSES = {"weather", "redis_conf"}
NEVER_BLANKED = {kind.name for kind in CONTENT_DETECTORS}


def test_secrets_are_refused():
    missed = {case.key for case in CASES if case.refuse and not reasons(case.key, case.value)}
    assert missed == KNOWN_MISSES


def test_facts_are_accepted():
    assert [case for case in CASES if not case.refuse and reasons(case.key, case.value)] == []


@pytest.mark.parametrize(
    "wording", ["remember {key}: {value}", "set {key} to {value}", "Our {name} is {value}."]
)
def test_a_sentence_is_blanked_exactly_when_its_entry_holds_a_secret(wording):
    for case in CASES:
        said = wording.format(key=case.key, name=case.key.replace("_", " "), value=case.value)
        blanked = redact(said).text
        if set(reasons(case.key, case.value)) - NEVER_BLANKED:
            assert BLANK in blanked, said
            assert redact(blanked).text == blanked
        else:
            assert blanked == said
