"""Where the real store servers are. scripts/store_servers.sh starts them and sets these variables."""

import os

import pytest


def url(engine):
    variable = f"TWOFOLD_TEST_{engine.upper()}"
    if address := os.environ.get(variable):
        return address
    reason = f"{variable} is not set. Run the tests through scripts/store_servers.sh."
    if os.environ.get("TWOFOLD_REQUIRE_SERVERS"):
        pytest.fail(reason)
    pytest.skip(reason)
