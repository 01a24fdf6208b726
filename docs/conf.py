"""The site's settings. Its source is the repository's root, so links work there and on the site."""

from pathlib import Path

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml
from sphinx import addnodes

HERE = Path(__file__).parent

project = "svmqp"
extensions = ["myst_nb", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
root_doc = "README"
include_patterns = ["README.md", "docs/*.md", "docs/reference/*.rst", "notebooks/*.ipynb"]
templates_path = [str(HERE / "templates")]
html_theme = "furo"
html_title = "svmqp"
html_copy_source = False
html_show_copyright = False
html_static_path = [str(HERE / "static")]
html_css_files = ["site.css"]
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

#: The sidebar. A name with a slash is a notebook, and any other a page in docs/.
CONTENTS = {
    "Start here": ["tutorial"],
    "How-to guides": [
        "estimator",
        "from-scikit-learn",
        "score-bounds",
        "search",
        "studies",
        "verify",
        "compare",
        "bench",
        "matrices",
        "command",
        "export",
        "notebooks/[3-6]*",
    ],
    "The mathematics": ["notebooks/[12]*", "penalties", "models", "certificate", "solvers"],
    "Reference": ["api", "data-files", "model-file", "measurements", "architecture"],
}

#: The guide that each public name's reference page links to.
GUIDES = {
    "estimator": "SVM Summary audit Audit separability Separability Witness InputError "
    "NotSeparableError UncertifiedWarning plots.boundary plots.margins plots.convergence",
    "from-scikit-learn": "SVC NuSVC SVR NuSVR OneClassSVM LinearSVC LinearSVR",
    "search": "PathSearchCV plots.heat_map",
    "penalties": "General Power Exp Huber TopK Convex primal Primal dual Dual plots.penalties",
    "models": "Problem",
    "solvers": "solve Solution Status path Path UnsupportedProblem SolverFailure plots.path",
    "certificate": "Certificate Residuals certify Point",
    "verify": "verify Verification",
    "studies": "C_for_delta compare_penalties PenaltyStudy plots.shapes plots.study",
    "compare": "compare Comparison Run Entry trace Trace Solver Limits Attempt plots.bounds "
    "plots.traces plots.gaps plots.times",
    "bench": "bench Benchmark plots.profile",
    "matrices": "matrices QP",
    "data-files": "read Dataset",
    "model-file": "save load",
    "export": "export",
}
GUIDE_OF = {name: page for page, names in GUIDES.items() for name in names.split()}


def add_navigation(app, page, source):
    """Add the links that only the site needs, so that the sources stay plain for other readers."""
    if page == root_doc:
        for caption, names in CONTENTS.items():
            entries = "\n".join(name if "/" in name else f"docs/{name}" for name in names)
            options = f":hidden:\n:glob:\n:caption: {caption}"
            source[0] += f"\n```{{toctree}}\n{options}\n\n{entries}\n```\n"
    elif page.startswith("docs/reference/"):
        guide = GUIDE_OF[page.removeprefix("docs/reference/svmqp.")]
        link = f"Guide: :doc:`/docs/{guide}`\n\n"
        source[0] = source[0].replace(".. currentmodule::", f"{link}.. currentmodule::", 1)


def offer_notebook(app, doctree):
    """Put a link to the notebook itself below a lesson's title."""
    page = app.env.docname
    if page.startswith("notebooks/"):
        link = addnodes.download_reference(reftarget=f"/{page}.ipynb")
        link += nodes.Text("Download this lesson as a notebook")
        doctree.next_node(nodes.section).insert(1, nodes.paragraph("", "", link))


def write_mathml(translator, node):
    is_block = isinstance(node, nodes.math_block)
    mathml = tex2mathml(node.astext(), is_block)
    translator.body.append(f'<div class="formula">{mathml}</div>' if is_block else mathml)
    raise nodes.SkipNode


def setup(app):
    app.add_html_math_renderer("mathml", (write_mathml, None), (write_mathml, None))
    app.connect("source-read", add_navigation)
    # Before Sphinx collects the files to download, which it does at priority 500.
    app.connect("doctree-read", offer_notebook, priority=400)
