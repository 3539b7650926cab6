// What the pictures share. A gene is its position in `data.names`, and an edge its position in `edges`.

const byId = (id) => document.getElementById(prefix + id);
const data = JSON.parse(byId("data").textContent);
const records = (columns) =>
  Object.values(columns)[0].map((_, i) =>
    Object.fromEntries(Object.entries(columns).map(([name, values]) => [name, values[i]])),
  );
const edges = records(data.edges).map((edge, index) => ({ ...edge, index }));
const chosen = { gene: null, edge: null };

const INK = "#1c2530";
const MUTED = "#566270";
const GRID = "#eceff3";

const isNarrow = () => innerWidth < 600;
const bound = (gene) => data.genes.degree_bound?.[gene] ?? 0;
const isHub = (gene) => bound(gene) > data.k;
const touches = (edge, gene) => edge.a === gene || edge.b === gene;
const digits = (value, count = 3) => String(Number(value?.toPrecision(count) ?? NaN)).replace("-", "−");
const fixed = (value) => value.toFixed(2).replace("-", "−");
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// Plotly reads tags and links in its labels.
const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const short = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const label = (gene, most = 24) => asText(short(data.names[gene], most));
const pairLabel = (a, b) => `<b>${label(a, 60)} – ${label(b, 60)}</b>`;

function element(tag, text = "", properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

function draw(id, traces, layout, config = {}) {
  const style = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: INK },
    hoverlabel: { bgcolor: "#fff", bordercolor: "#aab4bf", font: { color: INK }, align: "left" },
    hovermode: "closest",
    // A finger that drags a picture means to scroll.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    showlegend: false,
  };
  return Plotly.react(byId(id), traces, { ...style, ...layout }, {
    responsive: true,
    displaylogo: false,
    showTips: false,
    // Named one by one, so that no button that uploads the data can appear.
    modeBarButtons: [["zoomIn2d", "zoomOut2d", "autoScale2d", "toImage"]],
    toImageButtonOptions: { format: "svg", filename: prefix + id },
    ...config,
  });
}
