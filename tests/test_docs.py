"""The manual's examples run, and print what the manual shows.

A page's `python` blocks, and the `$ surveyimpute` lines of its `console` blocks, run in order in an empty folder.
A `text` block straight after one is its output, in which `...` stands for anything. `py` and `sh` blocks are not run.
With UPDATE_DOCS=1, outputs that differ are rewritten, and the pictures that a page draws go to docs/images.
"""

import doctest
import io
import os
import re
import shlex
import shutil
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import ModuleType

import matplotlib
import pytest

from surveyimpute.cli import main

matplotlib.use("Agg")  # the lessons use pyplot, and must open no window

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```\n(?:\s*^```text\n(.*?)^```$)?", re.MULTILINE | re.DOTALL)
STUDIES, MOST_RUNS = {"efficiency", "coverage", "compare"}, 20
UPDATE = bool(os.environ.get("UPDATE_DOCS"))


def commands(block: str) -> list[list[str]]:
    lines = block.replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[2:] for line in lines if line.startswith("$ surveyimpute ")]


def is_quick(arguments: list[str]) -> bool:
    runs = int(arguments[arguments.index("--runs") + 1]) if "--runs" in arguments else MOST_RUNS + 1
    return arguments[0] not in STUDIES or runs <= MOST_RUNS or "--help" in arguments


def run_command(arguments: list[str]) -> tuple[str, str]:
    """The results alone, and with the messages above them."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err, pytest.raises(SystemExit) as end:
        main(arguments)
    assert end.value.code == 0, f"surveyimpute {shlex.join(arguments)}\n{err.getvalue()}"
    return out.getvalue(), err.getvalue() + out.getvalue()


def run_block(language: str, code: str, page: Path, line: int, namespace: dict) -> list[str]:
    """The outputs that the page may show; none if some of the block was too slow to run."""
    if language == "python":
        with redirect_stdout(io.StringIO()) as out:
            exec(compile("\n" * line + code, page, "exec"), namespace)
        return [out.getvalue()]
    outputs = [run_command(arguments) for arguments in commands(code) if is_quick(arguments)]
    return ["".join(parts) for parts in zip(*outputs)] if len(outputs) == len(commands(code)) else []


def matches(shown: str, printed: str) -> bool:
    return doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: str(p.relative_to(ROOT))
)
def test_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # A real module, because dataclasses and pickle look classes up by their module's name.
    monkeypatch.setitem(sys.modules, "manual", ModuleType("manual"))
    text, rewrites = page.read_text("utf-8"), []
    for block in BLOCK.finditer(text):
        line = text.count("\n", 0, block.start(2))
        outputs = run_block(block[1], block[2], page, line, vars(sys.modules["manual"]))
        if block[3] is not None and outputs and not any(matches(block[3], printed) for printed in outputs):
            assert UPDATE, f"{page.name}, line {line}, shows\n{block[3]}\nbut prints\n{outputs[0]}"
            rewrites.append((block.span(3), outputs[-1] if block[3].startswith("Design") else outputs[0]))
    if UPDATE:
        for (start, end), printed in reversed(rewrites):
            text = text[:start] + re.sub(r" +\n", "\n", printed) + text[end:]
        if rewrites:
            page.write_text(text, "utf-8")
        for picture in tmp_path.glob("*.png"):
            if f"images/{picture.name}" in text:
                shutil.copy(picture, ROOT / "docs" / "images")


@pytest.mark.parametrize("page", sorted((ROOT / "docs" / "lessons").glob("*.md")), ids=lambda page: page.name)
def test_a_lesson_draws_its_own_pictures(page):
    text = page.read_text("utf-8")
    shown = re.findall(r"\]\(\.\./images/(.*?)\)", text)
    assert shown and shown == re.findall(r'savefig\("(.*?)"', text)
    assert all((ROOT / "docs" / "images" / name).exists() for name in shown)


def test_every_option_of_estimate_and_impute_is_in_the_manual():
    manual = (ROOT / "docs" / "command-line.md").read_text("utf-8")
    helps = "".join(run_command([command, "--help"])[0] for command in ("estimate", "impute"))
    assert {option for option in re.findall(r"--[a-z][a-z-]*", helps) if option not in manual} == set()
