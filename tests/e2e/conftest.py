"""Fixtures of the end-to-end tests. MEMLOUPE_BUILD names the build folder under test."""
import os
import resource
from pathlib import Path
from typing import Iterator

import pytest

pytest.register_assert_rewrite("gpu_programs", "harness", "leak_cases", "reach_cases")

from harness import Workspace  # noqa: E402 (must follow the registration)


@pytest.fixture(autouse=True, scope="session")
def private_environment(tmp_path_factory: pytest.TempPathFactory) -> None:
    """Keeps the user's settings out of the tests, and the tests out of the user's cache."""
    for name in "DEBUGINFOD_URLS", "VALGRIND_OPTS", "NO_COLOR":
        os.environ.pop(name, None)
    os.environ["MEMLOUPE_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))


@pytest.fixture
def work(tmp_path: Path) -> Iterator[Workspace]:
    workspace = Workspace(tmp_path)
    yield workspace
    workspace.close()
