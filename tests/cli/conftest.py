import polars as pl
import pytest

from tests.clouds.samples import mixed_table
from wavemine.cli.main import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run the command in an empty folder, and give its standard output and standard error."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        assert main(line.split()) == status, capsys.readouterr().err
        return capsys.readouterr()

    return run


@pytest.fixture
def sales(tmp_path):
    """sales.csv: c000 to c005 have no label, and c010 has lost a column."""
    table = mixed_table().with_columns(
        kind=pl.when(pl.col("id") > "c005").then("kind"),
        income=pl.when(pl.col("id") != "c010").then("income"),
    )
    table.write_csv(tmp_path / "sales.csv")
    return table
