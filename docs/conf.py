import dustlaw

project, release = "dustlaw", dustlaw.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx.ext.mathjax"]
exclude_patterns = ["_build"]
default_role = "literal"
myst_heading_anchors = 3
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True

try:
    import dustlaw.prospector
except (ModuleNotFoundError, dustlaw.InputError):  # the manual builds without FSPS, less that page
    suppress_warnings = ["autodoc.import_object"]
