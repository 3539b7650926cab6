// The network of changes, and each group's own network on the same layout.

const FADED = 0.15;

// A scene is what both pictures show: its `subject` in words, its `edges`, and the genes' `places`.
// That of a module also has each group's `background` of unchanged correlations.

function leadingScene(part, most) {
  const edges = part.leadingEdges(most);
  const { count } = part.list;
  const subject = count > most ? `The strongest ${most} of ${counted(count, "change")}` : count ? "All changes" : "The strongest leads";
  return { subject, edges, places: byConnections(edges) };
}

const listedAmong = (part, genes) => part.listed.filter(({ a, b }) => genes.has(a) && genes.has(b));

function geneScene(part, gene) {
  const own = part.edgesOf(gene);
  const listed = own.filter((edge) => part.isListed(edge));
  const spokes = [...new Set([...listed, ...own.slice(0, data.style.leadsOfGene)])].slice(0, data.style.mostPartners);
  const partners = spokes.map(({ a, b }) => a + b - gene);
  const edges = [...spokes, ...listedAmong(part, new Set(partners)).slice(0, data.style.mostPartners)];
  return { subject: `Around ${data.names[gene]}`, edges, places: onCircle(partners, gene) };
}

function moduleScene(part, index) {
  const { genes, r } = part.modules.pictures[index];
  const pairs = genes.flatMap((a, i) => range(i).map((j) => ({ a, b: genes[j] })));
  const strong = (values) =>
    pairs.map((pair, at) => ({ ...pair, r: values[at] / 100 })).filter((pair) => Math.abs(pair.r) >= data.style.leastDrawn);
  return {
    subject: moduleName(part, index),
    edges: listedAmong(part, new Set(genes)),
    places: onCircle(genes),
    background: new Map(part.groups.map((group, at) => [group.name, strong(r[at])])),
  };
}

function moduleName(part, index) {
  const { module, size } = part.moduleRows[index];
  const shown = part.modules.pictures[index].genes.length;
  return `${module}, ${shown < size ? `the leading ${shown} of its ` : ""}${counted(size, data.noun)}`;
}

const busiestFirst = (part, genes) => {
  const weight = (gene) => part.bound(gene) + part.list.ofGene[gene];
  return [...genes].sort((a, b) => weight(b) - weight(a));
};

const diamond = (x, y) => shape("path", { d: `M${x} ${y - 5}l5 5l-5 5l-5 -5z`, fill: INK, stroke: "#fff", class: "direct" });
const circle = (r, isHub, more) => shape("circle", { r, fill: isHub ? data.style.hub : "#e9edf1", stroke: INK, ...more });
const sample = (style) => line([-11, 0], [11, 0], style);
const DOTTED = { "stroke-dasharray": "2 4", "stroke-linecap": "round" };

// Names go to the busiest genes first, each on the first free side that looks away from its partners.
function geneLabels(part, scene, genes, at, radius, [width, height]) {
  const size = scene.places.size > 40 || width < 400 ? 10.5 : 12.5;
  const around = (gene) => ({ x: at(gene)[0], y: at(gene)[1], w: radius(gene), h: radius(gene) });
  const taken = [...scene.places.keys()].map(around);
  const isFree = (box) =>
    box.x >= box.w && box.x + box.w <= width && box.y >= box.h && box.y + box.h <= height &&
    taken.every((other) => Math.abs(other.x - box.x) >= other.w + box.w || Math.abs(other.y - box.y) >= other.h + box.h);
  return genes.flatMap((gene) => {
    const [name, weight] = [shortened(data.names[gene], 22), part.isHub(gene) ? "bold" : "normal"];
    const [x, y] = at(gene);
    const [w, h] = [widthOf(name, size, weight) / 2 + 1, size / 2 + 1];
    const partners = scene.edges.filter((edge) => touches(edge, gene)).map(({ a, b }) => at(a + b - gene));
    const inward = (partners.length ? partners : [[width / 2, height / 2]]).map(([px, py]) => Math.atan2(py - y, px - x));
    const crowding = ([dx, dy]) => Math.max(...inward.map((angle) => Math.cos(angle - Math.atan2(dy, dx))));
    const box = [[0, -1], [0, 1], [1, 0], [-1, 0]]
      .sort((one, other) => crowding(one) - crowding(other))
      .map(([dx, dy]) => ({ x: x + dx * (radius(gene) + w + 1), y: y + dy * (radius(gene) + h + 1), w, h }))
      .map((own) => ({ ...own, x: Math.min(Math.max(own.x, w), width - w) }))
      .find(isFree);
    if (!box) return [];
    taken.push(box);
    const halo = { stroke: "#fff", "stroke-width": 3, "paint-order": "stroke", "stroke-linejoin": "round" };
    const style = { ...CENTRED, ...halo, "font-size": size, "font-weight": weight, class: "label", "pointer-events": "none" };
    return [text(name, box.x, box.y + 0.35 * size, style)];
  });
}

