// The two charts. Plotly is loaded only when one is first shown.
"use strict";

const loadPlotly = () => load("perfgate/plotly.min.js");
const isTouch = () => matchMedia("(pointer: coarse)").matches;
const MACHINE_COLOURS = ["rgb(217, 130, 43)", "rgb(160, 110, 220)", "rgb(38, 166, 170)", "rgb(205, 100, 160)"];

// Plotly reads tags and templates in its texts.
const plain = (text) => text.replace(/[&<>%]/g, (mark) => `&#${mark.charCodeAt(0)};`);
const faded = (rgb, alpha) => rgb.replace("rgb(", "rgba(").replace(")", `, ${alpha})`);

function fitted(text, letters) {
  const half = Math.floor(letters / 2);
  return text.length > letters ? `${text.slice(0, half)}…${text.slice(-half)}` : text;
}

function colour(name) {
  const probe = document.body.appendChild(make("span"));
  probe.style.color = `var(--${name})`;
  const found = getComputedStyle(probe).color;
  probe.remove();
  return found;
}

function plot(element, traces, { xaxis, yaxis, ...layout }) {
  const axis = { gridcolor: colour("rule"), linecolor: colour("rule"), zeroline: false, automargin: true };
  return Plotly.react(
    element,
    traces,
    {
      paper_bgcolor: "rgba(0, 0, 0, 0)",
      plot_bgcolor: "rgba(0, 0, 0, 0)",
      font: { color: colour("faint"), family: "system-ui, sans-serif" },
      hoverlabel: { bgcolor: colour("card"), bordercolor: colour("rule"), font: { color: colour("text") } },
      margin: { l: 10, r: 15, t: 25, b: 10 },
      legend: { orientation: "h", y: -0.12 },
      // On a touch screen a drag must scroll the page.
      dragmode: isTouch() ? false : "zoom",
      xaxis: { ...axis, showgrid: false, ...xaxis },
      yaxis: { ...axis, ...yaxis },
      ...layout,
    },
    { responsive: true, displayModeBar: false, showTips: false, doubleClick: false },
  );
}

// For the positions from `first` to `last`.
function ticks(element, first, last, labelAt) {
  const size = last - first + 1;
  const wanted = Math.min(size, Math.max(2, Math.floor(element.clientWidth / 140)));
  const tickvals = Array.from({ length: wanted }, (_, n) => first + Math.floor(((n + 0.5) * size) / wanted));
  return { tickvals, ticktext: tickvals.map((x) => plain(labelAt(x))), tickangle: 0, ticks: "outside" };
}

// The values within a few times the spread of most of them. Each level counts, however few its points.
function usualRange(values, levels) {
  const sorted = values.toSorted((first, second) => first - second);
  const cut = sorted.length < 5 ? 0 : Math.ceil(sorted.length / 50);
  const [low, high] = extremes([sorted[cut], sorted.at(-1 - cut), ...levels]);
  const reach = 3 * Math.max(high - low, Math.abs(high) / 10);
  return [low - reach, high + reach];
}

const extremes = (values) => [values.reduce((a, b) => Math.min(a, b), Infinity), values.reduce((a, b) => Math.max(a, b), -Infinity)];

class SeriesChart {
  constructor(element, series, points, unit) {
    Object.assign(this, { element, series, points, unit });
    // Commits are evenly spaced, and two machines' points of one commit share their x.
    this.xOf = new Map([...new Set(points.place)].map((place, x) => [place, x]));
    this.places = [...this.xOf.keys()];
    this.measured = [...points.value.keys()].filter((index) => points.value[index] !== null && unitAt(points, index) === unit);
  }

  xAt = (index) => this.xOf.get(this.points.place[index]);
  isZoomed = () => this.last - this.first < this.places.length - 1;
  ends = () => [this.first, this.last].map((x) => this.points.place.indexOf(this.places[x]));

  zoomTo(from, to) {
    const within = (x) => Math.min(Math.max(Math.round(x), 0), this.places.length - 1);
    [this.first, this.last] = extremes([from, to].map(within));
    return this.draw();
  }

