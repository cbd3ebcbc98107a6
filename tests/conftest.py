import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, max_examples=120, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture
def service():
    """The address of a server that `.ci/run` starts."""

    def address(variable):
        if variable not in os.environ:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{variable} is not set; .ci/run starts this server")
        return os.environ[variable]

    return address