// `strokeOf(edge)` styles an edge. Choosing a gene fades everything but its neighbours.
function networkPanel(part, scene, chosen, width, strokeOf, background = []) {
  const count = scene.places.size;
  const height = Math.min(count > 60 ? 640 : count > 12 ? 460 : 320, width * (count > 12 ? 1.1 : 0.8));
  const [side, top] = [Math.min(70, width / 8), 28];
  const inner = [width - 2 * side, height - 2 * top];
  const at = (gene) => scene.places.get(gene).map((share, axis) => [side, top][axis] + share * inner[axis]);
  const radius = (gene) => (count > 60 || width < 400 ? 0.6 : 1) * Math.min(13, 6 + 1.5 * Math.sqrt(part.bound(gene)));
  const isLit = (edge) => !scene.places.has(chosen.gene) || touches(edge, chosen.gene);
  const lit = new Set([chosen.gene, ...scene.edges.filter(isLit).flatMap(({ a, b }) => [a, b])]);
  const isShown = (gene) => !scene.places.has(chosen.gene) || lit.has(gene);

  const edges = scene.edges.map((edge) => {
    const ends = [at(edge.a), at(edge.b)];
    // The wide line takes the clicks, and shows which edge is chosen.
    const grip = { stroke: INK, "stroke-width": 11, "stroke-opacity": edge === chosen.edge ? 0.12 : 0 };
    const mark = part.isDirect(edge) ? [diamond((ends[0][0] + ends[1][0]) / 2, (ends[0][1] + ends[1][1]) / 2)] : [];
    const words = tooltip(`${pairName(edge)}: ${part.kind(edge)}`);
    const about = { "data-edge": edge.index, class: part.isListed(edge) ? "listed" : "lead", opacity: isLit(edge) ? 1 : FADED };
    return shape("g", about, words, line(...ends, grip), line(...ends, strokeOf(edge)), ...mark);
  });
  const genes = busiestFirst(part, scene.places.keys());
  const nodes = genes.toReversed().map((gene) => {
    const [cx, cy] = at(gene);
    const node = circle(radius(gene), part.isHub(gene), { cx, cy, "stroke-width": gene === chosen.gene ? 3 : 1 });
    const about = { "data-gene": gene, class: part.isHub(gene) ? "hub" : "", opacity: isShown(gene) ? 1 : 2 * FADED };
    return shape("g", about, tooltip(data.names[gene]), node);
  });
  const behind = background.map((pair) => line(at(pair.a), at(pair.b), faintStroke(pair.r)));
  const named = new Set([chosen.gene, ...genes].filter((gene) => scene.places.has(gene) && isShown(gene)));
  const labels = geneLabels(part, scene, [...named], at, radius, [width, height]);
  const content = shape("g", { "data-inner": inner });
  content.append(...behind, ...edges.reverse(), ...nodes, ...labels);
  return { height, content };
}

// A pair may have no estimate in a group outside its contrast.
const signedStroke = (r) => (r === null ? {} : { stroke: data.style.signs[Number(r > 0)], "stroke-width": 0.3 + 5 * Math.abs(r) ** 1.5 });
const faintStroke = (r) => ({ ...signedStroke(r), "stroke-width": 1.5 * Math.abs(r), opacity: 0.3 });

