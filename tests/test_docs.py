"""Every example in the manual runs, and its generated pages are current."""

import doctest
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from docs.generate import PAGES
from matcalc.frontends.command import main

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def run_session(session):
    for line, shown in re.findall(r"^\$ matcalc (.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE):
        outcome = CliRunner().invoke(main, shlex.split(line))
        assert doctest.OutputChecker().check_output(shown, outcome.output, FLAGS), outcome.output


@pytest.mark.parametrize("page", MANUAL, ids=lambda path: path.name)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, title, block in re.findall(r"^```(\w+) ?(.*)\n((?s:.*?))^```", text, re.MULTILINE):
        if language == "python":
            exec(block, names)
        elif language == "pycon":
            session = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), 0)
            assert not doctest.DocTestRunner(optionflags=FLAGS).run(session, clear_globs=False).failed
            names |= session.globs
        elif language == "console":
            run_session(block)
        elif title:
            (tmp_path / title).write_text(block, encoding="utf-8")
    prose = re.sub(r"(?s)```.*?```|\$\$.*?\$\$|`.*?`", "", text)
    links = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("name", PAGES)
def test_generated_page_is_current(name):
    assert (ROOT / "docs" / name).read_text(encoding="utf-8") == PAGES[name](), "run: python docs/generate.py"
