// The two charts. Plotly is loaded only when one is first shown.
"use strict";

const loadPlotly = () => load("perfgate/plotly.min.js");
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
  return Plotly.newPlot(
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
      dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
      xaxis: { ...axis, showgrid: false, ...xaxis },
      yaxis: { ...axis, ...yaxis },
      ...layout,
    },
    { responsive: true, displayModeBar: false, showTips: false },
  );
}

function ticks(element, size, labelAt) {
  const wanted = Math.min(size, Math.max(2, Math.floor(element.clientWidth / 140)));
  const tickvals = Array.from({ length: wanted }, (_, n) => Math.floor(((n + 0.5) * size) / wanted));
  return { tickvals, ticktext: tickvals.map((x) => plain(labelAt(x))), tickangle: 0, ticks: "outside" };
}

function pointName(points, index) {
  return day(points.time[index]) || short(points.commit[index]) || `point ${index}`;
}

async function drawSeries(element, series, points, onPick) {
  // Commits are evenly spaced, and two machines' points of one commit share their x.
  const xOf = new Map([...new Set(points.place)].map((place, x) => [place, x]));
  const places = [...xOf.keys()];
  const xAt = (index) => xOf.get(points.place[index]);
  const measured = [...points.value.keys()].filter((index) => points.value[index] !== null);
  const [size, unit] = scaleOf(points.level[measured.at(-1)] ?? 1, series.unit);
  const stretches = Map.groupBy(measured, (index) => points.stretch[index]);
  const origins = [...new Set([...stretches.values()].map(([first]) => points.origin[first]))];
  const named = new Set();
  const traces = [...stretches.values()].flatMap((indexes) => {
    const origin = points.origin[indexes[0]];
    const tint = [colour("accent"), ...MACHINE_COLOURS][origins.indexOf(origin) % 5];
    const line = (column, more) => ({
      x: indexes.map(xAt),
      y: indexes.map((index) => points[column][index] / size),
      mode: "lines",
      hoverinfo: "skip",
      showlegend: false,
      legendgroup: String(origin),
      ...more,
    });
    const isFirstOfOrigin = !named.has(origin) && named.add(origin);
    return [
      line("low", { line: { width: 0 } }),
      line("high", { line: { width: 0 }, fill: "tonexty", fillcolor: faded(tint, 0.2), meta: "band" }),
      line("level", { line: { width: 1.5, color: tint, shape: "hv" } }),
      line("value", {
        mode: "markers",
        meta: "points",
        marker: { color: faded(tint, 0.8), size: places.length > 300 ? 3 : 6 },
        name: plain(fitted(points.origins[origin] || "unnamed machine", element.clientWidth / 8)),
        showlegend: origins.length > 1 && Boolean(isFirstOfOrigin),
        customdata: indexes,
        hoverinfo: "text",
        text: indexes.map((index) =>
          [quantity(points.value[index], series.unit), short(points.commit[index]), day(points.time[index])]
            .filter(Boolean)
            .map(plain)
            .join("<br>"),
        ),
      }),
    ];
  });
  const failed = Object.keys(points.failures).map(Number);
  traces.push({
    x: failed.map(xAt),
    y: failed.map(() => 0.03),
    yaxis: "y2",
    mode: "markers",
    marker: { symbol: "x", size: 8, color: colour("regressed") },
    showlegend: false,
    customdata: failed,
    hoverinfo: "text",
    text: failed.map((index) => plain(points.failures[index].slice(0, 80))),
  });
  const upright = (x0, x1, more) => ({ x0, x1, y0: 0, y1: 1, yref: "paper", layer: "below", ...more });
  const shapes = points.breaks.map(([index]) =>
    upright(xAt(index) - 0.5, xAt(index) - 0.5, { type: "line", line: { color: colour("faint"), dash: "dot", width: 1 } }),
  );
  const annotations = [];
  for (const finding of series.findings) {
    const [start, end] = points.ranges[finding.index];
    const [x, tint] = [xAt(finding.index) - 0.5, colour(finding.direction)];
    const [from, to] = [places.findLastIndex((place) => place <= start), xOf.get(end)];
    shapes.push(upright(from, to, { type: "rect", fillcolor: faded(tint, 0.12), line: { width: 0 } }));
    shapes.push(upright(x, x, { type: "line", name: "change", line: { color: tint, width: 1.5 } }));
    // Findings come in their ranking, so where labels would collide the better one stays.
    if (annotations.every((other) => (Math.abs(other.x - x) / places.length) * element.clientWidth > 70)) {
      const label = { text: finding.change, font: { color: tint }, showarrow: false };
      annotations.push({ x, y: 1, yref: "paper", yanchor: "bottom", ...label });
    }
  }
  const labelAt = (x) => pointName(points, points.place.indexOf(places[x]));
  await plot(element, traces, {
    xaxis: ticks(element, places.length, labelAt),
    yaxis: { title: { text: plain(unit) } },
    yaxis2: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true },
    hovermode: "closest",
    shapes,
    annotations,
  });
  element.on("plotly_click", (click) => onPick(click.points[0].customdata));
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
    showlegend: true,
    legend: { orientation: "h", y: 1.2, traceorder: "normal" },
    xaxis: ticks(element, runs.length, (x) => short(runs[x][0])),
    yaxis: { title: { text: "benchmarks" } },
  });
}
