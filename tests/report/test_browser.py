"""The page in headless Chromium."""

import pytest

from tests.report.runs import MARKUP, page_plots

SCREEN_POSITION = """([kind, row]) => {
    const graph = document.getElementById("graph"), { xaxis, yaxis } = graph._fullLayout;
    const trace = graph.data.find((trace) => trace.customdata?.some((point) => point[kind] === row));
    const spots = [...trace.customdata.keys()].filter((spot) => trace.customdata[spot][kind] === row);
    const spot = spots[Math.floor(spots.length / 3)], box = graph.getBoundingClientRect();
    const pixel = (axis, values) => axis._offset + axis.l2p(values[spot]);
    return [box.x + pixel(xaxis, trace.x), box.y + pixel(yaxis, trace.y)];
}"""


def click_in_graph(page, kind, row):
    page.locator("#graph").scroll_into_view_if_needed()
    page.mouse.click(*page.evaluate(SCREEN_POSITION, [kind, row]), delay=80)


def drawn_texts(page):
    return set(page.locator("#graph .annotation-text").all_text_contents())


def neighbours(page):
    return [line.split("\n") for line in page.locator("#neighbours button").all_inner_texts()]


@pytest.mark.parametrize("command", ["scan", "network", "correlation", "sem", "phenotype"])
def test_every_plot_of_a_real_run_is_drawn(real_runs, visit, command):
    result = real_runs[command]
    page = visit(result)
    plots = page_plots(result.folder / "report.html")
    assert plots
    for name in plots:
        assert page.locator(f"[data-plot={name}]").locator(".point, .js-line, image").count(), name
    assert page.locator("h2").first.inner_text() == "Findings"
    if command != "scan":
        edge = result.table("edges").iloc[0]
        page.fill("#search", edge["target"])
        assert edge["source"] in [name for _, name, _ in neighbours(page)]
        assert edge["source"] in drawn_texts(page)


def test_search_by_id_or_name(written, visit):
    page = visit(written)
    assert page.inner_text("#gene h3") == "LEU2"
    assert "chr 2: 3.0 Mb" in page.inner_text("#gene")
    for typed, found in (("leu1", "LEU1"), ("G5", "OAC1"), (" 007 ", "007")):
        page.fill("#search", typed)
        assert page.inner_text("#gene h3") == found
    assert neighbours(page) == [["\N{MINUS SIGN}", "LEU2", "0.90"]]

    page.fill("#search", "twin")
    assert page.locator("#matches button").all_inner_texts() == ["TWIN (lone gene)", "TWIN (g7)"]
    page.locator("#matches button").first.click()
    assert "lone gene" in page.inner_text("#gene") and neighbours(page) == []
    page.fill("#search", "oa")
    page.press("#search", "Enter")
    assert page.inner_text("#gene h3") == "OAC1"
    page.fill("#search", "absent")
    assert "No gene" in page.inner_text("#matches")


def test_the_threshold_and_the_switches_change_what_is_drawn(written, visit):
    page = visit(written)
    assert page.inner_text("#status").startswith(
        "4 edges in the whole network at this threshold. Drawn: 6 nodes"
    )
    assert {"LEU2", "LEU1", "OAC1", "g1", "0.99"} <= drawn_texts(page) and "TWIN" not in drawn_texts(page)
    page.fill("#threshold", "0.3")
    assert page.inner_text("#status").startswith("5 edges in the whole network at this threshold, 4 of them")
    assert "TWIN" in drawn_texts(page) and page.input_value("#threshold-value") == "0.30"
    page.uncheck("#two-steps")
    assert "OAC1" not in drawn_texts(page)
    page.uncheck("#markers")
    page.fill("#threshold-value", "0.95")
    assert drawn_texts(page) == {"LEU2", "LEU1", "0.99"}
    assert page.input_value("#threshold") == "0.95"


def test_clicks_show_evidence_and_move_between_genes(written, visit):
    page = visit(written)
    click_in_graph(page, "edge", 1)
    page.wait_for_selector("#evidence h3:text-is('LEU2 → 007')")
    facts = dict(fact.split("\n") for fact in page.locator("#evidence .fact").all_inner_texts())
    assert facts == {"Probability": "0.90", "Weight": "-0.50", "Reverse": "0", "In the consensus": "yes"}
    page.wait_for_timeout(500)  # or Plotly takes it for a double click
    click_in_graph(page, "node", 1)
    page.wait_for_selector("#gene h3:text-is('LEU1')")
    page.locator("#neighbours button").last.click()
    assert page.inner_text("#evidence h3") == "LEU1 → OAC1"
    page.locator("#hotspots td button").click()
    assert page.inner_text("#gene h3") == "LEU2"


def test_listings_filter_sort_and_page(real_runs, visit):
    peaks = real_runs["scan"].peaks
    listing = visit(real_runs["scan"]).locator("#eqtl .listing")

    def genes():
        return listing.locator("td:first-child").all_inner_texts()

    assert genes() == list(peaks["gene"][:10])
    listing.get_by_label("Next rows").click()
    assert genes() == list(peaks["gene"][10:20])
    listing.get_by_role("button", name="effect").click()
    assert genes() == list(peaks.nlargest(10, "effect")["gene"])
    gene = peaks["gene"].iloc[-1]
    listing.locator("input").fill(gene.upper())
    assert genes() == [gene] * (peaks["gene"] == gene).sum()


def test_markup_in_a_name_stays_text(written, visit):
    page = visit(written)
    page.fill("#search", "NA")
    assert page.inner_text("#gene h3") == MARKUP
    assert any(text.startswith("</script><img") for text in drawn_texts(page))
    assert MARKUP in page.inner_text("#findings") and MARKUP in page.inner_text("#hotspots")
    hover_on_its_peak = "plot => Plotly.Fx.hover(plot, [{curveNumber: 5, pointNumber: 1}], 'xy2')"
    page.locator("[data-plot=eqtl_map]").evaluate(hover_on_its_peak)
    assert page.locator("[data-plot=eqtl_map] .hovertext").text_content().startswith(MARKUP)
    assert page.locator("img").count() == 0 and page.evaluate("window.ran") is None


def test_a_plot_downloads_as_svg(written, visit):
    plot = visit(written).locator("[data-plot=eqtl_map]")
    plot.hover()
    with plot.page.expect_download() as download:
        plot.locator(".modebar-btn").first.click()
    assert download.value.suggested_filename == "eqtl_map.svg"
    assert "LEU2" in download.value.path().read_text("utf-8")