  // Around the chosen point, if it is in view.
  scale(factor) {
    const chosen = this.xAt(this.picked);
    const middle = chosen >= this.first && chosen <= this.last ? chosen : (this.first + this.last) / 2;
    const width = Math.min(Math.max((this.last - this.first) * factor, 4), this.places.length - 1);
    this.showFrom(middle - width / 2, width);
  }

  move(part) {
    const width = this.last - this.first;
    this.showFrom(this.first + Math.sign(part) * Math.ceil(Math.abs(part) * width || 1), width);
  }

  showFrom(start, width) {
    const from = Math.min(Math.max(start, 0), this.places.length - 1 - width);
    this.zoomTo(from, from + width);
  }

  listen() {
    this.element.on("plotly_click", (click) => {
      this.picked = click.points[0].customdata;
      this.draw();
    });
    this.element.on("plotly_relayout", (change) => "xaxis.range[0]" in change && this.zoomTo(change["xaxis.range[0]"], change["xaxis.range[1]"]));
    this.element.on("plotly_doubleclick", () => this.zoomTo(-Infinity, Infinity));
  }

  // The vertical range that suits the points in view.
  fit() {
    const { value, low, high, level } = this.points;
    const shown = this.measured.filter((index) => this.xAt(index) >= this.first && this.xAt(index) <= this.last);
    const [least, most] = usualRange(shown.map((index) => value[index]), [...new Set(shown.map((index) => level[index]))]);
    const isUsual = (number) => number >= least && number <= most;
    this.outliers = shown.filter((index) => !isUsual(value[index])).length;
    const all = shown.flatMap((index) => [value[index], low[index], high[index]]);
    const [bottom, top] = shown.length ? extremes(this.hasWholeScale ? all : all.filter(isUsual)) : [0, 1];
    const margin = Math.max(top - bottom, Math.abs(top) / 50) / 8 || 1;
    return [bottom - margin, top + margin];
  }

