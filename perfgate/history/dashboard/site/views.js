// The views, and moving between them.
"use strict";

const [view, search] = ["view", "search"].map((id) => document.getElementById(id));

for (const series of perfgate.series) {
  Object.assign(series, { findings: [], words: `${series.name} ${series.metric}`.toLowerCase() });
}
for (const [rank, event] of perfgate.events.entries()) {
  Object.assign(event, { rank: rank + 1, words: [event.id, event.where, event.subject, event.label, event.note, event.day].join(" ") });
  for (const finding of event.findings) {
    const series = perfgate.series[finding.series];
    finding.event = event;
    finding.words = [event.words, series.words, finding.direction, finding.start, finding.end].join(" ").toLowerCase();
    series.findings.push(finding);
  }
}

function matching(items, wordsOf = (item) => item.words) {
  const wanted = search.value.toLowerCase().split(/\s+/);
  return items.filter((item) => wanted.every((word) => wordsOf(item).includes(word)));
}

function seriesName(series, origin) {
  return make("span", link(seriesAddress(series), series.name), " ", make("span.faint", series.metric, origin && `, ${origin}`));
}

function findingRow(finding, title) {
  return make(
    "div.row",
    title,
    make(`span.change.${finding.direction}`, `${finding.change} ${finding.direction}`),
    make("span.faint", finding.interval),
    make("span.faint", finding.levels),
  );
}

function eventCard({ event, findings }) {
  const issue = event.issue && link(perfgate.site && `${perfgate.site}/issues/${event.issue}`, `issue ${event.issue}`);
  return make(
    "article.card.event",
    make(
      "div.heading",
      make("h2", `${event.rank}. `, link(event.link, event.where[0].toUpperCase() + event.where.slice(1))),
      make("span.faint", event.day),
      event.label && make("span.tag", event.label),
      issue || null,
      make("span.faint.score", `event ${event.id}, score ${event.score.toFixed(2)}`),
    ),
    event.subject && make("p", event.subject),
    event.note && make("p.faint", event.note),
    paged(findings, (finding) => findingRow(finding, seriesName(perfgate.series[finding.series], finding.origin)), 4),
  );
}

function eventsView() {
  const found = perfgate.events
    .map((event) => ({ event, findings: matching(event.findings) }))
    .filter(({ findings }) => findings.length);
  const how = perfgate.rankedBy === "model" ? "the trained model" : "size and clarity";
  const lead = found.length ? `${count(found.length, "event")}, ranked by ${how}.` : search.value ? "No event matches." : "No lasting change was found.";
  const series = search.value && matching(perfgate.series).length;
  return [
    make("p.faint", lead, " ", series ? link("#series", `See the ${series.toLocaleString("en")} matching series.`) : null),
    paged(found, eventCard, 20, "div"),
    ...perfgate.warnings.map((warning) => make("p.faint", warning)),
  ];
}

function seriesRow(series) {
  const [top] = series.findings;
  const status = series.failing
    ? make("span.regressed", "last run failed")
    : make(`span.${top?.direction ?? "faint"}`, top ? count(series.findings.length, "change") : "no change");
  return make("div.row.series", seriesName(series), sparkline(series.spark), make("span", series.last), status);
}

function listView() {
  const rank = (series) => series.findings[0]?.event.rank ?? Number.MAX_SAFE_INTEGER;
  const found = matching(perfgate.series).sort((first, second) => rank(first) - rank(second));
  if (!found.length) return [make("p.faint", "No series matches.")];
  const lead = `${found.length.toLocaleString("en")} series, those with changes first.`;
  return [make("p.faint", lead), make("div.card", paged(found, seriesRow, 50))];
}

function pointRow(series, points, index) {
  const [value, low, high] = ["value", "low", "high"].map((column) => points[column][index]);
  const range = value === null ? "" : `${quantity(low, series.unit)} to ${quantity(high, series.unit)}`;
  return make(
    "div.row.point",
    make("span", points.commit[index] ? commitLink(points.commit[index]) : `point ${index}`, " ", make("span.faint", points.origins[points.origin[index]])),
    make("span.faint", day(points.time[index])),
    value === null ? make("span.regressed", points.failures[index]) : make("span", quantity(value, series.unit)),
    make("span.faint", range),
  );
}

const section = (title, ...children) => make("section.card", make("h2", title), ...children);

