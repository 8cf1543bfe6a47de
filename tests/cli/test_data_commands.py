import json
import re

from message_codes import worded
from typer.testing import CliRunner

from basisline.cli.data_commands import app


def test_import_check_and_calendar(tmp_path):
    def data(*arguments):
        return CliRunner().invoke(app, [*map(str, arguments), f"--store={tmp_path / 'store'}"])

    (tmp_path / "prices.txt").write_text("Date;Close;Note\n01/03/2021;1,5;x\n03/03/2021;1,6;y\n")
    imported = data("import", tmp_path / "prices.txt", "--symbol=A", "--dates=dmy").stdout
    assert re.search(f"2 {worded('names.spot', name='A')}.*2021-03-01.*2021-03-03", imported)
    assert "the columns Note" in imported

    checked = data("check", "--json")
    assert checked.exit_code == 1
    assert json.loads(checked.stdout)["findings"][0]["days"] == ["2021-03-02"]

    (tmp_path / "closed.txt").write_text("2021-03-02\n")
    assert "2021-03-02" in data("calendar", "--holidays", tmp_path / "closed.txt").stdout
    checked = data("check")
    assert checked.exit_code == 0
    assert "if-hedge: cannot run" in checked.stdout
