// Fill in the page. The explorer comes first, and plots follow one by one so that the page answers meanwhile.

async function showPage() {
  const blocks = Object.entries(JSON.parse(document.getElementById("page-data").textContent));
  const ofKind = (kind) =>
    blocks.filter(([, block]) => block.kind === kind).map(([key, block]) => [document.getElementById(key), block]);
  let explorer = null;
  for (const [figure, network] of ofKind("explorer")) explorer = await showExplorer(figure, network);
  for (const [figure, listing] of ofKind("listing")) showListing(figure, listing, explorer);
  for (const [box, { name, data, layout }] of ofKind("plot")) {
    await new Promise((resolve) => setTimeout(resolve));
    layout.font.family = FONT;
    await Plotly.newPlot(box, data, layout, plotlyConfig(name));
  }
  document.body.dataset.ready = "true";
}

showPage();
