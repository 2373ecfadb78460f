// The view of one series: its chart, and its changes, breaks and points.
"use strict";

// A commit names a point in any later build of the site. Two machines may each have a point of one commit.
function pointKey(points, index) {
  const commit = points.commit[index];
  if (!commit) return `n${index}`;
  const earlier = points.commit.slice(0, index).filter((each) => each === commit).length;
  return short(commit) + (earlier ? `~${earlier}` : "");
}

function pointAt(points, key) {
  const [, commit, earlier] = /^(.*?)(?:~(\d+))?$/s.exec(key ?? "");
  const found = [...points.commit.keys()].filter((index) => (points.commit[index] ? short(points.commit[index]) : `n${index}`) === commit);
  return found[earlier ?? 0];
}

const unitAt = (points, index) => points.units[points.stretch[index]] ?? "";

function pointRow(points, index) {
  const [value, low, high] = ["value", "low", "high"].map((column) => points[column][index]);
  const unit = unitAt(points, index);
  return make(
    "div.row.point",
    make("span", points.commit[index] ? commitLink(points.commit[index]) : `point ${index}`, " ", make("span.faint", points.origins[points.origin[index]])),
    make("span.faint", day(points.time[index])),
    value === null ? make("span.regressed", points.failures[index]) : make("span", quantity(value, unit)),
    make("span.faint", value === null ? "" : `${quantity(low, unit)} to ${quantity(high, unit)}`),
  );
}

function seriesView(name, metric) {
  const series = perfgate.series.find((each) => each.name === name && each.metric === metric);
  if (!series) return [make("p", "There is no such series. ", link("#series", "See them all."))];
  const others = perfgate.series.filter((each) => each.name === name && each !== series);
  const [chart, rest] = [make("div.chart"), make("div")];
  whenLoaded(chart, [load(series.file), loadPlotly()], async () => {
    const points = perfgate.points[series.key];
    rest.append(...seriesLists(series, points));
    await showChart(chart, series, points);
    returnToPlace();
  });
  const direction = `${series.higherIsBetter ? "higher" : "lower"} is better`;
  const heading = make(
    "div.heading",
    make("h2", name),
    make("span.faint", [metric, direction, count(series.count, "point")].filter(Boolean).join(", ")),
    others.map((each) => link(seriesAddress(each), each.metric)),
  );
  return [make("section.card", heading, chart), rest];
}

function seriesLists(series, points) {
  const changeRow = (finding) => {
    const { event, index } = finding;
    const where = finding.end ? rangeLink(finding.start, finding.end) : `point ${index}`;
    const more = [make("span.faint", day(points.time[index])), eventLink(event), event.label && make("span.tag", event.label)];
    return findingRow(finding, make("span", where, more.filter(Boolean).flatMap((each) => [" ", each])));
  };
  const breakRow = ([index, reason]) => make("p", commitLink(points.commit[index]), ` ${day(points.time[index])}: ${reason}`);
  const newestFirst = series.findings.toSorted((first, second) => second.index - first.index);
  return [
    newestFirst.length && section("Changes", paged("changes", newestFirst, changeRow, 20)),
    points.breaks.length && section("Breaks", paged("breaks", points.breaks, breakRow, 10)),
    section("Points", paged("points", [...points.value.keys()].reverse(), (index) => pointRow(points, index), 10)),
  ].filter(Boolean);
}

async function showChart(element, series, points) {
  const { choices } = route();
  const [from, to, chosen] = ["from", "to", "point"].map((name) => pointAt(points, choices.get(name)));
  // Values in two units have no common axis, so the chart has one of them at a time.
  const units = [...new Set(Object.values(points.units))];
  const wanted = choices.get("unit") ?? (chosen !== undefined && points.value[chosen] !== null ? unitAt(points, chosen) : null);
  const unit = units.includes(wanted) ? wanted : series.unit;
  const chart = new SeriesChart(element, series, points, unit);
  const [picked, outliers] = [make("div.picked"), make("p.faint.outliers")];

  const button = (text, label, act) => {
    const made = Object.assign(make("button", text), { ariaLabel: label, title: label });
    made.addEventListener("click", act);
    return made;
  };
  const reset = button("Reset", "Reset the zoom", () => chart.zoomTo(-Infinity, Infinity));
  const controls = [
    button("+", "Zoom in", () => chart.scale(0.4)),
    button("−", "Zoom out", () => chart.scale(2.5)),
    button("←", "Earlier", () => chart.move(-0.5)),
    button("→", "Later", () => chart.move(0.5)),
    reset,
  ];
  const otherUnits = units.filter((each) => each !== unit).map((each) => [" ", link(seriesAddress(series, { unit: each }), `See those in ${each || "no unit"}.`)]);
  const band = points.paired
    ? "Where perfgate measured in pairs, a value is a level times a ratio, and the band is its interval."
    : "The band holds the middle half of a point's samples, or else of its level's points.";
  const crosses = Object.keys(points.failures).length ? " A cross marks a run that failed, and so has no value." : "";
  const how = isTouch() ? "Zoom with the buttons" : "Drag across the chart to zoom, and double-click to reset";
  element.before(make("div.controls", controls, make("span.faint", `${how}. Choose a point for its commit.`)));
  element.after(
    picked,
    outliers,
    make("p.faint", otherUnits.length ? [`The unit has changed, and the chart has the points in ${unit || "no unit"}.`, ...otherUnits.flat()] : []),
    make("p.faint", `${band} Lines mark changes, and dotted ones breaks.${crosses}`),
  );

  Object.assign(chart, { picked: chosen, hasWholeScale: choices.has("outliers") });
  chart.onChange = () => {
    const [first, last] = chart.ends().map((index) => (chart.isZoomed() ? pointKey(points, index) : ""));
    const point = chart.picked === undefined ? "" : pointKey(points, chart.picked);
    if (element.isConnected) choose({ from: first, to: last, point, unit: unit === series.unit ? "" : unit, outliers: chart.hasWholeScale ? "shown" : "" });
    reset.disabled = !chart.isZoomed();
    picked.replaceChildren(point && pointRow(points, chart.picked));
    const toggle = button(chart.hasWholeScale ? "Fit the other points" : "Draw to scale", "Change the scale", () => {
      chart.hasWholeScale = !chart.hasWholeScale;
      chart.draw();
    });
    const where = chart.hasWholeScale ? "" : ", drawn as a triangle at the edge";
    outliers.replaceChildren(...(chart.outliers ? [`${count(chart.outliers, "outlier")}${where}. `, toggle] : []));
  };
  await chart.zoomTo(from === undefined ? -Infinity : chart.xAt(from), to === undefined ? Infinity : chart.xAt(to));
  chart.listen();
}
