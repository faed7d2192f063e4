// Lays out a directed graph in layers, after Sugiyama: turn cycles round, put each node below its callers,
// order each layer so that few edges cross, then pull nodes towards their neighbours.

/**
 * @typedef {{ x: number, y: number }} Point
 * @typedef {{ width: number, height: number }} Size
 * @typedef {{ from: number, to: number, weight: number }} Link weights are shares, from 0 to 1
 * @typedef {Point & Size & { layer: number }} Placed `x` and `y` are its top left corner
 * @typedef {object} Layout
 * @property {Placed[]} nodes
 * @property {Point[][]} routes for each link, from its start to its end, and vertical at every point; empty
 *   for a link from a node to itself
 * @property {number} width
 * @property {number} height
 */
/**
 * A node, or the place where an edge passes through a layer.
 * @typedef {object} Slot
 * @property {number} node -1 for a passing edge
 * @property {number} width
 * @property {number} x its middle
 * @property {Segment[]} above
 * @property {Segment[]} below
 * @typedef {{ upper: Slot, lower: Slot, pull: number }} Segment
 */

/** A layer takes no more nodes than fit in this. */
const LAYER_WIDTH = 860;
const LAYER_GAP = 44;
const NODE_GAP = 22;
const EDGE_GAP = 12;
const MARGIN = 16;
const ORDERING_SWEEPS = 12;
const PLACING_SWEEPS = 24;

/**
 * The links' indexes, heaviest first, but led by those that reach each node from the ones that nothing calls.
 * @param {number} count @param {Link[]} links
 */
function inOrderOfClaim(count, links) {
  const heaviest = [...links.keys()].sort((a, b) => links[b].weight - links[a].weight);
  const reached = new Set(Array(count).keys());
  for (const { from, to } of links) if (from !== to) reached.delete(to);
  const leadsOn = (/** @type {number} */ at) => reached.has(links[at].from) && !reached.has(links[at].to);
  const tree = [];
  for (let next; (next = heaviest.find(leadsOn)) !== undefined; reached.add(links[next].to)) tree.push(next);
  return new Set([...tree, ...heaviest]);
}

/**
 * Each link as [upper, lower]. A cycle starts where it is entered, and otherwise its lightest link points up.
 * @param {number} count @param {Link[]} links
 */
function pointDownward(count, links) {
  /** @type {number[][]} */
  const below = Array.from({ length: count }, () => []);
  /** @param {number} start @param {number} goal */
  function reaches(start, goal) {
    const seen = new Set([start]);
    for (const node of seen) for (const next of below[node]) seen.add(next);
    return seen.has(goal);
  }
  /** @type {[number, number][]} */
  const pairs = [];
  for (const index of inOrderOfClaim(count, links)) {
    const { from, to } = links[index];
    const [upper, lower] = (pairs[index] = reaches(to, from) ? [to, from] : [from, to]);
    if (upper !== lower) below[upper].push(lower);
  }
  return { pairs, below };
}

/** @param {Size[]} sizes @param {number[][]} below each node's lower neighbours, heaviest first */
function assignLayers(sizes, below) {
  const layerOf = sizes.map(() => 0);
  const waitingFor = sizes.map(() => 0);
  for (const lower of below.flat()) waitingFor[lower]++;
  const sources = [...sizes.keys()].filter((node) => !waitingFor[node]);
  /** @type {number[]} */
  const filled = [];
  const hasRoom = (/** @type {number} */ layer, /** @type {number} */ node) =>
    !filled[layer] || filled[layer] + sizes[node].width <= LAYER_WIDTH;
  const occupy = (/** @type {number} */ node, sign = 1) =>
    (filled[layerOf[node]] = (filled[layerOf[node]] ?? 0) + sign * (sizes[node].width + NODE_GAP));
  const queue = [...sources];
  for (const node of queue) {
    while (!hasRoom(layerOf[node], node)) layerOf[node]++;
    occupy(node);
    for (const lower of below[node]) {
      layerOf[lower] = Math.max(layerOf[lower], layerOf[node] + 1);
      if (!--waitingFor[lower]) queue.push(lower);
    }
  }
  // A node with no caller moves down to what it calls, which shortens its edges.
  for (const node of sources.filter((each) => below[each].length)) {
    let layer = Math.min(...below[node].map((lower) => layerOf[lower])) - 1;
    while (layer > layerOf[node] && !hasRoom(layer, node)) layer--;
    occupy(node, -1);
    layerOf[node] = layer;
    occupy(node);
  }
  const used = [...new Set(layerOf)].sort((a, b) => a - b);
  return layerOf.map((layer) => used.indexOf(layer));
}

