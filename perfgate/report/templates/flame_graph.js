// The differential flame graphs. Text from the project only ever becomes a text node.
"use strict";

const ROW_PIXELS = 24;
const NARROWEST = 0.002;
const STANDARD_ERRORS = 2;

function duration(seconds) {
  const scales = [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]];
  const [size, unit] = scales.find(([least]) => seconds >= least) ?? scales.at(-1);
  return seconds ? `${+(seconds / size).toPrecision(3)} ${unit}` : "no samples";
}

class FlameGraph {
  constructor(element) {
    const data = JSON.parse(element.querySelector("script").textContent);
    this.part = (selector) => element.querySelector(selector);
    this.nodes = data.tree.map((node) => ({ path: "", ...node, children: [] }));
    for (const [index, node] of this.nodes.entries()) {
      node.caller = node.parent < index ? this.nodes[node.parent] : undefined;
      node.depth = node.caller ? node.caller.depth + 1 : 0;
      node.caller?.children.push(node);
    }
    this.samples = data.samples;
    this.root = this.zoomed = this.nodes[0];
    this.part("input").addEventListener("input", () => this.draw());
    this.part("select").addEventListener("change", () => this.zoom(this.root));
    this.part(".reset").addEventListener("click", () => this.zoom(this.root));
    for (const link of element.querySelectorAll(".save")) {
      link.href = URL.createObjectURL(new Blob([data.folded[link.dataset.side]], { type: "text/plain" }));
      link.download = `${data.file}.${link.dataset.side}.folded`;
    }
    this.zoom(this.root);
  }

  zoom(node) {
    this.zoomed = node;
    this.part(".reset").disabled = node === this.root;
    this.draw();
    this.describe(node);
  }

  draw() {
    const side = this.part("select").value;
    const wanted = this.part("input").value.trim().toLowerCase();
    const matches = (node) => wanted !== "" && `${node.name} ${node.path}`.toLowerCase().includes(wanted);
    const frames = [];
    const place = (node, left, width) => frames.push(this.frame(node, left, width, matches(node)));
    for (let node = this.zoomed.caller; node; node = node.caller) place(node, 0, 1);
    frames.reverse();
    let deepest = this.zoomed.depth;
    const descend = (node, left) => {
      const width = node[side] / this.zoomed[side];
      if (!(width >= NARROWEST)) return;
      place(node, left, width);
      deepest = Math.max(deepest, node.depth);
      for (const child of node.children) {
        descend(child, left);
        left += child[side] / this.zoomed[side];
      }
    };
    descend(this.zoomed, 0);
    const area = this.part(".frames");
    area.replaceChildren(...frames);
    area.style.height = `${(deepest + 1) * ROW_PIXELS}px`;
    area.classList.toggle("searching", wanted !== "");
    this.part(".matches").textContent = wanted && this.summaryOf(matches);
  }

  // A match inside another, as in recursion, counts once.
  summaryOf(matches) {
    const outermost = (node) => (matches(node) ? [node] : node.children.flatMap(outermost));
    const found = outermost(this.root);
    const total = (side) => duration(found.reduce((sum, node) => sum + node[side], 0));
    return found.length ? `The matches take ${total("base")} at base, and ${total("head")} at head.` : "Nothing matches.";
  }

  // Of the difference between its two times.
  samplingError(node) {
    const [base, head] = ["base", "head"].map((side, index) => {
      const share = Math.min(Math.max(node[side] / this.root[side], 1 / this.samples[index]), 1);
      return this.root[side] * Math.sqrt((share * (1 - share)) / this.samples[index]);
    });
    return Math.hypot(base, head);
  }

  frame(node, left, width, isMatch) {
    const difference = node.head - node.base;
    const relative = Math.abs(difference) / Math.max(node.head, node.base);
    const hasMoved = relative > 0.02 && Math.abs(difference) > STANDARD_ERRORS * this.samplingError(node);
    const direction = hasMoved ? (difference > 0 ? "slower" : "faster") : "";
    const button = document.createElement("button");
    const classes = ["frame", direction, node.kind, node.changed && "changed", isMatch && "match", node.depth < this.zoomed.depth && "above"];
    button.className = classes.filter(Boolean).join(" ");
    const mark = { slower: "▲ ", faster: "▼ ", "": "" }[direction] + (node.changed ? "✎ " : "");
    button.textContent = mark + (node.kind === "line" ? `${node.line}: ${node.name}` : node.name);
    button.title = this.description(node);
    Object.assign(button.style, { left: `${100 * left}%`, width: `${100 * width}%`, top: `${node.depth * ROW_PIXELS}px` });
    button.style.setProperty("--strength", `${Math.round(25 + 75 * relative)}%`);
    button.addEventListener("click", () => {
      this.zoom(node);
      this.part(".frames").children[node.depth].focus({ preventScroll: true });
    });
    for (const event of ["pointerenter", "focus"]) button.addEventListener(event, () => this.describe(node));
    return button;
  }

  description(node) {
    const where = node.path && ` (${node.path}${node.line ? `:${node.line}` : ""})`;
    const slowdown = this.root.head - this.root.base;
    const share = Math.round((100 * (node.head - node.base)) / slowdown);
    const part = slowdown > this.root.base / 50 && share > 0 && node.caller ? ` That is about ${share}% of the slowdown.` : "";
    return `${node.name}${where}: ${duration(node.base)} at base, ${duration(node.head)} at head.${part}`;
  }

  describe(node) {
    this.part(".detail").textContent = this.description(node);
  }
}

for (const element of document.querySelectorAll(".flame")) new FlameGraph(element);

document.getElementById("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const present = dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  dataset.theme = present === "dark" ? "light" : "dark";
});
