"""What a test needs may be missing on a user's machine, but never in CI."""

import os
from importlib.util import find_spec

import pytest


def lacking(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


def need(*modules):
    for module in modules:
        if find_spec(module) is None:
            lacking(f"{module} is not installed")


def need_fsps():
    need("prospect", "fsps")
    if not os.environ.get("SPS_HOME"):
        lacking("SPS_HOME is not set")
