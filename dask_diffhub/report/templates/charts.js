// An edge's samples, a module's correlations, the heat map and the QQ plot.

const axis = (title, more = {}) => ({
  title: { text: title, standoff: 8 },
  gridcolor: GRID,
  zerolinecolor: "#cfd6dd",
  automargin: true,
  ...more,
});

const panelTitle = (text, panel) => ({
  text,
  xref: `x${panel ? 2 : ""} domain`,
  yref: "paper",
  x: 0.5,
  y: 1,
  yanchor: "bottom",
  showarrow: false,
  font: { size: 13 },
});

const colourBar = (text) => ({ thickness: 10, len: 0.5, outlinewidth: 0, title: { text } });

const geneTicks = (genes) => ({
  tickvals: genes.map((_, i) => i),
  ticktext: genes.map((gene) => label(gene, 18)),
  tickfont: { size: genes.length > 25 ? 9 : 12 },
  ticks: "",
  showgrid: false,
  zeroline: false,
  automargin: true,
  constrain: "domain",
});

// Two rows of little-endian 16-bit steps.
function unpack(text, steps) {
  const bytes = new DataView(Uint8Array.from(atob(text), (char) => char.charCodeAt(0)).buffer);
  const length = bytes.byteLength / 4;
  return steps.map((step, row) => Array.from({ length }, (_, i) => step * bytes.getInt16(2 * (row * length + i), true)));
}

function fittedLine([x, y], r) {
  const norm = (values) => Math.sqrt(values.reduce((sum, value) => sum + value * value, 0));
  const ends = [Math.min(...x), Math.max(...x)];
  return { x: ends, y: ends.map((end) => (end * r * norm(y)) / (norm(x) || 1)) };
}

function residualsCaption(picture, groups) {
  const others = picture.controls.map((gene) => data.names[gene]).join(", ");
  const thinned = groups.some(([x], i) => x.length < data.groups[i].size);
  const points = `Each point is a sample${thinned ? ", from an even selection of them" : ""}`;
  if (data.plain) return `${points}, with the values that were tested: transformed, centred and adjusted.`;
  return [
    `${points}.`,
    others
      ? `The ${data.nouns.node}s that best predict these two were regressed out in each group: ${others}.`
      : `No other ${data.nouns.node} predicts these two well enough to be regressed out.`,
    "The numbers above and the lines are the test's. It fits its own regressions, so the points only illustrate it:",
    `they correlate at ${picture.r.map(fixed).join(" and ")}, and show any outliers or change of scale.`,
  ].join(" ");
}

function testedLine(edge) {
  const familyWise = edge.p_fwer === null ? "" : `, family-wise p = ${digits(edge.p_fwer, 2)}`;
  const interval = `${data.confidence} interval ${digits(edge.lower)} to ${digits(edge.upper)}`;
  return `Δ = ${digits(edge.delta)} (${interval}), p = ${digits(edge.p_value, 2)}${familyWise}.`;
}

function drawResiduals(edge) {
  const picture = data.pictures[edge.index];
  const groups = picture.groups.map((text) => unpack(text, picture.steps));
  const colours = ["#6b7785", edge.kind === data.unlisted ? "#6b7785" : data.colours[edge.kind]];
  const estimates = [edge.x, edge.y];
  const traces = groups.flatMap(([x, y], i) => {
    const panel = { xaxis: `x${i + 1}`, yaxis: `y${i + 1}`, hoverinfo: "skip" };
    return [
      { ...panel, mode: "markers", x, y, marker: { color: colours[i], size: 6, opacity: 0.5 } },
      { ...panel, mode: "lines", ...fittedLine([x, y], estimates[i] ?? picture.r[i]), line: { color: INK, width: 2 } },
    ];
  });
  const [most, gap] = isNarrow() ? [14, "<br>"] : [30, "  "];
  const estimate = (i) => (estimates[i] == null ? "" : `${gap}${data.plain ? "r" : "ρ"} = ${fixed(estimates[i])}`);
  const titles = data.groups.map((group, i) => panelTitle(`<b>${asText(short(group.name, most))}</b>${estimate(i)}`, i));
  byId("pair").textContent =
    `${data.names[edge.a]} – ${data.names[edge.b]}: ${edge.kind}` +
    (edge.kind === data.unlisted ? "" : ` in ${data.groups[1].name}`);
  byId("residuals-caption").textContent = residualsCaption(picture, groups);
  byId("tested").textContent = testedLine(edge);
  const named = (gene, most, between = " ") => label(gene, most) + (data.plain ? "" : `,${between}residual`);
  const across = isNarrow() ? named(edge.a, 12, "<br>") : named(edge.a, 40);
  return draw("residuals", traces, {
    margin: { l: 50, r: 10, t: isNarrow() ? 60 : 44, b: 45 },
    xaxis: axis(across, { domain: [0, 0.48] }),
    xaxis2: axis(across, { domain: [0.52, 1], matches: "x", anchor: "y2" }),
    yaxis: axis(named(edge.b, 30)),
    yaxis2: axis("", { matches: "y", anchor: "x2", showticklabels: false }),
    annotations: titles,
  });
}

