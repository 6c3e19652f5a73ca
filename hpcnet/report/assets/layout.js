// Which nodes around a gene are drawn, and where: the gene in the middle, and each further step on a ring.

const MOST_NEIGHBOURS = 44;
const MOST_FOR_TWO_STEPS = 12; // neighbours; more leave no room for a second ring
const MOST_OUTER = 48;
const MOST_IN_BRANCH = 14;

// `edgesAt(node)` gives the edges that pass the threshold, strongest first.
function neighbourhood(focus, edgesAt, { source, target }, twoSteps) {
  const across = (edge, node) => (source[edge] === node ? target[edge] : source[edge]);
  const regulators = new Set(edgesAt(focus).filter((edge) => target[edge] === focus).map((edge) => source[edge]));
  const neighbours = [...new Set(edgesAt(focus).map((edge) => across(edge, focus)))].filter((node) => node !== focus);
  // A hub's few regulators must not be crowded out by its targets.
  const inner = neighbours
    .sort((a, b) => regulators.has(b) - regulators.has(a))
    .slice(0, MOST_NEIGHBOURS)
    .map((node) => ({ node, upstream: regulators.has(node), outer: [] }));
  const seen = new Set([focus, ...neighbours]);
  if (twoSteps && inner.length <= MOST_FOR_TWO_STEPS) {
    const room = Math.min(Math.floor(MOST_OUTER / inner.length), MOST_IN_BRANCH);
    for (const { node, outer } of inner) {
      for (const further of edgesAt(node).map((edge) => across(edge, node))) {
        if (!seen.has(further) && outer.length < room) outer.push(further);
        seen.add(further);
      }
    }
  }
  return { inner, leftOut: seen.size - 1 - inner.reduce((sum, { outer }) => sum + 1 + outer.length, 0) };
}

// Each branch gets an equal wedge. Regulators are at the top.
function placeNodes(focus, inner, radius) {
  const places = new Map([[focus, { x: 0, y: 0, angle: 0, ring: 0 }]]);
  const put = (node, angle, distance, ring, parent) =>
    places.set(node, { x: distance * Math.cos(angle), y: distance * Math.sin(angle), angle, ring, parent });
  const twoRings = inner.some(({ outer }) => outer.length);
  const innerRadius = radius * (twoRings ? 0.6 : inner.length > 8 ? 1 : 0.75);
  const regulators = inner.filter(({ upstream }) => upstream).length;
  // Gaps set the regulators apart from the targets, and leave room for their arrowheads.
  const gap = regulators && regulators < inner.length ? inner.length / 26 : 0;
  const wedge = (2 * Math.PI) / (inner.length + 2 * gap);
  inner.forEach(({ node, upstream, outer }, place) => {
    const middle = Math.PI / 2 + wedge * ((regulators - 1) / 2 - place - (upstream ? 0 : gap));
    const step = Math.min(wedge / outer.length, 1.7 / outer.length, 0.3);
    put(node, middle, innerRadius, 1, focus);
    outer.forEach((further, i) => put(further, middle - step * (i - (outer.length - 1) / 2), radius, 2, node));
  });
  return places;
}
