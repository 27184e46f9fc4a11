"""Every example in the README, the docs and the docstrings runs, and the docs leave no public name out."""

import doctest
import importlib
import inspect
import pkgutil
import re
import shlex
from pathlib import Path

import pytest

import rlreturns
from rlreturns.cli.main import COMMANDS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MAY_FIND_FAULTS = ("check", "verify", "practice")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "python") or blocks(p, "console")], ids=lambda p: p.name
)
def test_examples_run(page, cli, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    script = tmp_path / "page.py"  # Some examples read their own source.
    script.write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    exec(compile(script.read_text(encoding="utf-8"), script, "exec"), {"__name__": "page"})
    capsys.readouterr()
    sessions = "".join(blocks(page, "console")).replace("\\\n", " ")
    for command, shown in re.findall(r"^\$ rlreturns (.*)\n((?:(?!\$ ).*\n)*)", sessions, re.MULTILINE):
        arguments = shlex.split(command, comments=True)
        if arguments[0] == "explore":
            continue
        result = cli(*arguments)
        assert result.code in ((0, 1) if arguments[0] in MAY_FIND_FAULTS else (0,)), (command, result.err)
        printed = " ".join((result.err + result.out).split())
        for piece in re.split(r"\n|\.\.\.", shown):
            assert " ".join(piece.split()) in printed, command


def test_docstring_examples():
    names = [module.name for module in pkgutil.walk_packages(rlreturns.__path__, "rlreturns.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in names if not name.endswith("__main__")]
    assert sum(result.attempted for result in results) >= 11
    assert sum(result.failed for result in results) == 0


def test_each_public_name_and_command_is_documented():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES[1:])
    assert [name for name in rlreturns.__all__ if not re.search(rf"[`.]{name}\b", text)] == []
    assert [name for name in COMMANDS if f"rlreturns {name}" not in text] == []


def test_the_names_that_type_checkers_see_are_there():
    packages = re.findall(r"from (\S+) import \*", Path(rlreturns.__file__).read_text(encoding="utf-8"))
    modules = map(importlib.import_module, packages)
    seen = {name: getattr(module, name) for module in modules for name in module.__all__}
    assert {name: getattr(rlreturns, name) for name in rlreturns.__all__} == seen


def test_each_public_function_and_class_shows_its_signature():
    public = [getattr(rlreturns, name) for name in rlreturns.__all__]
    ours = [item for item in public if callable(item) and not (isinstance(item, type) and issubclass(item, Warning))]
    assert all(str(inspect.signature(item)).startswith("(") for item in ours)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
