// Where the genes of a network lie: a Map from each gene to its [x, y], both between 0 and 1.

function onCircle(genes, centre) {
  const angle = (index) => (2 * Math.PI * index) / genes.length;
  const places = genes.map((gene, index) => [gene, [0.5 + Math.sin(angle(index)) / 2, 0.5 - Math.cos(angle(index)) / 2]]);
  return new Map(centre === undefined ? places : [[centre, [0.5, 0.5]], ...places]);
}

// The number of steps from a gene to each that it is connected with.
function stepsFrom(gene, neighbours) {
  const steps = new Map([[gene, 0]]);
  for (const [reached, count] of steps) {
    for (const next of neighbours.get(reached)) if (!steps.has(next)) steps.set(next, count + 1);
  }
  return steps;
}

// Moves pairs of genes, in a shuffled order and by ever less, towards their distance in steps. This is the
// stochastic stress layout of Zheng, Pawar and Goodman. The fixed seed gives every reader the same picture.
function spread(genes, neighbours) {
  let state = 1;
  const random = () => (state = (48271 * state) % 2147483647) / 2147483647;
  const points = genes.map(() => [random(), random()]);
  const pairs = genes.flatMap((gene, i) => {
    const steps = stepsFrom(gene, neighbours);
    return range(i).map((j) => ({ p: points[i], q: points[j], length: steps.get(genes[j]), order: random() }));
  });
  pairs.sort((one, other) => one.order - other.order);
  for (let rate = 100; rate > 0.01; rate *= 0.8) {
    for (const { p, q, length } of pairs) {
      const [dx, dy] = [p[0] - q[0], p[1] - q[1]];
      const pull = (Math.min(1, rate / length ** 2) * (1 - length / (Math.sqrt(dx * dx + dy * dy) || 1))) / 2;
      p[0] -= pull * dx;
      p[1] -= pull * dy;
      q[0] += pull * dx;
      q[1] += pull * dy;
    }
  }
  // A crowded piece needs more room than its few steps across would give it.
  const across = 2 * Math.max(...points.map(([x, y]) => Math.hypot(x - points[0][0], y - points[0][1])));
  const growth = Math.max(1, (1.6 * Math.sqrt(genes.length)) / across);
  return longSideAcross(points).map((point) => point.map((value) => value * growth));
}

function longSideAcross(points) {
  const mean = (value) => points.reduce((sum, point) => sum + value(...point), 0) / points.length;
  const [x0, y0] = [mean((x) => x), mean((_, y) => y)];
  const angle = Math.atan2(2 * mean((x, y) => (x - x0) * (y - y0)), mean((x, y) => (x - x0) ** 2 - (y - y0) ** 2)) / 2;
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  return points.map(([x, y]) => [x * cos + y * sin, y * cos - x * sin]);
}

function boxAround(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  return { left, top, width: Math.max(...xs) - left, height: Math.max(...ys) - top };
}

// The connected pieces in rows, the largest first, with small ones stacked beside a tall one.
function byConnections(edges) {
  const neighbours = new Map(edges.flatMap(({ a, b }) => [[a, []], [b, []]]));
  for (const { a, b } of edges) {
    neighbours.get(a).push(b);
    neighbours.get(b).push(a);
  }
  const pieces = [];
  for (const waiting = new Set(neighbours.keys()); waiting.size; ) {
    const genes = [...stepsFrom(waiting.values().next().value, neighbours).keys()];
    for (const gene of genes) waiting.delete(gene);
    const points = spread(genes, neighbours);
    const box = boxAround(points);
    pieces.push({ genes, points, box, across: box.width + 1, down: box.height + 0.7 });
  }
  pieces.sort((one, other) => other.genes.length - one.genes.length);

  const width = Math.sqrt(1.4 * pieces.reduce((sum, { across, down }) => sum + across * down, 0));
  const placed = [];
  let [top, bottom, left, right, depth] = [0, 0, 0, 0, 0];
  for (const { genes, points, box, across, down } of pieces) {
    if (depth + down > bottom + 1e-6 || left + across > right + 0.3) {
      [left, top] = right + across / 2 > width ? [0, bottom] : [right, top];
      [right, depth] = [left + across, top];
    }
    points.forEach(([x, y], index) => placed.push([genes[index], [x - box.left + left, y - box.top + depth]]));
    depth += down;
    bottom = Math.max(bottom, depth);
  }

  // A few genes stay near the middle, and are not stretched over the whole picture.
  const all = boxAround(placed.map(([, point]) => point));
  const share = (value, extent) => 0.5 + (value - extent / 2) / Math.max(extent, 2);
  return new Map(placed.map(([gene, [x, y]]) => [gene, [share(x, all.width), share(y, all.height)]]));
}
