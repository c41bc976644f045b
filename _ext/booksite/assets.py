"""Keeps out of each page the scripts and styles that it has no use for."""

import re
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config

_ICON_SCRIPT = re.compile(r"<script[^>]*fontawesome\.js[^>]*></script>")


def _add_templates(app: Sphinx, config: Config) -> None:
    config.templates_path = [*config.templates_path, str(Path(__file__).with_name("templates"))]


def _unlink_run_folder(app: Sphinx, config: Config) -> None:
    """Jupyter Book links everything in `_static` from every page, but these are loaded as they are needed."""
    for files in (config.html_css_files, config.html_js_files):
        files[:] = [file for file in files if not (isinstance(file, str) and file.startswith("run/"))]


def _trim(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: nodes.document | None
) -> None:
    has_maths = doctree and doctree.next_node(lambda node: isinstance(node, nodes.math | nodes.math_block))
    # Jupyter Book always loads Thebe, whose script is declared twice and throws an error on every page.
    # An executed notebook brings its widgets' saved models, scripts and all, which the site does not read.
    unwanted = ["thebe", "widget-state"]
    if not has_maths:
        unwanted += ["katex", "auto-render"]
    if 'class="sd-' not in context.get("body", ""):
        unwanted += ["sphinx-design", "design-tabs"]

    def wanted(asset: Any) -> bool:
        described = f"{asset.filename} {asset.attributes}".lower()
        return not any(word in described for word in unwanted)

    for kind in ("script_files", "css_files"):
        context[kind] = list(filter(wanted, context[kind]))
    context["without_icon_script"] = lambda html: _ICON_SCRIPT.sub("", html)


def setup(app: Sphinx) -> None:
    app.connect("config-inited", _add_templates)
    app.connect("config-inited", _unlink_run_folder)
    # With no page to write, Sphinx would stop before it copied an edited stylesheet.
    app.connect("env-get-outdated", lambda app, *_: [app.config.root_doc])
    app.connect("html-page-context", _trim, priority=900)
