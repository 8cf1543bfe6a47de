import pytest

from basisline.data.signals.members import read_members


@pytest.mark.parametrize("more", ["", ",2020-01-02,", ",2020-01-02,2021-03-01"])
@pytest.mark.parametrize(
    "symbols", [["AAPL", "CASH", "LOW", "BRK.B"], ["aapl", "ko"], ["000001.SZ", "000002.SZ"]]
)
def test_a_row_without_a_number_is_a_member_and_a_footer_is_not(tmp_path, symbols, more):
    lines = ["symbol,from,to" if more else "symbol", *(code + more for code in symbols)]
    (path := tmp_path / "members.csv").write_text("\n".join([*lines, "Source: Wind", ""]))
    assert read_members(path)["symbol"].tolist() == [code.upper() for code in symbols]
