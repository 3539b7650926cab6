// Pictures as plain SVG. All their style is in attributes, so a saved one looks as it does on the page.

const INK = "#1c2530";
const MUTED = "#566270";
const GRID = "#e6eaef";
const FONT = "Helvetica, Arial, sans-serif";
const LINE_HEIGHT = 17;
const GAP = 16;
// In pixels: the text of an A4 page, and a saved picture.
const PAPER_WIDTH = 660;
const SAVED_WIDTH = 960;

function shape(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// XML allows no control characters, and a name may hold one.
const legible = (words) => words.replace(/[\0-\x1f]/g, " ");
const text = (words, x, y, style = {}) => shape("text", { x, y, ...style }, legible(words));
const tooltip = (words) => shape("title", {}, legible(words));
const line = ([x1, y1], [x2, y2], style, ...children) => shape("line", { x1, y1, x2, y2, ...style }, ...children);
const moved = (x, y, ...children) => shape("g", { transform: `translate(${x} ${y})` }, ...children);
const CENTRED = { "text-anchor": "middle" };

const ruler = document.createElement("canvas").getContext("2d");

function widthOf(words, size = 12, weight = "normal") {
  ruler.font = `${weight} ${size}px ${FONT}`;
  return ruler.measureText(words).width;
}

// Lines that fit the width. A group's name is never cut short, as the part that is cut may be all that differs.
function wrapped(words, width, size, weight) {
  const lines = [""];
  const fits = (piece) => widthOf(piece.trimEnd(), size, weight) <= width;
  for (const piece of words.split(/(?<=[\s_:/-])/).flatMap((word) => (fits(word) ? [word] : [...word]))) {
    if (fits(lines.at(-1) + piece)) lines[lines.length - 1] += piece;
    else lines.push(piece);
  }
  return lines;
}

function paragraph(words, x, width, { size = 12, weight = "normal", ...style } = {}) {
  const spans = wrapped(words, width, size, weight).map((own) => shape("tspan", { x, dy: LINE_HEIGHT }, legible(own)));
  return shape("text", { "font-size": size, "font-weight": weight, ...style }, ...spans);
}

const heightOf = (block) => LINE_HEIGHT * block.children.length + 8;

// A picture that is filled from the top down.
class Sheet {
  constructor(width) {
    this.width = width;
    this.height = 0;
    this.parts = [];
  }

  add(height, ...children) {
    this.parts.push(moved(0, this.height, ...children));
    this.height += height;
    return this;
  }

  words(words, style = { fill: MUTED }) {
    const block = paragraph(words, 2, this.width - 4, style);
    return this.add(heightOf(block), block);
  }

  heading(words) {
    return this.words(words, { size: 14, weight: "bold" });
  }

  // Titled panels in rows of equal length. `draw(index, width)` gives a panel's height and content.
  panels(titles, leastWidth, draw) {
    const room = Math.max(1, Math.floor((this.width + GAP) / (leastWidth + GAP)));
    const columns = Math.ceil(titles.length / Math.ceil(titles.length / room));
    const width = (this.width + GAP) / columns - GAP;
    for (let first = 0; first < titles.length; first += columns) {
      const row = range(titles.length).slice(first, first + columns);
      const style = { size: 13, weight: "bold", class: "title", ...CENTRED };
      const heads = row.map((index) => paragraph(titles[index], width / 2, width, style));
      const bodies = row.map((index) => draw(index, width));
      const inColumn = (child, column) => moved(column * (width + GAP), 0, child);
      this.add(Math.max(...heads.map(heightOf)), ...heads.map(inColumn));
      this.add(bodies[0].height + 4, ...bodies.map((body, column) => inColumn(body.content, column)));
    }
    return this;
  }

  // Each entry is a symbol, drawn about (0, 0), and its words.
  legend(entries) {
    let left = Infinity;
    for (const [symbol, words] of entries) {
      const block = paragraph(words, 30, this.width - 32);
      const width = Math.min(this.width, widthOf(words) + 48);
      if (left + width > this.width) {
        this.add(heightOf(block) - 3);
        left = 0;
      }
      this.parts.at(-1).append(shape("g", { class: "key" }, moved(left, 0, moved(14, 13, symbol), block)));
      left += width;
    }
    return this.add(4);
  }

  colourBar(stops, limit, words) {
    const width = 200;
    const steps = range(50).map((step) =>
      shape("rect", { x: 30 + 4 * step, y: 6, width: 4.5, height: 10, fill: colourAt(stops, step / 24.5 - 1) }),
    );
    const ends = [-1, 0, 1].map((end) => text(withMinus(String(+(end * limit).toFixed(1))), 30 + (width * (end + 1)) / 2, 30, CENTRED));
    return this.add(32, ...steps, ...ends).words(words);
  }

  finish() {
    const { width, height } = this;
    const style = { "font-family": FONT, "font-size": 12, fill: INK };
    const paper = shape("rect", { width, height, fill: "#fff" });
    return shape("svg", { width, height, viewBox: `0 0 ${width} ${height}`, ...style }, paper, ...this.parts);
  }
}

// `stops` run from 0 to 1, for values from -1 to 1.
function colourAt(stops, value) {
  const share = Math.min(1, Math.max(0, (value + 1) / 2));
  const next = Math.max(1, stops.findIndex(([at]) => at >= share));
  const [[from, low], [to, high]] = [stops[next - 1], stops[next]];
  const channel = (hex, at) => parseInt(hex.slice(at, at + 2), 16);
  const mixed = [1, 3, 5].map((at) => channel(low, at) + ((channel(high, at) - channel(low, at)) * (share - from)) / (to - from));
  return `rgb(${mixed.map(Math.round)})`;
}

// Maps the values' range, with a margin, onto pixels. It has about `count` round `ticks`.
function scale(values, start, end, count = 5) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const margin = (most - least) / 20 || 1;
  const [low, high] = [least - margin, most + margin];
  const rough = (high - low) / count;
  const step = [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(rough))).find((own) => own >= rough);
  const first = Math.ceil(low / step);
  const ticks = range(Math.floor(high / step) - first + 1).map((at) => +((first + at) * step).toPrecision(6));
  return Object.assign((value) => start + ((value - low) / (high - low)) * (end - start), { ticks, start, end });
}