  async draw() {
    const { element, points } = this;
    const range = this.fit();
    const [size, name] = scaleOf(Math.max(...range.map(Math.abs)), this.unit);
    const margin = Math.max(0.5, (this.last - this.first) / 40);
    const labelAt = (x) => {
      const index = points.place.indexOf(this.places[x]);
      return day(points.time[index]) || short(points.commit[index]) || `point ${index}`;
    };
    await plot(element, [...this.traces(size, range), this.failures()], {
      xaxis: { range: [this.first - margin, this.last + margin], ...ticks(element, this.first, this.last, labelAt) },
      yaxis: { title: { text: plain(name) }, range: range.map((end) => end / size), fixedrange: true },
      yaxis2: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true },
      hovermode: "closest",
      ...this.marks(),
    });
    this.onChange();
  }

  traces(size, [bottom, top]) {
    const { element, points } = this;
    const inset = (top - bottom) / 30;
    const edgeOf = (index) => (points.value[index] > top ? "triangle-up" : points.value[index] < bottom ? "triangle-down" : "");
    const drawnAt = (index) => ({ "triangle-up": top - inset, "triangle-down": bottom + inset })[edgeOf(index)] ?? points.value[index];
    const stretches = Map.groupBy(this.measured, (index) => points.stretch[index]);
    const origins = [...new Set([...stretches.values()].map(([first]) => points.origin[first]))];
    const named = new Set();
    return [...stretches.values()].flatMap((indexes) => {
      const origin = points.origin[indexes[0]];
      const tint = [colour("accent"), ...MACHINE_COLOURS][origins.indexOf(origin) % 5];
      const line = (column, more) => ({
        x: indexes.map(this.xAt),
        y: indexes.map((index) => points[column][index] / size),
        mode: "lines",
        hoverinfo: "skip",
        showlegend: false,
        legendgroup: String(origin),
        ...more,
      });
      const isFirstOfOrigin = !named.has(origin) && named.add(origin);
      const usual = this.last - this.first > 300 ? 3 : 6;
      return [
        line("low", { line: { width: 0 } }),
        line("high", { line: { width: 0 }, fill: "tonexty", fillcolor: faded(tint, 0.2), meta: "band" }),
        line("level", { line: { width: 1.5, color: tint, shape: "hv" } }),
        line("value", {
          y: indexes.map((index) => drawnAt(index) / size),
          mode: "markers",
          meta: "points",
          marker: {
            color: indexes.map((index) => (index === this.picked ? colour("text") : faded(tint, 0.8))),
            size: indexes.map((index) => (index === this.picked || edgeOf(index) ? 11 : usual)),
            symbol: indexes.map((index) => edgeOf(index) || "circle"),
            line: { width: 0 },
            opacity: 1,
          },
          name: plain(fitted(points.origins[origin] || "unnamed machine", element.clientWidth / 8)),
          showlegend: origins.length > 1 && Boolean(isFirstOfOrigin),
          customdata: indexes,
          hoverinfo: "text",
          text: indexes.map((index) =>
            [quantity(points.value[index], this.unit), short(points.commit[index]), day(points.time[index])].filter(Boolean).map(plain).join("<br>"),
          ),
        }),
      ];
    });
  }

  failures() {
    const failed = Object.keys(this.points.failures).map(Number);
    return {
      x: failed.map(this.xAt),
      y: failed.map(() => 0.03),
      yaxis: "y2",
      mode: "markers",
      marker: { symbol: "x", size: 8, color: colour("regressed") },
      showlegend: false,
      customdata: failed,
      hoverinfo: "text",
      text: failed.map((index) => plain(this.points.failures[index].slice(0, 80))),
    };
  }

  // The lines at changes and breaks, and the changes' sizes.
  marks() {
    const { points, xAt } = this;
    const upright = (x0, x1, more) => ({ x0, x1, y0: 0, y1: 1, yref: "paper", layer: "below", ...more });
    const shapes = points.breaks.map(([index]) =>
      upright(xAt(index) - 0.5, xAt(index) - 0.5, { type: "line", line: { color: colour("faint"), dash: "dot", width: 1 } }),
    );
    const annotations = [];
    const pixelsApart = (first, second) => (Math.abs(first - second) / (this.last - this.first + 1)) * this.element.clientWidth;
    for (const finding of this.series.findings) {
      const [start, end] = points.ranges[finding.index];
      const [x, tint] = [xAt(finding.index) - 0.5, colour(finding.direction)];
      const [from, to] = [this.places.findLastIndex((place) => place <= start), this.xOf.get(end)];
      shapes.push(upright(from, to, { type: "rect", fillcolor: faded(tint, 0.12), line: { width: 0 } }));
      shapes.push(upright(x, x, { type: "line", name: "change", line: { color: tint, width: 1.5 } }));
      // Findings come in their ranking, so where labels would collide the better one stays.
      if (x > this.first - 1 && x < this.last && annotations.every((other) => pixelsApart(other.x, x) > 70)) {
        annotations.push({ x, y: 1, yref: "paper", yanchor: "bottom", text: finding.change, font: { color: tint }, showarrow: false });
      }
    }
    return { shapes, annotations };
  }
}

function drawRuns(element, runs) {
  const bars = (name, column, tint) => ({
    type: "bar",
    name,
    y: runs.map((run) => run[column]),
    hovertext: runs.map((run) => `${plain(short(run[0]))}: ${run[1]} measured, ${run[2]} skipped`),
    hoverinfo: "text",
    marker: { color: tint },
  });
  return plot(element, [bars("measured", 1, colour("accent")), bars("skipped", 2, faded(colour("faint"), 0.35))], {
    barmode: "stack",
    dragmode: false,
    showlegend: true,
    legend: { orientation: "h", y: 1.2, traceorder: "normal" },
    xaxis: ticks(element, 0, runs.length - 1, (x) => short(runs[x][0])),
    yaxis: { title: { text: "benchmarks" } },
  });
}
