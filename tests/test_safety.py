"""The command in hard conditions, each in a process of its own."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from joblib import Parallel, delayed

import wavemine as wm
from tests.clouds.samples import mixed_table
from tests.surfaces.problems import noisy

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and signals")

MINE = "mine sales.csv --by id --label kind"
SMOOTH = "smooth sales.csv --target rate --columns income"


@pytest.fixture
def start(tmp_path):
    mixed_table().write_csv(tmp_path / "sales.csv")

    def start(line, prelude="", **environment):
        code = f"import resource, sys\n{prelude}\nfrom wavemine.__main__ import run\nrun()"
        return subprocess.Popen(
            [sys.executable, "-c", code, *line.split()],
            cwd=tmp_path,
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    return start


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize(
    "line",
    [
        f"{MINE} --save old.model",
        f"{MINE} --report old.html",
        f"{SMOOTH} --out old.csv",
        f"{SMOOTH} --out old.parquet",
        f"{SMOOTH} --grid old.nc",
    ],
)
def test_a_full_disk_leaves_the_earlier_file(start, tmp_path, line):
    old = tmp_path / line.split()[-1]
    old.write_text("earlier")
    process = start(line, "resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))")
    errors = process.communicate()[1]
    assert process.returncode == 2 and f"Cannot write {old.name}" in errors, errors
    assert old.read_text() == "earlier" and names(tmp_path) == [old.name, "sales.csv"]


def test_ctrl_c_while_writing_leaves_no_file(start, tmp_path):
    X, y = noisy(2000, 2)
    wm.WaveletSmoother().fit(pl.DataFrame(X, ["a", "b"]), y).save(tmp_path / "model")
    pl.DataFrame(np.tile(X, (2000, 1)), ["a", "b"]).write_parquet(tmp_path / "new.parquet")
    process = start("predict model new.parquet --out out.json --quiet")
    while process.poll() is None and not any(tmp_path.glob(".*partial*")):
        time.sleep(0.002)
    process.send_signal(signal.SIGINT)
    assert process.communicate() == ("", "") and process.returncode == 130
    assert names(tmp_path) == ["model", "new.parquet", "sales.csv"]


def test_ctrl_c_inside_a_destructor_is_not_lost(start):
    unlucky = """
import wavemine.cli.job as job
class Unlucky:
    def __del__(self): raise KeyboardInterrupt
job._check_outputs = lambda *_: bool(Unlucky())
"""
    process = start(MINE, unlucky)
    assert process.communicate() == ("", "") and process.returncode == 130


@pytest.mark.parametrize(
    "line",
    [f"{SMOOTH} --grid g.nc --spacing 1e-6", f"{SMOOTH} --method wavelet --level 34"],
)
def test_a_limit_is_met_before_the_memory_is(start, line):
    process = start(
        line,
        "resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))",
        OMP_NUM_THREADS="2",
        POLARS_MAX_THREADS="2",
    )
    errors = process.communicate()[1]
    assert process.returncode == 2 and "limit" in errors, errors


def test_it_runs_where_nothing_can_be_cached(start):
    unwritable = """
import numba.core.caching as caching
def refuse(self): raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
"""
    printed, errors = start(f"{SMOOTH} --method wavelet", unwritable).communicate()
    assert "Fitted rate" in printed and "compiling" in errors


@pytest.mark.parametrize("line", [SMOOTH, f"{SMOOTH} --out -", "smooth --help"])
def test_a_terminal_that_has_only_ascii(start, line):
    process = start(line, PYTHONIOENCODING="ascii")
    errors = process.communicate()[1]
    assert process.returncode == 0, errors


@pytest.mark.parametrize("columns", [2, 3])
def test_surfaces_fit_in_threads_and_under_joblib(columns):
    X, y = noisy(1000, columns)

    def predicted(_):
        return wm.SurfaceRegressor().fit(X, y).predict(X)

    with ThreadPoolExecutor(3) as pool:
        answers = [*pool.map(predicted, range(3)), *Parallel(2)(map(delayed(predicted), range(2)))]
    assert all(np.array_equal(answer, predicted(0)) for answer in answers)
