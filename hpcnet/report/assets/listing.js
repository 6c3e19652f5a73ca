// A table to filter, sort and page through.

const PAGE_ROWS = 10;
const HEADINGS = { lod: "LOD", cm: "cM", auc_alone: "AUC alone" };

function showListing(figure, listing, explorer) {
  const columns = listing.columns.map(decodeColumn).filter(({ values }) => values.some(isKnown));
  const all = Array.from(columns[0].values.keys());
  const filter = figure.querySelector("input");
  const [previous, next] = figure.querySelectorAll(".pager button");
  let rows = all;
  let first = 0;

  function isKnown(value) {
    return value !== "" && !Number.isNaN(value);
  }

  function cell(column, row) {
    const text = column.shown(row);
    const linked = column.name === listing.link && explorer?.has(text);
    const content = linked ? element("button", { onclick: () => explorer.visit(text) }, text) : text;
    return element("td", { className: column.numeric ? "number" : "" }, content);
  }

  function turnTo(row) {
    first = row;
    const page = rows.slice(first, first + PAGE_ROWS);
    const lines = page.map((row) => element("tr", {}, ...columns.map((column) => cell(column, row))));
    figure.querySelector("tbody").replaceChildren(...lines);
    const range = `${first + 1}–${first + page.length} of ${rows.length.toLocaleString("en")}`;
    figure.querySelector("output").textContent = rows.length ? range : "No row matches";
    previous.disabled = first === 0;
    next.disabled = first + PAGE_ROWS >= rows.length;
  }

  function applyFilter() {
    const wanted = filter.value.trim().toLowerCase();
    const texts = columns.filter((column) => !column.numeric);
    rows = all.filter((row) => !wanted || texts.some(({ values }) => values[row].toLowerCase().includes(wanted)));
    turnTo(0);
  }

  function sortBy({ values, numeric }, heading) {
    const rising = heading.ariaSort ? heading.ariaSort === "descending" : !numeric;
    const compare = numeric ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
    const unknownLast = (a, b) => isKnown(values[b]) - isKnown(values[a]);
    all.sort((a, b) => unknownLast(a, b) || (rising ? 1 : -1) * compare(values[a], values[b]) || 0);
    for (const other of headings) other.ariaSort = null;
    heading.ariaSort = rising ? "ascending" : "descending";
    applyFilter();
  }

  const headings = columns.map((column) => {
    const button = element("button", {}, HEADINGS[column.name] ?? column.name.replaceAll("_", " "));
    const heading = element("th", { className: column.numeric ? "number" : "" }, button);
    button.onclick = () => sortBy(column, heading);
    return heading;
  });
  figure.querySelector("thead").append(element("tr", {}, ...headings));
  filter.hidden = figure.querySelector(".pager").hidden = all.length <= PAGE_ROWS;
  filter.oninput = applyFilter;
  previous.onclick = () => turnTo(first - PAGE_ROWS);
  next.onclick = () => turnTo(first + PAGE_ROWS);
  turnTo(0);
}
