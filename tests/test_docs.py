"""The examples in the manual and in the docstrings run as they are written."""

import doctest
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from sklearn.datasets import load_wine

import svmqp

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^ *```(python|sh|toml)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
FILE_NAME = re.compile(r"# (\w+\.(?:py|toml))\n")
PROGRAMS = {"svmqp": [sys.executable, "-m", "svmqp"], "python": [sys.executable]}
TEXTS = {page: page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
del TEXTS[ROOT / "docs/measurements.md"]  # Its commands are the benchmarks.
PAGES = sorted(page for page, text in TEXTS.items() if BLOCK.search(text))


def run_commands(script):
    """The lines that install or build are not examples."""
    for line in script.splitlines():
        if line.startswith(("svmqp ", "python -c ")):
            program, *arguments = shlex.split(line.partition(" > ")[0], comments=True)
            done = subprocess.run([*PROGRAMS[program], *arguments], capture_output=True)
            assert done.returncode == 0, (line, done.stderr)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page.name != "README.md":  # It makes this file, which the guides then use.
        load_wine(as_frame=True).frame.to_csv("wine.csv", index=False)
    text, names = TEXTS[page], {"__name__": "__main__"}
    blocks = list(BLOCK.finditer(text))
    assert sum(block[1] == "python" for block in blocks) == text.count("```python")
    for block in blocks:
        language, code = block[1], textwrap.dedent(block[2])
        if named := FILE_NAME.match(code):
            Path(named[1]).write_text(code, "utf-8")
        if language == "sh":
            run_commands(code)
        elif language == "python":
            # The padding makes a traceback point at the page's own line.
            padding = "\n" * text.count("\n", 0, block.start(2))
            exec(compile(padding + code, str(page), "exec"), names)
    plt.close("all")


def test_the_examples_in_docstrings_give_what_they_show():
    public = {name: getattr(svmqp, name) for name in svmqp.__all__}
    runner = doctest.DocTestRunner()
    for name, thing in public.items():
        for example in doctest.DocTestFinder().find(thing, name, globs=public):
            runner.run(example)
    failed, attempted = runner.summarize()
    assert attempted and not failed
