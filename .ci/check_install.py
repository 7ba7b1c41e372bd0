"""Install the project from a wheel and from a git URL, and use each from an empty folder.

Each goes into a new environment that borrows this one's dependencies, so that torch is not fetched again.
"""

import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import venv
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from explorer.shell.navigation import PAGES
from tests.browser.driver import QUIET_FLAGS, ROOT, App, find_chromium, serving


def output(*command, folder=None):
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def check(source, work):
    python, command = work / "env/bin/python", work / "env/bin/hidden-causes"
    venv.create(work / "env")
    packages = Path(output(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip())
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"), encoding="utf-8")
    empty = work / "empty"
    empty.mkdir()
    output(python, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "-I", source, folder=empty)

    installed = {path.name for path in packages.iterdir() if path.suffix not in (".pth", ".dist-info")}
    assert installed == {"engine", "explorer"}, installed
    site = output(python, "-c", "import explorer; print(explorer.SITE)", folder=empty).strip()
    assert Path(site).is_relative_to(packages), site

    (empty / "chain.dag").write_text("dag { a -> b -> c }", encoding="utf-8")
    output(command, "simulate", "chain.dag", "--output", "chain.csv", folder=empty)
    found = json.loads(output(command, "discover", "chain.csv", "--json", folder=empty))
    assert (found["latents"], found["edges"]) == ([], [["a", "b"], ["b", "c"]]), found

    with serving([command], empty) as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(playwright), args=QUIET_FLAGS)
        app = App(browser, url).open("step_through?example=case2&step=99")
        expect(app.page.locator(".why")).to_contain_text("2 latents and 11 edges")
        # Streamlit's Deploy button shows unless the packaged configuration was found.
        expect(app.page.get_by_test_id("stAppDeployButton")).to_have_count(0)
        for page in PAGES.values():
            app.go(page.title)
        app.close()
    assert not app.problems, app.problems
    print(f"Installed from {source}: the app and `discover` work.")


def main():
    os.environ.pop("PYTHONPATH", None)  # the installed copies must not see the clone
    # Each copy compiles the search, which takes most of the time and only one core.
    with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(2) as pool:
        work = Path(name)
        from_git = pool.submit(check, f"git+{ROOT.as_uri()}", work / "git")
        output(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "-w", work, ROOT)
        pool.submit(check, next(work.glob("*.whl")), work / "wheel").result()
        from_git.result()


if __name__ == "__main__":
    main()
