"""Fixtures of the end-to-end tests. MEMLOUPE_BUILD names the build folder under test."""
import os
import resource
import warnings
from pathlib import Path
from typing import Callable, Iterator

import pytest

pytest.register_assert_rewrite("gpu_programs", "harness", "leak_cases", "page_checks", "reach_cases")

from browser import Browser, Page, Unavailable  # noqa: E402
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


@pytest.fixture(scope="session")
def browsers(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Callable[[str], Browser]]:
    """Starts each browser when it is first needed. Without it a test is skipped, with a warning."""
    started: dict[str, Browser] = {}

    def browser(name: str) -> Browser:
        try:
            if name not in started or started[name].is_closed():
                started[name] = Browser(name, tmp_path_factory.mktemp(name))
        except Unavailable as reason:
            warnings.warn(f"The report page was NOT tested in {name}: {reason}")
            pytest.skip(str(reason))
        return started[name]

    yield browser
    for one in started.values():
        one.close()


@pytest.fixture
def page(browsers: Callable[[str], Browser], request: pytest.FixtureRequest) -> Iterator[Page]:
    """In the browser that the test or MEMLOUPE_TEST_BROWSER names, or else in Chromium."""
    shown = Page(browsers(getattr(request, "param", os.environ.get("MEMLOUPE_TEST_BROWSER", "chromium"))))
    yield shown
    shown.leave()
    assert shown.browser.errors == []
