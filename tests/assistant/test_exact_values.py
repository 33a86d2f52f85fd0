import pytest

from orgmem.assistant.identifiers import find_identifiers

WALLET = "0x742d35Cc6634C0532925a3b844Bc9e7595f2bD28"


@pytest.mark.parametrize(
    ("text", "identifier"),
    [
        (f"It is `{WALLET}`.", WALLET),
        (f"地址是{WALLET}。", WALLET),
        ("See [the docs](https://example.com/a_(b)).", "https://example.com/a_(b)"),
        ("**https://example.com/x?y=1&z=2**, then", "https://example.com/x?y=1&z=2"),
        ("commit " + "9fceb02d" * 5, "9fceb02d" * 5),
    ],
)
def test_an_identifier_is_found_without_the_punctuation_around_it(text, identifier):
    assert find_identifiers(text) == [identifier]


def test_long_words_and_numbers_are_not_identifiers():
    assert not find_identifiers("Donaudampfschifffahrtsgesellschaft holds 1000000000000000000 wei")
