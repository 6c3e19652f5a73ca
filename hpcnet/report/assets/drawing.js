// A placed neighbourhood as Plotly traces. One unit of the axes is one pixel until the reader zooms.

const SIGN_COLOURS = { 1: "#0072b2", "-1": "#d55e00", 0: "#7b8794" };
const NODE_STYLES = {
  gene: { color: "#cfd8e0", symbol: "circle" },
  marker: { color: "#e69f00", symbol: "square" },
  trait: { color: "#009e73", symbol: "diamond" },
};
const NODE_SIZES = [20, 16, 11]; // by ring
const FONT_SIZES = [14, 12, 11];
const PLATE = 5; // padding of the box that holds the middle node's name
const LABEL_ROOM = 92;
const MOST_SCORE_LABELS = 26;
const MOST_LEVEL_LABELS = 18; // with more nodes, names point outward
const ruler = document.createElement("canvas").getContext("2d");

// The name, cut to fit, and half its width.
function fittedName(name, ring, room) {
  ruler.font = `${ring ? "" : "bold "}${FONT_SIZES[ring]}px ${FONT}`;
  let text = name;
  for (let end = Math.min(name.length, 40); ruler.measureText(text).width > room; end--) {
    text = `${name.slice(0, end)}…`;
  }
  return { text: plotlyText(text), half: ruler.measureText(text).width / 2 };
}

// How far a node reaches in a direction. The middle one is a box around its name.
function reach(node, cos, sin) {
  if (node.ring) return NODE_SIZES[node.ring] / 2;
  const { half } = fittedName(node.name, 0, 150);
  return Math.min((half + PLATE + 2) / Math.abs(cos), (FONT_SIZES[0] / 2 + PLATE + 4) / Math.abs(sin));
}

// Points along the edge, from rim to rim. A bend keeps an edge apart from its reverse.
function edgePath(from, to, bend) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const length = Math.hypot(dx, dy);
  const start = (reach(from, dx / length, dy / length) - 1) / length;
  const end = 1 - Math.min((reach(to, dx / length, dy / length) + 7) / length, 0.7);
  const lift = bend * Math.max(1, 70 / length);
  return Array.from({ length: 13 }, (_, i) => {
    const t = start + ((end - start) * i) / 12;
    const aside = lift * 4 * t * (1 - t);
    return { x: from.x + t * dx - aside * dy, y: from.y + t * dy + aside * dx };
  });
}

function coordinates(points) {
  return { x: points.map(({ x }) => x), y: points.map(({ y }) => y) };
}

// Edges that look alike share a trace, as Plotly's time goes by traces.
function edgeTraces(edges, directed) {
  const groups = new Map();
  for (const edge of edges) {
    const key = [edge.faint, edge.sign, edge.dashed, edge.width].join();
    groups.set(key, [...(groups.get(key) ?? []), edge]);
  }
  return [...groups.values()].flatMap((group) => {
    const { sign, dashed, width, faint } = group[0];
    const color = SIGN_COLOURS[sign];
    const shared = { hoverinfo: "skip", opacity: faint ? 0.38 : 1 };
    const line = { color, width, dash: dashed ? "4px,3px" : "solid" };
    const lines = coordinates(group.flatMap(({ path }) => [...path, { x: null, y: null }]));
    const angle = group.map(({ path }) => {
      const [before, tip] = path.slice(-2);
      return (Math.atan2(tip.x - before.x, tip.y - before.y) * 180) / Math.PI;
    });
    const head = sign < 0 ? { symbol: "line-ew", line: { color, width: 2.4 } } : { symbol: "triangle-up" };
    const marker = { ...head, angle, color, size: faint ? 7 : 7 + width };
    const heads = { ...coordinates(group.map(({ path }) => path.at(-1))), mode: "markers", marker, ...shared };
    return [{ ...lines, mode: "lines", line, ...shared }, ...(directed ? [heads] : [])];
  });
}

