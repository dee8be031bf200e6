// Drawing in SVG, in the chart's own pixels, so that text and dots keep their size on any screen.

const rem = () => parseFloat(getComputedStyle(document.documentElement).fontSize);

export const sizeOf = (svg) => `${svg.clientWidth}x${svg.clientHeight}`;

export function animate(node, frames, timing) {
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  node.animate(frames, { easing: "ease-in-out", fill: "backwards", ...timing });
}

export const fadeIn = (node, delay) => animate(node, { opacity: [0, 1] }, { duration: 200, delay });

/** Round values from `low` to `high`, about `count` of them. */
export function ticks(low, high, count) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((each) => each * power >= rough * 0.8);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step + 0);
}

export function tickText(value) {
  const size = Math.abs(value);
  const notation = size >= 1e12 || (size && size < 1e-5) ? "scientific" : "standard";
  return value.toLocaleString("en", { maximumSignificantDigits: 12, notation });
}

export class Chart {
  /** Clear `svg`, and map `low`..`high` across it. `left` and `right` are margins, in rem. */
  constructor(svg, [low, high], left = 0.4, right = 0.4) {
    svg.replaceChildren();
    svg.dataset.size = sizeOf(svg);
    Object.assign(this, { svg, low, high, rem: rem() });
    this.left = left * this.rem;
    this.right = svg.clientWidth - right * this.rem;
    this.floor = svg.clientHeight - 1.35 * this.rem;
  }

  /** A value off the axis is drawn at its end. */
  x(value) {
    const share = Math.min(1, Math.max(0, (value - this.low) / (this.high - this.low)));
    return this.left + share * (this.right - this.left);
  }

  add(tag, kind, attributes, text) {
    const node = document.createElementNS(this.svg.namespaceURI, tag);
    for (const [name, value] of Object.entries({ class: kind, ...attributes })) node.setAttribute(name, value);
    if (text !== undefined) node.textContent = text;
    return this.svg.appendChild(node);
  }

  line(kind, x1, y1, x2, y2) {
    return this.add("line", kind, { x1, y1, x2, y2 });
  }

  text(kind, x, y, text) {
    return this.add("text", kind, { x, y }, text);
  }

  path(kind, points) {
    return this.add("polyline", kind, { points: points.join(" ") });
  }

  hint(text) {
    this.text("hint", (this.left + this.right) / 2, this.floor / 2, text);
  }

  axis(values = this.roundValues(), write = tickText) {
    this.line("axis", this.left, this.floor, this.right, this.floor);
    for (const value of values) {
      this.line("axis", this.x(value), this.floor, this.x(value), this.floor + 4);
      this.text("", this.x(value), this.floor + 1.15 * this.rem, write(value));
    }
  }

  roundValues() {
    return ticks(this.low, this.high, Math.max(3.6, (this.right - this.left) / (6 * this.rem)));
  }

  /** An upright line at `value`, with any label beside its top. */
  mark(kind, value, { label, side = 1, top = 2, floor = this.floor } = {}) {
    const x = this.x(value);
    const line = this.line(`mark ${kind}`, x, top, x, floor);
    const room = side > 0 ? this.right - x : x - this.left;
    const turned = room < 4.5 * this.rem; // It then faces any other label, so it goes a line lower.
    if (turned) side = -side;
    const y = top + (turned ? 1.75 : 0.75) * this.rem;
    if (label) this.text(`label ${kind} ${side > 0 ? "start" : "end"}`, x + 5 * side, y, label);
    return line;
  }

  /** The largest radius, up to a limit, at which each list of values stacks within `height`. */
  radiusFor(lists, height) {
    let radius = 0.55 * this.rem;
    const fits = (values) => this.columns(values, radius).depth * 2 * radius <= height;
    while (radius > 0.17 * this.rem && !lists.every(fits)) radius *= 0.92;
    return radius;
  }

  /** Dots share a column when they would touch. Columns that stand far apart get several lanes. */
  columns(values, radius) {
    const places = values.map((value) => Math.round(this.x(value) / (2 * radius)));
    const sizes = new Map();
    for (const place of places) sizes.set(place, (sizes.get(place) ?? 0) + 1);
    const used = [...sizes.keys()].sort((a, b) => a - b);
    const gap = Math.min(...used.slice(1).map((place, i) => place - used[i]));
    const tallest = Math.max(...sizes.values());
    const lanes = Math.max(1, Math.min(Math.floor(gap * 0.6), Math.ceil(tallest / 4)));
    return { places, sizes, lanes, depth: Math.ceil(tallest / lanes) };
  }

  /** Where each value's dot goes. Dots overlap if that is the only way to fit. */
  stack(values, radius, height, floor = this.floor) {
    const { places, sizes, lanes, depth } = this.columns(values, radius);
    const rise = Math.min(2 * radius, (height - 2 * radius) / Math.max(1, depth - 1));
    const filled = new Map();
    return places.map((place) => {
      const index = filled.get(place) ?? 0;
      filled.set(place, index + 1);
      const lane = (index % lanes) - (Math.min(lanes, sizes.get(place)) - 1) / 2;
      return { cx: (place + lane) * 2 * radius, cy: floor - radius - 1 - Math.floor(index / lanes) * rise, r: radius };
    });
  }

  /** Bars, each of `layers` in front of the last. Returns the height of a count. */
  bars(edges, layers, peak) {
    const y = (count) => this.floor - (count / peak) * (this.floor - 1.3 * this.rem);
    const bricks = y(0) - y(1) > 6; // While there are few, each draw is a brick of its own.
    for (const { counts, kind } of layers) {
      counts.forEach((count, bin) => {
        const x = this.x(edges[bin]) + 0.5;
        const width = Math.max(1, this.x(edges[bin + 1]) - x - 0.5);
        const tops = bricks ? Array.from({ length: count }, (_, i) => i + 1) : count ? [count] : [];
        for (const top of tops) {
          const height = bricks ? y(0) - y(1) - 1 : Math.max(1, y(0) - y(top));
          this.add("rect", `bar ${kind(bin)}`, { x, width, y: Math.min(y(top), this.floor - 1), height });
        }
      });
    }
    return y;
  }

  /** An arrow that drops onto the bar that holds `value`. */
  pointer(value, edges, counts, y, delay) {
    const bin = edges.slice(1, -1).filter((edge) => edge <= value).length;
    const [x, tip, size] = [this.x((edges[bin] + edges[bin + 1]) / 2), y(counts[bin]) - 3, 0.4 * this.rem];
    const arrow = this.path("pointer", [[x, tip], [x - size, tip - 1.6 * size], [x + size, tip - 1.6 * size]]);
    if (delay) animate(arrow, { translate: [`0 ${-tip}px`, "0 0"], opacity: [0, 1] }, { duration: 350, delay });
  }
}

/** Bring `dot` to its place from `origin`, which may be in another chart. */
export function flyFrom(origin, dot, timing) {
  const [from, to] = [origin, dot].map((node) => node.getBoundingClientRect());
  return () => animate(dot, [
    { translate: `${from.x - to.x}px ${from.y - to.y}px`, opacity: 0 },
    { opacity: 1, offset: 0.05 },
    { translate: "0 0" },
  ], timing);
}