function seriesView(name, metric) {
  const number = perfgate.series.findIndex((each) => each.name === name && each.metric === metric);
  const series = perfgate.series[number];
  if (!series) return [make("p", "There is no such series. ", link("#series", "See them all."))];
  const others = perfgate.series.filter((each) => each.name === name && each !== series);
  const [chart, picked, rest] = [make("div.chart"), make("div.picked"), make("div")];
  const direction = `${series.higherIsBetter ? "higher" : "lower"} is better`;
  whenLoaded(chart, [load(series.file), loadPlotly()], () => {
    const points = perfgate.points[number];
    const pick = (index) => picked.replaceChildren(pointRow(series, points, index));
    const band = points.paired
      ? "Where perfgate measured in pairs, a value is a level times a ratio, and the band is its interval."
      : "The band holds the middle half of a point's samples, or else of its level's points.";
    chart.after(make("p.faint", `${band} Lines mark changes, and dotted ones breaks. Choose a point for its commit.`));
    const changeRow = (finding) =>
      findingRow(finding, make("span", finding.end ? rangeLink(finding.start, finding.end) : `point ${finding.index}`, " ", make("span.faint", day(points.time[finding.index])), " ", finding.event.label && make("span.tag", finding.event.label)));
    const breakRow = ([index, reason]) => make("p", commitLink(points.commit[index]), ` ${day(points.time[index])}: ${reason}`);
    const newestFirst = series.findings.toSorted((first, second) => second.index - first.index);
    if (newestFirst.length) rest.append(section("Changes", paged(newestFirst, changeRow, 20)));
    if (points.breaks.length) rest.append(section("Breaks", paged(points.breaks, breakRow, 10)));
    rest.append(section("Points", paged([...points.value.keys()].reverse(), (index) => pointRow(series, points, index), 10)));
    return drawSeries(chart, series, points, pick);
  });
  const heading = make(
    "div.heading",
    make("h2", name),
    make("span.faint", [metric, direction, count(series.count, "point")].filter(Boolean).join(", ")),
    others.map((each) => link(seriesAddress(each), each.metric)),
  );
  return [make("section.card", heading, chart, picked), rest];
}

async function whenLoaded(chart, files, draw) {
  try {
    await Promise.all(files);
    if (chart.isConnected) await draw();
  } catch (error) {
    chart.replaceWith(make("p.regressed", error.message));
  }
}

function selectorView() {
  const record = perfgate.selector;
  if (!record.runs && !record.full_runs) return [make("p.faint", "No run of the gate is recorded here.")];
  const tile = (figure, title, detail) => make("div.card", make("strong", figure), title, make("p.faint", detail));
  const due = record.skipped + record.measured;
  const audit = record.audited ? `of ${count(record.audited, "skip")} that full runs checked` : "No full run has checked a skip yet.";
  const chart = make("div.chart.low");
  if (record.runs) whenLoaded(chart, [loadPlotly()], () => drawRuns(chart, record.by_run.slice(-200)));
  const misses = matching(record.misses, (miss) => miss.join(" ").toLowerCase()).reverse();
  const built = record.accumulated.flatMap((group) => group.benchmarks.map((name) => ({ name, ...group })));
  const builtRow = ({ name, since, commits, indicators }) =>
    make(
      "div.row",
      make("span", name),
      make("span", commits === null ? "" : count(commits, "commit")),
      make("span.faint", "since ", commitLink(since)),
      make("span.faint", Object.entries(indicators).map(([key, value]) => `${key} ${+value.toPrecision(3)}`).join(", ") || "no indicator moved"),
    );
  const waiting = matching(built, (each) => each.name.toLowerCase()).sort((first, second) => second.commits - first.commits);
  return [
    make(
      "div.tiles",
      tile(percent(record.skipped, due), "skipped", `${record.skipped.toLocaleString("en")} of ${count(due, "benchmark")}, in ${count(record.runs, "run")}`),
      tile(record.audited ? String(record.misses.length) : "–", "missed", audit),
      tile(duration(record.estimated_seconds_saved), "saved, by estimate", `Those runs took ${duration(record.seconds)}.`),
      tile(built.length.toLocaleString("en"), "waiting", "with change built up since they were measured"),
    ),
    record.runs && section("The latest runs", chart),
    misses.length && section("Missed", paged(misses, ([commit, name]) => make("p", name, ", found at ", commitLink(commit)), 10)),
    waiting.length && section("Accumulated change", paged(waiting, builtRow, 20)),
  ].filter(Boolean);
}

function route() {
  try {
    return location.hash.slice(1).split("/").map(decodeURIComponent);
  } catch {
    return [];
  }
}

function show() {
  const [page, name, metric = ""] = route();
  const tab = ["series", "selector"].includes(page) ? page : "events";
  for (const each of document.querySelectorAll("nav a")) each.ariaCurrent = each.hash === `#${tab}` ? "page" : null;
  for (const chart of view.querySelectorAll(".js-plotly-plot")) Plotly.purge(chart);
  const views = { events: eventsView, selector: selectorView, series: name ? () => seriesView(name, metric) : listView };
  view.replaceChildren(...views[tab]());
}

function setTheme(theme) {
  try {
    if (theme) localStorage.setItem("perfgate-theme", theme);
    theme ??= localStorage.getItem("perfgate-theme");
  } catch {
    // Without storage the choice lasts for this visit.
  }
  if (theme) document.documentElement.dataset.theme = theme;
  show();
}

const darkSystem = matchMedia("(prefers-color-scheme: dark)");
document.getElementById("theme").addEventListener("click", () => {
  const present = document.documentElement.dataset.theme ?? (darkSystem.matches ? "dark" : "light");
  setTheme(present === "dark" ? "light" : "dark");
});
darkSystem.addEventListener("change", show);
search.addEventListener("input", () => (route()[1] ? (location.hash = "series") : show()));
addEventListener("hashchange", () => {
  show();
  scrollTo(0, 0);
});
document.title = document.getElementById("title").textContent = `${perfgate.title || "Performance"} ${perfgate.title ? "performance" : "history"}`;
document.getElementById("footer").textContent = `Built by perfgate on ${day(perfgate.built)}.`;
setTheme();
