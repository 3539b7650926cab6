// An edge's samples, a gene's expression, a module's correlations, the heat map and the QQ plot.

const dotProduct = (x, y) => x.reduce((sum, value, at) => sum + value * y[at], 0);
const correlationOf = ([x, y]) => dotProduct(x, y) / (Math.sqrt(dotProduct(x, x) * dotProduct(y, y)) || 1);

function testedWords(part, edge) {
  const [lower, upper] = part.interval(edge);
  const familyWise = edge.p_fwer === null ? "" : `, family-wise p = ${pValue(edge.p_fwer)}`;
  const interval = `${confidence()} interval ${digits(lower)} to ${digits(upper)}`;
  return `Δ = ${digits(edge.delta)} (${interval}), p = ${pValue(edge.p_value)}${familyWise}, q = ${pValue(edge.q_value)}.`;
}

function pointsWords(part, edge, points) {
  const isThinned = points.some(([x], at) => x.length < part.groups[at].size);
  const start = `Each point is a sample${isThinned ? ", from an even selection of them" : ""}`;
  if (part.plain) return `${start}, with the values that were tested: transformed, centred and adjusted.`;
  const others = part.samples.edges[edge.index].controls.map((gene) => data.names[gene]).join(", ");
  return [
    others ? `${start}, after regressing out ${others}.` : `${start}. No other ${data.noun} predicts these two well.`,
    "The test fits its own regressions, so the points only illustrate it, and show any outliers or change of scale.",
    `They correlate at ${points.map(correlationOf).map(fixed).join(", ")}.`,
  ].join(" ");
}

function drawPair(part, edge, width) {
  const [, y] = part.sides;
  const verdict = part.isListed(edge) ? `${edge.change} in ${y}` : "no significant change";
  const sheet = new Sheet(width).heading(`${pairName(edge)}: ${verdict} (${part.comparison})`).words(testedWords(part, edge), { size: 13, class: "tested" });
  const points = part.points(edge);
  if (!points) return sheet.words('This page holds the samples of the stronger pairs only. dh.plot(result, "residuals", pair=…) draws any.');

  const estimates = part.groups.map((group) => part.estimate(edge, group.name));
  const titles = part.groups.map(({ name }, at) =>
    estimates[at] == null ? name : `${name}, ${part.plain ? "r" : "ρ"}\u00a0=\u00a0${fixed(estimates[at])}`,
  );
  const axis = (end, gene) => [points.flatMap((own) => own[end]), shortened(data.names[gene], 28) + (part.plain ? "" : ", residual")];
  sheet.panels(titles, 240, (at, own) => {
    const panel = frame(own, Math.min(290, 0.75 * own + 30), axis(0, edge.a), axis(1, edge.b));
    const [across, up] = points[at];
    const fill = part.groups[at].name === y && part.isListed(edge) ? part.colour(edge) : "#6b7785";
    const dots = across.map((value, sample) => shape("circle", { cx: panel.x(value), cy: panel.y(up[sample]), r: 2.8 }));
    const slope = (estimates[at] ?? correlationOf(points[at])) * Math.sqrt(dotProduct(up, up) / (dotProduct(across, across) || 1));
    const ends = [Math.min(...across), Math.max(...across)].map((end) => [panel.x(end), panel.y(slope * end)]);
    panel.content.append(shape("g", { fill, "fill-opacity": 0.5, class: "points" }, ...dots), line(...ends, { stroke: INK, "stroke-width": 2 }));
    return panel;
  });
  return sheet.words(pointsWords(part, edge, points));
}

// A box for each group, or only a mark where the result has no quantiles.
function drawExpression(gene, width) {
  const { groups, values, meaning } = data.expression;
  const each = values.map((rows) => rows.map((row) => row[gene]));
  const sheet = new Sheet(width);
  const known = each.flat().filter((value) => value !== null);
  if (!known.length) return sheet;
  const x = scale(known, 10, width - 10, 4);
  groups.forEach((name, at) => {
    const own = each[at].map(x);
    const middle = own[Math.floor(own.length / 2)];
    const box = own.length === 1 ? [] : [
      line([own[0], 8], [own[4], 8], { stroke: MUTED }),
      shape("rect", { x: own[1], y: 1, width: own[3] - own[1], height: 14, fill: "#cfe0ec", stroke: MUTED }),
    ];
    sheet.words(`${name}: ${digits(each[at][Math.floor(own.length / 2)])}`, {}).add(-4);
    if (each[at][0] !== null) sheet.add(16, ...box, line([middle, 1], [middle, 15], { stroke: INK, "stroke-width": 2.5 }));
  });
  return sheet.add(24, ...acrossAxis(x, 2, 8, "")).words(meaning);
}