/** The weighted mean of where the other ends of some segments are. @param {Slot} slot */
function pulledTo(slot, /** @type {Segment[]} */ segments) {
  const pull = segments.reduce((sum, segment) => sum + segment.pull, 0);
  const far = (/** @type {Segment} */ { upper, lower }) => (upper === slot ? lower : upper).x;
  return pull ? segments.reduce((sum, segment) => sum + far(segment) * segment.pull, 0) / pull : slot.x;
}

/** @param {Slot[][]} layers */
function crossings(layers) {
  let count = 0;
  for (const layer of layers) {
    const segments = layer.flatMap(({ below }) => below);
    segments.forEach((a, index) => {
      for (const b of segments.slice(index + 1)) {
        if ((a.upper.x - b.upper.x) * (a.lower.x - b.lower.x) < 0) count += Math.min(a.pull, b.pull);
      }
    });
  }
  return count;
}

/** Sorts each layer by where its neighbours are, and keeps the best order met. @param {Slot[][]} layers */
function orderLayers(layers) {
  const number = (/** @type {Slot[]} */ layer) =>
    layer.forEach((slot, index) => (slot.x = index - layer.length / 2));
  layers.forEach(number);
  let best = { count: Infinity, layers };
  for (let sweep = 0; sweep < ORDERING_SWEEPS && best.count; sweep++) {
    const isDownward = sweep % 2 === 0;
    for (const layer of isDownward ? layers : [...layers].reverse()) {
      for (const slot of layer) slot.x = pulledTo(slot, isDownward ? slot.above : slot.below);
      number(layer.sort((a, b) => a.x - b.x));
    }
    const count = crossings(layers);
    if (count < best.count) best = { count, layers: layers.map((layer) => [...layer]) };
  }
  return best.layers;
}

/** The least from the middle of a slot, or from the layer's left edge, to that of the next. */
function distance(/** @type {Slot | undefined} */ before, /** @type {Slot} */ slot) {
  const gap = before && before.width / 2 + (slot.node < 0 || before.node < 0 ? EDGE_GAP : NODE_GAP);
  return (gap ?? 0) + slot.width / 2;
}

/** @param {Slot[]} layer */
const packedWidth = (layer) =>
  layer.reduce((sum, slot, at) => sum + distance(layer[at - 1], slot), layer[layer.length - 1].width / 2);

/**
 * Moves a layer's slots as near as they can be to where they are pulled, in order and apart: neighbours that
 * would overlap move as one block, to their weighted mean.
 * @param {Slot[]} layer @param {(slot: Slot) => Segment[]} segmentsOf
 * @param {number} room they stay within this width, around 0
 */
function placeLayer(layer, segmentsOf, room) {
  /** @type {{ count: number, sum: number, pull: number }[]} */
  const blocks = [];
  let offset = 0;
  const offsets = layer.map((slot, index) => {
    offset += distance(layer[index - 1], slot);
    const pull = segmentsOf(slot).reduce((sum, segment) => sum + segment.pull, 0.01);
    const block = { count: 1, sum: (pulledTo(slot, segmentsOf(slot)) - offset) * pull, pull };
    for (let last; (last = blocks.at(-1)) && last.sum / last.pull > block.sum / block.pull; blocks.pop()) {
      Object.assign(block, {
        count: block.count + last.count,
        sum: block.sum + last.sum,
        pull: block.pull + last.pull,
      });
    }
    blocks.push(block);
    return offset;
  });
  const starts = blocks.flatMap(({ count, sum, pull }) => Array(count).fill(sum / pull));
  const [least, most] = [-room / 2, room / 2 - packedWidth(layer)];
  layer.forEach((slot, index) => (slot.x = Math.max(least, Math.min(starts[index], most)) + offsets[index]));
}

