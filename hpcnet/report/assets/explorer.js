// The network explorer: search, threshold, a gene's edges, and each edge's evidence.

const MOST_MATCHES = 8;
const MOST_LISTED = 300;
const MOST_CROSS_EDGES = 70; // between drawn nodes, beside those that hold the rings together
const SIGN_MARKS = { 1: "+", "-1": "−", 0: "·" };
const ALLELE_WORDS = { 1: "The counted allele raises it.", "-1": "The counted allele lowers it.", 0: "" };
const SIGN_WORDS = { 1: "Positive: they rise together.", "-1": "Negative: one falls as the other rises.", 0: "" };

async function showExplorer(figure, network) {
  const byId = (id) => document.getElementById(id);
  const valuesOf = (columns) => Object.fromEntries(columns.map(({ name, values }) => [name, values]));
  const columns = network.edges.map(decodeColumn);
  const edges = valuesOf(columns);
  const nodes = valuesOf(network.nodes.map(decodeColumn));
  const { source, target, score, sign } = edges;
  const rows = Array.from(score.keys());
  const touching = nodes.id.map(() => []);
  for (const edge of [...rows].sort((a, b) => score[b] - score[a])) {
    touching[source[edge]].push(edge);
    touching[target[edge]].push(edge);
  }
  const isMarkerEdge = (edge) => Boolean(edges.consensus) && nodes.kind[source[edge]] === "marker";
  const amongGenes = rows.filter((edge) => !isMarkerEdge(edge));
  const highest = amongGenes.reduce((most, edge) => Math.max(most, score[edge]), 1);
  const lowest = amongGenes.reduce((least, edge) => Math.min(least, score[edge]), 0);
  const rowOf = new Map(nodes.id.map((id, row) => [id, row]).reverse());
  const spellings = nodes.id.map((id, row) => [id.toLowerCase(), nodes.name[row].toLowerCase()]);
  const state = { focus: network.focus, threshold: network.threshold, chosen: null };

  const strong = (edge) => score[edge] >= state.threshold - 1e-7; // a score may have been rounded to float32
  const passes = (edge) => strong(edge) && (byId("markers").checked || !isMarkerEdge(edge));
  const edgesAt = (node) => touching[node].filter(passes);
  const fullName = (node) => nodes.name[node] + (nodes.name[node] === nodes.id[node] ? "" : ` (${nodes.id[node]})`);
  const edgeName = (edge) => `${nodes.name[source[edge]]} ${network.directed ? "→" : "—"} ${nodes.name[target[edge]]}`;

  function drawnEdge(row, places) {
    const [from, to] = [places.get(source[row]), places.get(target[row])];
    const faint = from.parent !== target[row] && to.parent !== source[row];
    const mutual = edgesAt(target[row]).some((other) => target[other] === source[row]);
    // An edge between branches bows toward the middle, away from the names.
    const inward = Math.sign(from.x * to.y - from.y * to.x) || 1;
    return {
      row,
      faint,
      path: edgePath(from, to, mutual ? 0.07 : faint ? 0.16 * inward : 0),
      sign: sign[row],
      spoke: !from.ring || !to.ring,
      outward: !from.ring,
      dashed: edges.consensus?.[row] === "no",
      width: faint ? 1 : 1 + Math.round((2.6 * Math.min(Math.max(score[row], 0), highest)) / highest) / 2,
      label: formatNumber(score[row]),
      title: `${edgeName(row)}: ${formatNumber(score[row])}`,
    };
  }

  function draw() {
    const box = byId("graph");
    const { inner, leftOut } = neighbourhood(state.focus, edgesAt, edges, byId("two-steps").checked);
    const radius = Math.min(box.clientWidth, box.clientHeight) / 2 - LABEL_ROOM - 12;
    const places = placeNodes(state.focus, inner, Math.max(radius, 60));
    const branching = new Set(inner.filter(({ outer }) => outer.length).map(({ node }) => node));
    const drawnNodes = [...places].map(([row, place]) => {
      const facts = { name: nodes.name[row], kind: nodes.kind[row], title: fullName(row) };
      return Object.assign(place, facts, { row, branches: branching.has(row) });
    });
    const within = [...places.keys()]
      .flatMap((node) => edgesAt(node).filter((edge) => source[edge] === node && places.has(target[edge])))
      .sort((a, b) => score[b] - score[a])
      .map((edge) => drawnEdge(edge, places));
    const crossing = within.filter(({ faint }) => faint);
    const drawnEdges = [...within.filter(({ faint }) => !faint), ...crossing.slice(0, MOST_CROSS_EDGES)];
    const passing = amongGenes.filter(strong);
    const agreed = passing.filter((edge) => edges.consensus?.[edge] !== "no").length;
    const undrawn = within.length - drawnEdges.length;
    const omitted = [leftOut && counted(leftOut, "further node"), undrawn && counted(undrawn, "weaker cross-link")];
    byId("status").textContent =
      `${counted(passing.length, "edge")} in the whole network at this threshold` +
      (agreed < passing.length ? `, ${agreed.toLocaleString("en")} of them in the consensus. ` : ". ") +
      `Drawn: ${counted(drawnNodes.length, "node")} and ${counted(drawnEdges.length, "edge")}` +
      (leftOut || undrawn ? `; no room for ${omitted.filter(Boolean).join(" and ")}.` : ".");
    return drawGraph(box, drawnNodes, drawnEdges, state.chosen, network.directed);
  }

  function describeGene() {
    const node = state.focus;
    const place = [nodes.name[node] !== nodes.id[node] && nodes.id[node], nodes.kind[node], nodes.position[node]];
    const lines = [place.filter(Boolean).join(" · "), nodes.eqtl?.[node] && `Best eQTL: ${nodes.eqtl[node]}`];
    const paragraphs = lines.filter(Boolean).map((line) => element("p", {}, line));
    byId("gene").replaceChildren(element("h3", {}, nodes.name[node]), ...paragraphs);
  }

  function listEdges() {
    const own = edgesAt(state.focus);
    const into = (edge) => target[edge] === state.focus;
    const groups = network.directed
      ? { Upstream: own.filter(into), Downstream: own.filter((edge) => !into(edge)) }
      : { Partners: own };
    const line = (edge) =>
      element(
        "button",
        { className: edge === state.chosen ? "chosen" : "", onclick: () => update({ chosen: edge }) },
        element("b", { style: `color: ${SIGN_COLOURS[sign[edge]]}` }, SIGN_MARKS[sign[edge]]),
        element("span", {}, nodes.name[(into(edge) ? source : target)[edge]]),
        formatNumber(score[edge]),
      );
    const parts = Object.entries(groups).flatMap(([title, group]) => {
      const size = group.length > MOST_LISTED ? `strongest ${MOST_LISTED} of ${group.length}` : group.length;
      return [element("h4", {}, `${title} (${size})`), ...group.slice(0, MOST_LISTED).map(line)];
    });
    const weaker = touching[state.focus].filter((edge) => !strong(edge)).length;
    if (weaker) parts.push(element("p", {}, `${counted(weaker, "edge")} below the threshold.`));
    byId("neighbours").replaceChildren(...parts);
  }

  function showEvidence() {
    const edge = state.chosen;
    if (edge === null) return byId("evidence").replaceChildren(element("p", {}, "Click an edge for its evidence."));
    const facts = columns
      .filter(({ name, shown }) => !["source", "target", "sign"].includes(name) && shown(edge))
      .flatMap(({ name, shown }) => {
        const [label, meaning] = network.meanings[name] ?? [name, ""];
        const fact = element("div", { className: "fact" }, label, element("b", {}, shown(edge)));
        return [fact, element("small", {}, meaning)];
      });
    const words = nodes.kind[source[edge]] === "marker" ? ALLELE_WORDS : SIGN_WORDS;
    const heading = [element("h3", {}, edgeName(edge)), element("p", {}, words[sign[edge]])];
    byId("evidence").replaceChildren(...heading, ...facts);
  }

  function update(change = {}) {
    Object.assign(state, change);
    if (state.chosen !== null && !passes(state.chosen)) state.chosen = null;
    describeGene();
    listEdges();
    showEvidence();
    return draw();
  }

  function moveTo(node) {
    byId("matches").hidden = true;
    return update({ focus: node, chosen: null });
  }

  // Exact matches first, then those that start with the text, then those that hold it.
  function matches(text) {
    const wanted = text.toLowerCase();
    const tests = [(word) => word === wanted, (word) => word.startsWith(wanted), (word) => word.includes(wanted)];
    const found = tests.map((test) => [...spellings.keys()].filter((node) => spellings[node].some(test)));
    const exact = rowOf.has(text) ? [rowOf.get(text)] : found[0];
    return { exact, all: [...new Set([...exact, ...found.flat()])] };
  }

  function search(event) {
    const text = byId("search").value.trim();
    const { exact, all } = text ? matches(text) : { exact: [], all: [] };
    if (event.key === "Enter" && all.length) return moveTo(all[0]);
    if (exact.length === 1) moveTo(exact[0]);
    const choice = (node) => element("button", { onclick: () => moveTo(node) }, fullName(node));
    const none = element("span", {}, `No gene in this network matches “${text}”.`);
    byId("matches").replaceChildren(...(all.length ? all.slice(0, MOST_MATCHES).map(choice) : [none]));
    byId("matches").hidden = !text || (exact.length === 1 && all.length === 1);
  }

  const [slider, number] = [byId("threshold"), byId("threshold-value")];
  Object.assign(slider, { min: Math.floor(lowest), max: Math.ceil(highest), value: state.threshold });
  number.value = Number(state.threshold.toPrecision(3));
  slider.oninput = () => {
    number.value = slider.valueAsNumber.toFixed(highest > 10 ? 1 : 2);
    update({ threshold: number.valueAsNumber });
  };
  number.oninput = () => {
    if (Number.isNaN(number.valueAsNumber)) return;
    slider.value = number.value;
    update({ threshold: number.valueAsNumber });
  };
  byId("search").oninput = search;
  byId("search").onkeydown = (event) => event.key === "Enter" && search(event);
  byId("markers-choice").hidden = amongGenes.length === rows.length;
  byId("markers").onchange = byId("two-steps").onchange = () => update();
  document.addEventListener("click", (event) => {
    if (!event.target.closest(".finder")) byId("matches").hidden = true;
  });
  window.addEventListener("resize", draw);

  await update({ chosen: edgesAt(state.focus).find((edge) => !isMarkerEdge(edge)) ?? null });
  byId("graph").on("plotly_click", ({ points: [{ customdata }] }) => {
    // Plotly is still handling the click, on the traces that a redraw would replace.
    setTimeout(() => ("node" in customdata ? moveTo(customdata.node) : update({ chosen: customdata.edge })));
  });
  return {
    has: (id) => rowOf.has(id),
    visit(id) {
      moveTo(rowOf.get(id));
      figure.scrollIntoView({ block: "center" });
    },
  };
}
