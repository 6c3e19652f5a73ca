// Reading the page's data, and putting text on the page. Users' text never goes through innerHTML.

const FONT = getComputedStyle(document.body).fontFamily;
const ARRAYS = { f8: Float64Array, f4: Float32Array, i4: Int32Array, i1: Int8Array };

function decodeColumn({ name, dtype, bdata, levels, whole }) {
  const text = atob(bdata);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stored = new ARRAYS[dtype](bytes.buffer);
  const values = levels ? Array.from(stored, (code) => levels[code] ?? "") : stored;
  const underflowed = (row) => name === "p" && values[row] === 0;
  const shown = (row) => (levels ? values[row] : underflowed(row) ? "< 1e-300" : formatNumber(values[row], whole));
  return { name, values, shown, numeric: !levels };
}

function formatNumber(value, whole = false) {
  const size = Math.abs(value);
  if (Number.isNaN(value)) return "";
  if (whole || value === 0 || size >= 1000) return Math.round(value).toLocaleString("en");
  if (size < 0.001) return value.toExponential(1);
  return value.toFixed(size < 0.1 ? 3 : size < 10 ? 2 : 1);
}

function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Plotly reads some HTML tags in any text.
function plotlyText(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function plotlyConfig(filename) {
  return {
    responsive: true,
    displaylogo: false,
    modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
    toImageButtonOptions: { format: "svg", filename, width: null, height: null },
  };
}