function sharedKeys(part, scene) {
  const keys = [
    [scene.edges.some((edge) => !part.isListed(edge)), sample({ stroke: MUTED, "stroke-width": 1.5, ...DOTTED }), "a lead: not significant"],
    [scene.edges.some((edge) => part.isDirect(edge)), diamond(0, 0), "shown to be direct"],
    [[...scene.places.keys()].some((gene) => part.isHub(gene)), circle(6, true), `hub: over ${counted(question.k, "change")}`],
  ];
  return keys.filter(([applies]) => applies).map((key) => key.slice(1));
}

function finishNetwork(sheet, part, scene, keys) {
  const anyListed = scene.edges.some((edge) => part.isListed(edge));
  return sheet
    .legend([...keys, ...sharedKeys(part, scene)])
    .words(anyListed ? `Among the listed changes, ${errorRate()}.` : "No pair here is shown to have changed.");
}

function drawChanges(part, scene, chosen, width) {
  const [, y] = part.sides;
  const stroke = (edge) =>
    part.isListed(edge)
      ? { stroke: part.colour(edge), "stroke-width": scene.edges.length > 60 ? 1.4 : 2.6 }
      : { stroke: MUTED, "stroke-width": 1.5, ...DOTTED };
  const { height, content } = networkPanel(part, scene, chosen, width, stroke);
  const keys = part.edges.kinds
    .filter((kind) => scene.edges.some((edge) => part.kind(edge) === kind))
    .map((kind) => [sample({ stroke: data.style.kinds[kind], "stroke-width": 3 }), `${kind} in ${y}`]);
  const sheet = new Sheet(width).heading(`${scene.subject}: ${part.comparison}`).add(height, content);
  return finishNetwork(sheet, part, scene, keys);
}

function drawGroups(part, scene, chosen, width) {
  const groups = part.edges.inGroups.map(([name]) => name);
  const quantity = part.plain ? "correlation" : "partial correlation";
  const sheet = new Sheet(width).heading(`${scene.subject}: the ${quantity}s in each group${data.contrasts.length > 1 ? `, for the changes in ${part.contrast}` : ""}`);
  sheet.panels(groups, 300, (index, own) => {
    const stroke = (edge) => ({ ...signedStroke(part.estimate(edge, groups[index])), ...(part.isListed(edge) || DOTTED) });
    const panel = networkPanel(part, scene, chosen, own, stroke, scene.background?.get(groups[index]));
    panel.content.prepend(shape("rect", { x: 0.5, width: own - 1, height: panel.height, rx: 6, fill: "none", stroke: GRID }));
    return panel;
  });
  const keys = [0.8, 0.3, -0.3, -0.8].map((r) => [sample(signedStroke(r)), withMinus(`${part.plain ? "r" : "ρ"} = ${r}`)]);
  if (scene.background) {
    keys.push([sample(faintStroke(0.6)), `not listed, but of size ${data.style.leastDrawn} or more`]);
  }
  return finishNetwork(sheet, part, scene, keys);
}

// A gene follows the pointer, and one that is let go where it was is clicked. Anywhere else a finger scrolls.
function allowDragging(holder, placeOf, onMove, onClick) {
  holder.addEventListener("touchstart", (event) => event.target.closest("[data-gene]") && event.preventDefault(), { passive: false });
  holder.addEventListener("pointerdown", (down) => {
    const node = down.target.closest("[data-gene]");
    if (!node) return;
    down.preventDefault();
    const gene = Number(node.dataset.gene);
    const [place, inner] = [placeOf(gene), node.parentNode.dataset.inner.split(",")];
    const start = [...place];
    let hasMoved = false;
    holder.setPointerCapture(down.pointerId);
    holder.onpointermove = (move) => {
      const shift = [move.clientX - down.clientX, move.clientY - down.clientY];
      hasMoved ||= Math.hypot(...shift) > 4;
      if (!hasMoved) return;
      for (const axis of [0, 1]) place[axis] = Math.min(1.03, Math.max(-0.03, start[axis] + shift[axis] / inner[axis]));
      onMove();
    };
    holder.onpointerup = holder.onpointercancel = (up) => {
      holder.onpointermove = holder.onpointerup = holder.onpointercancel = null;
      if (!hasMoved && up.type === "pointerup") onClick(gene);
    };
  });
}
