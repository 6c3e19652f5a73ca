import shutil

import pytest

import hpcnet
from tests.report.runs import import_named_study, written_network


@pytest.fixture(scope="session")
def named_study(tmp_path_factory):
    return import_named_study(tmp_path_factory.mktemp("named") / "named.zarr")


@pytest.fixture(scope="session")
def written(named_study, tmp_path_factory):
    return written_network(named_study, tmp_path_factory.mktemp("written"))


@pytest.fixture(scope="session")
def real_runs(tmp_path_factory):
    """One run of each command on simulated data."""
    folder = tmp_path_factory.mktemp("real")
    cross = hpcnet.simulate(folder / "cross", "bxd-weak", samples=150, genes=60).study
    cohort = hpcnet.simulate(folder / "cohort", "cohort", samples=40, genes=100, markers=300).study
    return {
        "scan": hpcnet.scan(cross, out=folder / "scan", workers=1),
        "network": hpcnet.network(cross, seeds=2, out=folder / "network", workers=1),
        "correlation": hpcnet.network(cross, method="correlation", out=folder / "correlation", workers=1),
        "sem": hpcnet.sem(cross, resamples=5, out=folder / "sem", workers=1),
        "phenotype": hpcnet.phenotype(
            cohort, "subtype", folds=3, size=8, out=folder / "phenotype", workers=1
        ),
    }


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a copy of a run's page, alone and offline. Any message, error or request fails the test."""
    context = browser.new_context(offline=True, viewport={"width": 1280, "height": 900})
    context.set_default_timeout(120_000)
    problems = []

    def open_page(result):
        copy = shutil.copy(result.folder / "report.html", tmp_path / "copy.html")
        page = context.new_page()
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error.stack))
        own = (copy.as_uri(), "data:", "blob:")
        page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
        page.goto(copy.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_page
    context.close()
    assert problems == []
