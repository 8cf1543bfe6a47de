import pytest

from basisline.data.exchange.codes import share_code


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("000001", "000001.SZ"),
        ("905", "000905.SZ"),
        ("sz000002", "000002.SZ"),
        ("000001.XSHE", "000001.SZ"),
        ("002415", "002415"),
        ("SH600000", "600000"),
        ("000905.SH", "000905"),
        ("399300", "000300"),
        ("aapl", "AAPL"),
        ("a;b", None),
    ],
)
def test_a_bare_code_of_a_member_is_the_share(text, code):
    assert share_code(text) == code
