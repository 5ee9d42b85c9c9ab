"""Sphinx's settings. tools/website.py runs the notebooks, gathers the pages, and writes static/bokeh.js."""

project = html_title = "aiclab"
author = "the aiclab authors"
extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.githubpages",  # writes .nojekyll, without which GitHub Pages leaves out _static/
    "sphinx.ext.napoleon",
    "sphinx-mathjax-offline",
]
html_theme = "sphinx_book_theme"
html_theme_options = {
    "use_download_button": False,
    "secondary_sidebar_items": [],  # the plots need the width
    # Anything in the parent theme's top bar brings a second search box, and a hidden button that takes over the menu.
    "navbar_persistent": [],
}
html_static_path = ["static"]
html_css_files = ["site.css"]
html_js_files = ["bokeh.js"]
html_copy_source = html_show_copyright = False
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 2
nb_execution_mode = "off"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_use_ivar = True
