import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def missing():
    """Skips a test whose data or program is absent, except in CI, where that is a failure."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def public_data(missing):
    folder = os.environ.get("HARNESS_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        missing("HARNESS_TEST_DATA does not name the folder of public test data")
    return Path(folder).resolve()