/** @param {Slot[][]} layers */
function placeAcross(layers) {
  const room = Math.max(LAYER_WIDTH * 1.15, ...layers.map(packedWidth));
  for (const slot of layers.flat()) slot.x = 0;
  for (let sweep = 0; sweep < PLACING_SWEEPS; sweep++) {
    for (const layer of sweep % 2 ? [...layers].reverse() : layers) {
      placeLayer(layer, ({ above, below }) => (sweep ? [...above, ...below] : above), room);
    }
  }
  const slots = layers.flat();
  const left = Math.min(...slots.map(({ x, width }) => x - width / 2));
  for (const slot of slots) slot.x += MARGIN - left;
  return Math.max(...slots.map(({ x, width }) => x + width / 2)) + MARGIN;
}

/** Edges meet a node at points spread along its side, in the order of their far ends. @param {Slot} slot */
function portOf(slot, /** @type {Segment} */ segment) {
  const isUpper = segment.upper === slot;
  const far = (/** @type {Segment} */ { upper, lower }) => (isUpper ? lower : upper).x;
  const all = [...(isUpper ? slot.below : slot.above)].sort((a, b) => far(a) - far(b));
  const spacing = Math.min(22, (slot.width * 0.8) / all.length);
  return slot.x + (all.indexOf(segment) - (all.length - 1) / 2) * spacing;
}

/** @param {Size[]} sizes @param {Link[]} links @returns {Layout} */
export function layOutInLayers(sizes, links) {
  if (!sizes.length) return { nodes: [], routes: [], width: 0, height: 0 };
  const { pairs, below } = pointDownward(sizes.length, links);
  const layerOf = assignLayers(sizes, below);
  /** @type {Slot[][]} */
  const unordered = Array.from({ length: Math.max(...layerOf) + 1 }, () => []);
  /** @param {number} layer @param {number} node @param {number} width */
  const addSlot = (layer, node, width) => {
    /** @type {Slot} */
    const slot = { node, width, x: 0, above: [], below: [] };
    unordered[layer].push(slot);
    return slot;
  };
  const slots = sizes.map(({ width }, node) => addSlot(layerOf[node], node, width));
  const chains = pairs.map(([top, bottom], index) => {
    /** @type {Segment[]} */
    const chain = [];
    for (let layer = layerOf[top] + 1, upper = slots[top]; layer <= layerOf[bottom]; layer++) {
      const lower = layer === layerOf[bottom] ? slots[bottom] : addSlot(layer, -1, 2);
      // A long edge reads best if it runs straight.
      const pull = (1 + 4 * Math.sqrt(links[index].weight)) * (upper.node < 0 && lower.node < 0 ? 3 : 1);
      const segment = { upper, lower, pull };
      upper.below.push(segment);
      lower.above.push(segment);
      chain.push(segment);
      upper = lower;
    }
    return chain;
  });
  const layers = orderLayers(unordered);
  const width = placeAcross(layers);

  let height = MARGIN - LAYER_GAP;
  const bands = layers.map((layer) => {
    const top = height + LAYER_GAP;
    height = top + Math.max(...layer.map(({ node }) => sizes[node]?.height ?? 0));
    return { top, bottom: height };
  });
  const nodes = sizes.map((size, node) => {
    const { top, bottom } = bands[layerOf[node]];
    const [x, y] = [slots[node].x - size.width / 2, (top + bottom - size.height) / 2];
    return { ...size, x, y, layer: layerOf[node] };
  });
  const routes = chains.map((chain, index) => {
    const [top, bottom] = pairs[index].map((node) => nodes[node]);
    const points = chain.flatMap((segment, step) => [
      { x: portOf(segment.upper, segment), y: bands[top.layer + step].bottom },
      { x: portOf(segment.lower, segment), y: bands[top.layer + step + 1].top },
    ]);
    if (!points.length) return points;
    points.unshift({ x: points[0].x, y: top.y + top.height });
    points.push({ x: points[points.length - 1].x, y: bottom.y });
    return pairs[index][0] === links[index].from ? points : points.reverse();
  });
  return { nodes, routes, width, height: height + MARGIN };
}