function drawModule({ module, size, genes, r, r_x, r_y }) {
  const correlation = (group, i, j) => (i < j ? correlation(group, j, i) : i === j ? 1 : r[group][(i * (i - 1)) / 2 + j] / 100);
  const traces = data.groups.map((_, group) => ({
    type: "heatmap",
    xaxis: `x${group + 1}`,
    z: genes.map((_, i) => genes.map((_, j) => correlation(group, i, j))),
    hovertext: genes.map((a, i) => genes.map((b, j) => `${pairLabel(a, b)}<br>r = ${fixed(correlation(group, i, j))}`)),
    hoverinfo: "text",
    coloraxis: "coloraxis",
  }));
  const title = (mean, i) => panelTitle(`<b>${asText(short(data.groups[i].name, 30))}</b>  mean r = ${fixed(mean)}`, i);
  const shown = genes.length < size ? `the leading ${genes.length} of its ` : "";
  byId("module-name").textContent = `${module}: ${shown}${counted(size, "gene")}`;
  return draw("module", traces, {
    margin: { l: 10, r: 10, t: 44, b: 10 },
    coloraxis: { cmin: -1, cmax: 1, colorscale: data.correlationScale, colorbar: colourBar("r") },
    xaxis: { ...geneTicks(genes), tickangle: -90, domain: [0, 0.48] },
    xaxis2: { ...geneTicks(genes), tickangle: -90, domain: [0.52, 1], anchor: "y" },
    yaxis: { ...geneTicks(genes), autorange: "reversed" },
    annotations: [r_x, r_y].map(title),
  });
}

function drawHeatMap() {
  const { genes, z, limit } = data.heat;
  const ticks = geneTicks(genes);
  const hover = (value, i, j) => (value === null ? "" : `${pairLabel(genes[i], genes[j])}<br>z = ${fixed(value)}`);
  const trace = {
    type: "heatmap",
    z,
    zmin: -limit,
    zmax: limit,
    colorscale: data.heatScale,
    colorbar: colourBar("z"),
    hovertext: z.map((row, i) => row.map((value, j) => hover(value, i, j))),
    hoverinfo: "text",
    hoverongaps: false,
  };
  return draw("heat", [trace], {
    margin: { l: 10, r: 10, t: 24, b: 10 },
    plot_bgcolor: "#e3e6ea",
    xaxis: { ...ticks, tickangle: -90 },
    yaxis: { ...ticks, autorange: "reversed", scaleanchor: "x" },
  });
}

function drawQuantiles() {
  const points = records(data.quantiles);
  const trace = (name, listed, color) => {
    const own = points.filter((point) => point.listed === listed);
    return {
      name,
      mode: "markers",
      x: own.map((point) => point.expected),
      y: own.map((point) => point.observed),
      hovertext: own.map((point) => pairLabel(point.a, point.b)),
      hoverinfo: "text",
      marker: { color, size: 6 },
    };
  };
  const ends = [Math.min(...data.quantiles.expected), Math.max(...data.quantiles.expected)];
  const chance = { name: "chance", mode: "lines", x: ends, y: ends, line: { color: MUTED, width: 1 }, hoverinfo: "skip" };
  return draw("qq", [trace("changed", true, INK), trace(data.unlisted, false, data.colours[data.unlisted]), chance], {
    margin: { l: 45, r: 10, t: 24, b: 45 },
    xaxis: axis("expected −log<sub>10</sub> p"),
    yaxis: axis("observed −log<sub>10</sub> p"),
    showlegend: true,
    legend: { x: 0.02, y: 1 },
  });
}
