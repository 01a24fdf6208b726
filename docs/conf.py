"""The site's settings. Its source is the repository's root, so links work there and on the site."""

from pathlib import Path

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml

project = "svmqp"
extensions = ["myst_nb", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
root_doc = "README"
include_patterns = ["README.md", "docs/*.md", "docs/reference/*.rst", "notebooks/*.ipynb"]
templates_path = [str(Path(__file__).parent / "templates")]
html_theme = "furo"
html_title = "svmqp"
html_copy_source = False
html_show_copyright = False
html_math_renderer = "mathml"  # MathJax would need the network.

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
default_role = "literal"

nb_execution_mode = "force"
nb_execution_in_temp = True
nb_execution_timeout = 300
nb_execution_raise_on_error = True
nb_output_stderr = "warn"  # A fit that warns in a notebook fails the build.

autodoc_typehints = "none"
numpydoc_show_class_members = False
numpydoc_class_members_toctree = False

CONTENTS = {
    "Lecture": ["notebooks/*"],
    "Models": ["penalties", "studies", "models", "estimator", "from-scikit-learn", "search"],
    "Proof": ["certificate", "verify"],
    "Solvers": ["solvers", "compare", "bench", "matrices", "measurements"],
    "Files and the command": ["command", "data-files", "model-file", "export"],
    "Reference": ["api", "architecture"],
}


def add_contents(app, name, source):
    """The README is the front page. Its sidebar is added here, out of other readers' sight."""
    for caption, pages in CONTENTS.items() if name == root_doc else ():
        entries = "\n".join(page if "/" in page else f"docs/{page}" for page in pages)
        source[0] += f"\n```{{toctree}}\n:hidden:\n:glob:\n:caption: {caption}\n\n{entries}\n```\n"


def write_mathml(translator, node):
    translator.body.append(tex2mathml(node.astext(), isinstance(node, nodes.math_block)))
    raise nodes.SkipNode


def setup(app):
    app.add_html_math_renderer("mathml", (write_mathml, None), (write_mathml, None))
    app.connect("source-read", add_contents)