// `valueOf(i, j)` is null for a pair without a value.
function matrixPanel(genes, width, valueOf, colourOf, symbol) {
  const names = genes.map((gene) => shortened(data.names[gene], 24));
  const size = Math.min(11, (0.8 * width) / genes.length);
  const margin = Math.max(...names.map((name) => widthOf(name, size))) + 5;
  const cell = Math.min(26, (width - margin) / genes.length);
  const left = (width - margin - cell * genes.length) / 2 + margin;
  const style = { "text-anchor": "end", "font-size": Math.min(size, cell), class: "label" };
  const content = shape("g");
  genes.forEach((a, i) => {
    const middle = (i + 0.5) * cell + size / 3;
    content.append(text(names[i], left - 4, middle, style));
    content.append(text(names[i], -(cell * genes.length + 4), left + middle, { ...style, transform: "rotate(-90)" }));
    genes.forEach((b, j) => {
      const value = valueOf(i, j);
      const look = { fill: value === null ? "#d5d9de" : colourOf(value), "shape-rendering": "crispEdges" };
      const words = tooltip(`${pairName({ a, b })}: ${symbol} = ${fixed(value)}`);
      content.append(shape("rect", { x: left + j * cell, y: i * cell, width: cell, height: cell, ...look }, words));
    });
  });
  return { height: cell * genes.length + margin, content };
}

function drawModule(part, index, width) {
  const { genes, r, means } = part.modules.pictures[index];
  const stops = data.style.correlation;
  const titles = part.groups.map(({ name }, at) => `${name}, mean r\u00a0=\u00a0${fixed(means[at])}`);
  const panel = (group, own) => {
    const valueOf = (i, j) => (i < j ? valueOf(j, i) : i === j ? 1 : r[group][(i * (i - 1)) / 2 + j] / 100);
    return matrixPanel(genes, own, valueOf, (value) => colourAt(stops, value), "r");
  };
  return new Sheet(width)
    .heading(moduleName(part, index))
    .panels(titles, 300, panel)
    .colourBar(stops, 1, `The correlation of each pair. The ${data.noun}s whose correlations changed most come first.`);
}

function drawHeatMap(part, width) {
  const { genes, z, limit } = part.heat;
  const sheet = new Sheet(width).heading("Evidence of change");
  if (!genes.length) return sheet.words("No pair could be estimated.");
  const colourOf = (value) => colourAt(data.style.heat, value / limit);
  const { height, content } = matrixPanel(genes, width, (i, j) => z[i][j], colourOf, "z");
  return sheet.add(height, content).colourBar(data.style.heat, limit, `z of Δ, ${part.comparison}`);
}

function drawQuantiles(part, width) {
  const { from, ...columns } = part.quantiles;
  const { expected, observed } = columns;
  const sheet = new Sheet(width).heading(`P-values against chance: ${part.comparison}`);
  const top = Math.max(1, ...expected);
  const { x, y, height, content } = frame(width, 400, [[0, top], "expected −log₁₀ p"], [[0, top, ...observed], "observed −log₁₀ p"]);
  const mark = (isListed, more) => shape("circle", { r: 3, fill: isListed ? INK : data.style.kinds[data.style.unlisted], ...more });
  content.append(line([x(0), y(0)], [x(top), y(top)], { stroke: MUTED }));
  for (const point of records(columns)) {
    const own = mark(passes(from[question.control][point.index]), { cx: x(point.expected), cy: y(point.observed), class: "point" });
    own.append(tooltip(pairName(point)));
    content.append(own);
  }
  return sheet.add(height, content).legend([[mark(true), "listed"], [mark(false), data.style.unlisted], [sample({ stroke: MUTED }), "chance"]]);
}
