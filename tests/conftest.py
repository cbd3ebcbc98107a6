import os
import shutil
from importlib.util import find_spec

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, max_examples=120, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    """`.ci/run` provides every heavy extra and server, so there a missing one is a failure."""
    for mark in item.iter_markers("needs"):
        [name] = mark.args
        if not (name in os.environ if name.isupper() else shutil.which(name) or find_spec(name)):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}, which .ci/run provides")
