"""The examples in the manual and in the docstrings run as they are written."""

import doctest
import re
import textwrap
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import svmqp

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^ *```python\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
TEXTS = {page: page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
PAGES = sorted(page for page, text in TEXTS.items() if "```python" in text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_in_order_in_an_empty_folder(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = TEXTS[page], {"__name__": "__main__"}
    blocks = list(BLOCK.finditer(text))
    assert len(blocks) == text.count("```python")
    for block in blocks:
        # The padding makes a traceback point at the page's own line.
        padding = "\n" * text.count("\n", 0, block.start(1))
        exec(compile(padding + textwrap.dedent(block[1]), str(page), "exec"), names)
    plt.close("all")


def test_the_examples_in_docstrings_give_what_they_show():
    public = {name: getattr(svmqp, name) for name in svmqp.__all__}
    runner = doctest.DocTestRunner()
    for name, thing in public.items():
        for example in doctest.DocTestFinder().find(thing, name, globs=public):
            runner.run(example)
    failed, attempted = runner.summarize()
    assert attempted and not failed
