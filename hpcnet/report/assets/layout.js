// Which nodes around a gene are drawn, and where: the gene in the middle, and each further step on a ring.

const MOST_NEIGHBOURS = 44;
const MOST_FOR_TWO_STEPS = 14; // neighbours; more leave no room for a second ring
const MOST_OUTER = 44;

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
    // Branches take turns, so that one hub among the neighbours does not fill the ring.
    const waiting = inner.map(({ node }) => edgesAt(node).map((edge) => across(edge, node)));
    let room = MOST_OUTER - inner.length / 2;
    for (let turn = 0; waiting.some((nodes) => turn < nodes.length); turn++) {
      waiting.forEach((nodes, branch) => {
        if (turn >= nodes.length || seen.has(nodes[turn])) return;
        seen.add(nodes[turn]);
        if (room-- > 0) inner[branch].outer.push(nodes[turn]);
      });
    }
  }
  return { inner, leftOut: seen.size - 1 - inner.reduce((sum, { outer }) => sum + 1 + outer.length, 0) };
}

// Each branch gets a wedge as wide as its outer nodes need. Regulators are at the top.
function placeNodes(focus, inner, radius) {
  const places = new Map([[focus, { x: 0, y: 0, angle: 0, ring: 0 }]]);
  const put = (node, angle, distance, ring, parent) =>
    places.set(node, { x: distance * Math.cos(angle), y: distance * Math.sin(angle), angle, ring, parent });
  const twoRings = inner.some(({ outer }) => outer.length);
  const width = ({ outer }) => Math.max(outer.length, 1.6);
  const total = (branches) => branches.reduce((sum, branch) => sum + width(branch), 0);
  const regulators = inner.filter(({ upstream }) => upstream);
  // Gaps set the regulators apart from the targets, and leave room for their arrowheads.
  const gap = regulators.length && regulators.length < inner.length ? total(inner) / 22 : 0;
  const unit = (2 * Math.PI) / (total(inner) + 2 * gap);
  const innerRadius = radius * (twoRings ? 0.58 : inner.length > 8 ? 1 : 0.75);
  let angle = Math.PI / 2 + (unit * total(regulators)) / 2;
  for (const branch of inner) {
    const middle = angle - (unit * width(branch)) / 2;
    const step = Math.min(unit, 0.3, 1.9 / branch.outer.length);
    put(branch.node, middle, innerRadius, 1, focus);
    branch.outer.forEach((node, i) => {
      put(node, middle - step * (i - (branch.outer.length - 1) / 2), radius, 2, branch.node);
    });
    angle -= unit * (width(branch) + (branch === regulators.at(-1) ? gap : 0));
  }
  return places;
}