// Plotly reports clicks on points only, so unseen points lie along each edge.
function edgeTargets(edges) {
  const spots = edges.flatMap((edge) => edge.path.slice(1, -1).map((point) => ({ ...point, edge })));
  return {
    ...coordinates(spots),
    mode: "markers",
    marker: { size: 9, opacity: 0, color: "#ffffff" },
    customdata: spots.map(({ edge }) => ({ edge: edge.row })),
    hovertext: spots.map(({ edge }) => plotlyText(edge.title)),
    hoverinfo: "text",
  };
}

function nodeTrace(nodes) {
  const style = (node) => NODE_STYLES[node.kind];
  return {
    ...coordinates(nodes),
    mode: "markers",
    marker: {
      size: nodes.map(({ ring }) => NODE_SIZES[ring]),
      color: nodes.map((node) => style(node).color),
      symbol: nodes.map((node) => style(node).symbol),
      line: { color: "#52606d", width: 1 },
      opacity: 1,
    },
    customdata: nodes.map(({ row }) => ({ node: row })),
    hovertext: nodes.map(({ title }) => plotlyText(title)),
    hoverinfo: "text",
  };
}

function nodeLabel(node, crowded) {
  const outward = crowded && node.ring && !node.branches;
  const { text, half } = fittedName(node.name, node.ring, outward ? LABEL_ROOM - 4 : node.ring ? 110 : 150);
  const size = FONT_SIZES[node.ring];
  const label = { x: node.x, y: node.y, showarrow: false, font: { size }, borderpad: 0, text };
  if (!node.ring) {
    const bgcolor = node.kind === "trait" ? "#00745a" : "#1f2933";
    return { ...label, bgcolor, borderpad: PLATE, font: { size, color: "#ffffff", weight: "bold" } };
  }
  // A branch's edges run inward and outward, so its name goes to the side: the same side for all.
  const angle = node.angle + (node.branches ? 0.56 * Math.PI : 0);
  const [cos, sin, rim] = [Math.cos(angle), Math.sin(angle), NODE_SIZES[node.ring] / 2 + 4];
  if (outward) {
    const textangle = (-Math.atan(sin / cos) * 180) / Math.PI;
    return { ...label, textangle, xshift: cos * (rim + half), yshift: sin * (rim + half) };
  }
  const aside = Math.max(-1, Math.min(2 * cos, 1));
  const bgcolor = node.branches ? "#ffffffcc" : undefined;
  return { ...label, bgcolor, xshift: cos * rim + aside * half, yshift: sin * (rim + 6) };
}

function scoreLabel({ path, label, sign, outward }) {
  const font = { size: 10, color: SIGN_COLOURS[sign] };
  return { ...path[outward ? 7 : 5], text: label, showarrow: false, font, bgcolor: "#ffffff", borderpad: 0 };
}

function drawGraph(box, nodes, edges, chosen, directed) {
  const [width, height] = [box.clientWidth, box.clientHeight];
  const spokes = edges.filter(({ spoke }) => spoke);
  const glow = { mode: "lines", line: { color: "#ffe28a", width: 10 }, hoverinfo: "skip" };
  const traces = [
    ...edges.filter(({ row }) => row === chosen).map(({ path }) => ({ ...coordinates(path), ...glow })),
    ...edgeTraces([...edges].sort((a, b) => b.faint - a.faint), directed),
    edgeTargets(edges),
    nodeTrace(nodes),
  ];
  const layout = {
    margin: { l: 0, r: 0, t: 0, b: 0 },
    font: { family: FONT, color: "#1f2933" },
    xaxis: { visible: false, range: [-width / 2, width / 2] },
    yaxis: { visible: false, range: [-height / 2, height / 2], scaleanchor: "x" },
    paper_bgcolor: "#ffffff00",
    plot_bgcolor: "#ffffff00",
    showlegend: false,
    hovermode: "closest",
    hoverdistance: 12,
    hoverlabel: { bgcolor: "#ffffff", font: { color: "#1f2933" } },
    annotations: [
      ...(spokes.length <= MOST_SCORE_LABELS ? spokes.map(scoreLabel) : []),
      ...nodes.map((node) => nodeLabel(node, nodes.length > MOST_LEVEL_LABELS)),
    ],
  };
  return Plotly.react(box, traces, layout, plotlyConfig("network"));
}
