"""Runs `pages.py` in a process of its own, so that Playwright shares no event loop or signal."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest


@pytest.mark.timeout(300)
def test_each_page_does_its_job_in_chromium():
    if not (shutil.which("chromium") and find_spec("axe_playwright_python")):
        lack = "The console's browser tests need chromium on the PATH, and the `browser` extra."
        (pytest.fail if os.environ.get("TEST_BROWSER") == "required" else pytest.skip)(lack)
    pages = Path(__file__).with_name("pages.py")
    one_loop = [f"-oasyncio_default_{each}_loop_scope=module" for each in ("fixture", "test")]

    run = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "--tb=short",
            "-p",
            "no:cacheprovider",
            *one_loop,
            pages,
        ],
        capture_output=True,
        text=True,
    )

    assert run.returncode == 0, run.stdout + run.stderr
