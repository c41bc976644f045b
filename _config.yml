# The site is built from the committed notebooks. GPUBOOK_EXECUTE=1 runs them instead: see docs/site-and-widgets.md.
title: GPUs, Measured
author: ""
copyright: ""

# A chapter's .md is its source; the site shows the .ipynb that is generated from it, which has the outputs.
# An assignment's private/ holds its solutions.
exclude_patterns: [".*", "**/.*", "chapters/*.md", "**/private", "node_modules"]

execute:
  execute_notebooks: "off"
  exclude_patterns: ["record-your-gpu*"]  # it would run the whole book again
  timeout: 600

parse:
  myst_enable_extensions: [attrs_block, colon_fence, deflist, dollarmath]

# Jupyter Book's default is its own repository.
repository:
  url: ""

html:
  home_page_in_navbar: false

sphinx:
  local_extensions:
    booksite: _ext
  extra_extensions:
    - sphinxcontrib.katex
  recursive_update: true
  config:
    project: GPUs, Measured
    language: en
    include_patterns: ["index.md", "playground.md", "chapters/*", "back/*", "assignments/*/handout.ipynb"]
    myst_heading_anchors: 3
    copybutton_selector: "div.highlight pre:not(.gb-listing *)"  # an editor's listing lies under its text area
    html_favicon: _static/favicon.svg
    html_show_copyright: false
    html_use_index: false
    html_context:
      default_mode: auto
    html_theme_options:
      # Without this the theme has two search boxes, and its menu does not open on a phone.
      navbar_persistent: []
      footer_content_items: []
      use_fullscreen_button: false
      use_download_button: false
      search_bar_text: Search the book
      toc_title: On this page

    # Nothing is fetched from another site: browsers draw MathML themselves, and widgets run without a manager.
    html_math_renderer: katex
    katex_css_path: maths.css
    katex_options: "output: 'mathml', ignoredClasses: ['cell_output', 'gb-widget']"
    nb_ipywidgets_js: {}
    nb_mime_priority_overrides:
      - [html, application/vnd.jupyter.widget-view+json, null]
    nb_merge_streams: true
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
