import pytest
from hypothesis import given
from hypothesis import strategies as st

from orgmem.domain.keys import fold_key, to_key


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("Treasury Wallet", "treasury_wallet"),
        ("  treasury--wallet!", "treasury_wallet"),
        ("ＴＶＬ", "tvl"),
        ("Straße", "strasse"),
        ("กระเป๋าเงิน", "กระเป๋าเงิน"),
        ("मुख्य बटुआ", "मुख्य_बटुआ"),
        ("C++ style", "c_plus_plus_style"),
        ("C# style", "c_sharp_style"),
        ("ETH+", "eth_plus"),
        ("ETH+USDC pool in #ops, issue#4", "eth_usdc_pool_in_ops_issue_4"),
        ("€ rate of $ETH", "eur_rate_of_eth"),
        ("\U0001f3db\ufe0f Vaults man\u200bager\u3164", "vaults_manager"),
        ("k" * 64, "k" * 64),
    ],
)
def test_a_name_gives_its_key(name, key):
    assert to_key(name) == key


@given(st.text())
def test_a_key_folds_to_itself(name):
    assert fold_key(fold_key(name)) == fold_key(name)


def test_the_sign_of_a_percentage_tells_names_apart():
    names = ("fee +5%", "fee -5%", "fee 1-5%")
    assert list(map(fold_key, names)) == ["fee_plus_5", "fee_minus_5", "fee_1_5"]
