"""The manual's examples run, page by page, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import wavemine as wm
from wavemine.cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "sh":
            for line in re.findall(
                r"(?:^|\.venv/bin/)wavemine (.*)", code.replace("\\\n", ""), re.M
            ):
                assert main(shlex.split(line, comments=True)) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_page_names_everything_public():
    text = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in wm.__all__ if name not in text or not getattr(wm, name)] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^.*/pytest$", PAGES[0].read_text("utf-8"), re.M)
    assert command in (ROOT / ".ci" / "run").read_text()
