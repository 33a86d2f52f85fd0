import unicodedata
from random import Random

import pytest
from mnemonic import Mnemonic

from orgmem.guard import BLANK, reasons, redact

# The entropies of Trezor's test vectors that repeat words; its other twelve are random.
PATTERNED = [bytes([byte]) * size for size in (16, 24, 32) for byte in (0x00, 0x7F, 0x80, 0xFF)]


@pytest.mark.parametrize("language", sorted(Mnemonic.list_languages()))
def test_a_valid_phrase_is_refused_in_every_language_and_form_even_if_it_repeats_words(language):
    words, random = Mnemonic(language), Random(1)
    for entropy in [*PATTERNED, *(random.randbytes(size) for size in (16, 24, 32) * 4)]:
        phrase = words.to_mnemonic(entropy)
        forms = {unicodedata.normalize(form, phrase) for form in ("NFC", "NFKD")}
        if language.startswith("chinese"):
            forms.add(phrase.replace(" ", ""))
        for form in forms:
            assert reasons("note", form) == ("seed phrase",), form
            assert redact(f"1: {form}, 2").text == f"1: {BLANK}, 2"


def test_a_chinese_phrase_is_found_inside_a_sentence_that_names_it():
    phrase = Mnemonic("chinese_simplified").to_mnemonic(Random(2).randbytes(16)).replace(" ", "")
    assert phrase[1:-1] not in redact(f"我们的助记词是{phrase}请保存").text


def test_more_filler_than_a_phrase_has_words_is_no_phrase():
    assert not any(reasons("a", "very " * 8 + "long " * count) for count in (5, 6, 8, 9, 11, 12))


def test_chinese_prose_is_not_a_phrase_though_its_characters_are_listed():
    prose = "我们每个月的第一个工作日会把上个月的报表发给所有的人员"
    prose += "并且在下午三点以前完成对各个部门的付款工作"
    assert not any(reasons("规定", prose[at : at + 12]) for at in range(len(prose) - 12))
