// What the views are made of. Text from the history only ever becomes a text node.
"use strict";

const SCALES = new Map([
  ["s", [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]]],
  ["B", [[1e9, "GB"], [1e6, "MB"], [1e3, "kB"], [1, "B"]]],
  ["B/s", [[1e9, "GB/s"], [1e6, "MB/s"], [1e3, "kB/s"], [1, "B/s"]]],
  ["J", [[1e3, "kJ"], [1, "J"], [1e-3, "mJ"], [1e-6, "µJ"], [1e-9, "nJ"]]],
  ["W", [[1, "W"], [1e-3, "mW"]]],
]);

function make(tagAndClasses, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

function link(href, ...children) {
  return href ? Object.assign(make("a", ...children), { href }) : make("span", ...children);
}

const isHash = (commit) => /^[0-9a-f]{7,64}$/.test(commit ?? "");
const short = (commit) => (isHash(commit) ? commit.slice(0, 10) : (commit ?? ""));
const day = (time) => (time ? new Date(time * 1000).toISOString().slice(0, 10) : "");
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const percent = (part, whole) => (whole ? `${((100 * part) / whole).toFixed(1)}%` : "–");

function duration(seconds) {
  if (seconds >= 7200) return `${(seconds / 3600).toFixed(1)} h`;
  return seconds >= 120 ? `${Math.round(seconds / 60)} min` : `${seconds.toFixed(1)} s`;
}

function commitLink(commit) {
  return link(perfgate.site && isHash(commit) && `${perfgate.site}/commit/${commit}`, short(commit));
}

function rangeLink(start, end) {
  const href = perfgate.site && isHash(start) && isHash(end) && `${perfgate.site}/compare/${start}...${end}`;
  return link(href, `${short(start)}..${short(end)}`);
}

const seriesAddress = (series, choices) => address(["series", series.name, series.metric], choices);

// The size and the name of the unit that suits a value.
function scaleOf(value, unit) {
  const scales = SCALES.get(unit) ?? [[1, unit]];
  return scales.find(([size]) => Math.abs(value) >= size) ?? scales.at(-1);
}

function quantity(value, unit) {
  const [size, name] = scaleOf(value, unit);
  return `${(value / size).toLocaleString("en", { maximumSignificantDigits: SCALES.has(unit) ? 4 : 7 })} ${name}`;
}

// Only the first items are drawn, so that a list of thousands opens at once.
function paged(name, items, draw, first, tag = "div.rows") {
  const list = make(tag);
  const more = make("button");
  let shown = 0;
  const show = (number) => {
    more.before(...items.slice(shown, (shown += number)).map(draw));
    more.textContent = `Show more (${(items.length - shown).toLocaleString("en")} left)`;
    if (shown >= items.length) more.remove();
  };
  more.addEventListener("click", () => {
    show(Math.max(first, 100));
    remember(`list ${name}`, shown);
  });
  list.append(more);
  show(remembered(`list ${name}`) ?? first);
  return list;
}

function sparkline(heights) {
  const [svg, line] = ["svg", "polyline"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  const drawn = heights.length === 1 ? [...heights, ...heights] : heights;
  svg.setAttribute("class", "spark");
  svg.setAttribute("viewBox", `0 0 ${Math.max(drawn.length - 1, 1)} 100`);
  svg.setAttribute("preserveAspectRatio", "none");
  svg.setAttribute("aria-hidden", "true");
  line.setAttribute("points", drawn.map((height, x) => `${x},${100 - height}`).join(" "));
  svg.append(line);
  return svg;
}

class MissingFile extends Error {}

const loading = new Map();

function load(path) {
  if (!loading.has(path)) {
    const script = Object.assign(make("script"), { src: path });
    loading.set(
      path,
      new Promise((resolve, reject) => {
        script.onload = resolve;
        script.onerror = () => {
          loading.delete(path);
          reject(new MissingFile(`${path} could not be loaded. Copy the whole folder, or build it again.`));
        };
      }),
    );
    document.head.append(script);
  }
  return loading.get(path);
}