const tickText = (value) => withMinus(Math.abs(value) >= 1e5 ? value.toExponential() : String(value));

function acrossAxis(x, top, bottom, title) {
  const ticks = x.ticks.flatMap((tick) => [
    line([x(tick), top], [x(tick), bottom], { stroke: GRID }),
    text(tickText(tick), x(tick), bottom + 14, { ...CENTRED, fill: MUTED, "font-size": 11 }),
  ]);
  return [...ticks, text(title, (x.start + x.end) / 2, bottom + 32, CENTRED)];
}

// A grid with its ticks and titles, which holds these values, and its two scales.
function frame(width, height, [across, acrossTitle], [up, upTitle]) {
  const x = scale(across, 50, width - 4, width > 300 ? 6 : 4);
  const y = scale(up, height - 38, 4, 6);
  const ticks = y.ticks.flatMap((tick) => [
    line([x.start, y(tick)], [x.end, y(tick)], { stroke: GRID }),
    text(tickText(tick), x.start - 5, y(tick) + 4, { "text-anchor": "end", fill: MUTED, "font-size": 11 }),
  ]);
  const title = text(upTitle, -(y.start + y.end) / 2, 11, { ...CENTRED, transform: "rotate(-90)" });
  return { x, y, height, content: shape("g", {}, ...acrossAxis(x, y.end, y.start, acrossTitle), ...ticks, title) };
}

async function asPng(svgFile, { width, height }) {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(svgFile) });
  await image.decode();
  URL.revokeObjectURL(image.src);
  // Three times the size is over 300 dots an inch across a page.
  const canvas = element("canvas", { width: 3 * width, height: 3 * height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

// Keeps `holder` filled with the sheet of `draw(width, isSaved)`, and adds buttons that save it. A saved
// picture shows no selection. Returns the function that draws it again.
function picture(holder, draw) {
  let drawnWidth;
  const redraw = (width = holder.clientWidth) => {
    drawnWidth = width;
    if (width) holder.replaceChildren(draw(width, false).finish());
  };
  const save = async (format) => {
    const sheet = draw(SAVED_WIDTH, true);
    const file = new Blob([new XMLSerializer().serializeToString(sheet.finish())], { type: "image/svg+xml" });
    saveFile(`${holder.id}.${format}`, format === "svg" ? file : await asPng(file, sheet));
  };
  const buttons = ["svg", "png"].map((format) => button(() => save(format), `Save ${format.toUpperCase()}`));
  holder.after(element("div", { className: "tools" }, ...buttons));
  addEventListener("resize", () => holder.clientWidth !== drawnWidth && redraw());
  addEventListener("beforeprint", () => drawnWidth && redraw(PAPER_WIDTH));
  addEventListener("afterprint", () => redraw());
  return () => redraw();
}
