"""The site's settings. Its source is the repository's root, so links work there and on the site."""

import inspect
import re
from pathlib import Path

import typer
from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml
from sphinx import addnodes
from sphinx.util.osutil import relative_uri

import svmqp
from svmqp._cli.app import app as command_line

HERE = Path(__file__).parent

project = "svmqp"
extensions = ["myst_nb", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
root_doc = "README"
include_patterns = [
    "README.md",
    "CHANGELOG.md",
    "docs/*.md",
    "docs/reference/*.rst",
    "notebooks/*.ipynb",
]
templates_path = [str(HERE / "templates")]
html_theme = "furo"
html_title = "svmqp"
html_copy_source = False
html_show_copyright = False
html_static_path = [str(HERE / "static")]
html_css_files = ["site.css"]
html_math_renderer = "mathml"  # MathJax would need the network.

myst_enable_extensions = ["deflist", "dollarmath"]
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
# On macOS and Windows, the pages of `Dual` and `dual` would be one file.
autosummary_filename_map = {
    f"svmqp.{name}": f"svmqp.{name}-class"
    for name in svmqp.__all__
    if name != name.lower() and name.lower() in svmqp.__all__
}

#: The sidebar. A name is a page in docs/, unless it starts with a slash.
CONTENTS = {
    "Start here": ["tutorial", "from-scikit-learn"],
    "How-to guides": [
        "estimator",
        "search",
        "studies",
        "verify",
        "score-bounds",
        "compare",
        "bench",
        "matrices",
        "command",
        "export",
    ],
    "Lessons": ["/notebooks/*"],
    "The mathematics": ["penalties", "models", "certificate", "solvers"],
    "Reference": [
        "api",
        "flags",
        "data-files",
        "model-file",
        "measurements",
        "architecture",
        "/CHANGELOG",
    ],
}

#: The guide that each public name's reference page links to.
GUIDES = {
    "estimator": "SVM Summary separability Separability Witness InputError "
    "NotSeparableError UncertifiedWarning plots.boundary plots.margins plots.convergence",
    "from-scikit-learn": "SVC NuSVC SVR NuSVR OneClassSVM LinearSVC LinearSVR",
    "search": "PathSearchCV plots.heat_map",
    "penalties": (
        "General Power Exp Huber Pinball TopK Convex primal Primal dual Dual plots.penalties"
    ),
    "models": "Problem",
    "solvers": "solve Solution Status UnsupportedProblem SolverFailure",
    "certificate": "Certificate Residuals certify Point",
    "verify": "verify Verification audit Audit",
    "studies": "C_for_delta compare_penalties PenaltyStudy path Path plots.path plots.shapes "
    "plots.study",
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
            entries = "\n".join(name if name.startswith("/") else f"docs/{name}" for name in names)
            options = f":hidden:\n:glob:\n:caption: {caption}"
            source[0] += f"\n```{{toctree}}\n{options}\n\n{entries}\n```\n"
    elif page.startswith("docs/reference/"):
        guide = GUIDE_OF[page.removeprefix("docs/reference/svmqp.").removesuffix("-class")]
        link = f"Guide: :doc:`/docs/{guide}`\n\n"
        source[0] = source[0].replace(".. currentmodule::", f"{link}.. currentmodule::", 1)


def add_flags(app, page, source):
    """Write each command's section of the page of flags from its help."""
    if page != "docs/flags":
        return
    for name, command in typer.main.get_command(command_line).commands.items():
        context = typer.Context(command)
        # A paragraph that starts with a backspace holds examples, which the guides have.
        about = inspect.cleandoc(command.help).partition("\b")[0].strip()
        arguments = [
            each.name.upper() for each in command.params if not each.opts[0].startswith("-")
        ]
        source[0] += (
            f"\n## {name}\n\n`svmqp {' '.join([name, *arguments])}`\n\n{as_markdown(about)}\n"
        )
        for parameter in command.params:
            spelling, meaning = parameter.get_help_record(context)
            if not parameter.opts[0].startswith("-"):
                spelling = parameter.name.upper()
            source[0] += f"\n`{spelling}`\n: {as_markdown(meaning)}\n"


def as_markdown(help_text):
    """Escape the text, and show its flags as code, so that their dashes stay apart."""
    escaped = re.sub(r"[][*_<>$]", r"\\\g<0>", help_text)
    return re.sub(r"--\w[\w-]*", r"`\g<0>`", escaped)


def hide_private_arguments(app, kind, name, thing, options, signature, returns):
    return signature and re.sub(r", _\w+(=[^,)]*)?", "", signature), returns


def link_figures(app, doctree, page):
    """Let each figure open at full size, since a phone shrinks its labels."""
    for image in list(doctree.findall(nodes.image)):
        _, file = app.env.images[image["uri"]]
        address = relative_uri(app.builder.get_target_uri(page), f"_images/{file}")
        link = nodes.reference(refuri=address, reftitle="Open at full size", classes=["full-size"])
        image.replace_self(link)
        link += image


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
    app.connect("source-read", add_flags)
    app.connect("autodoc-process-signature", hide_private_arguments)
    app.connect("doctree-resolved", link_figures)
    # Before Sphinx collects the files to download, which it does at priority 500.
    app.connect("doctree-read", offer_notebook, priority=400)
