// The view of the selector's record: what it skipped, and what that missed.
"use strict";

// A list that the search narrows says so, in place of going away.
function searched(title, items, wordsOf, draw, first) {
  const found = matching(items, (item) => wordsOf(item).toLowerCase());
  const hidden = items.length - found.length;
  const note = hidden > 0 && make("p.faint", `The search hides ${hidden.toLocaleString("en")} of these. `, link("#selector", "Clear it."));
  return items.length && section(title, note, paged(title, found, draw, first));
}

function missRow({ benchmark, metric, change, since, commit }) {
  const series = perfgate.series.find((each) => each.name === benchmark && each.metric === metric);
  const size = change === null ? "" : `${change > 0 ? "+" : ""}${(100 * change).toFixed(1)}%`;
  return make(
    "div.row.miss",
    make("span", link(series && seriesAddress(series, { point: short(commit) }), benchmark), " ", make("span.faint", metric)),
    make("span.change.regressed", size),
    make("span.faint", "found at ", commitLink(commit)),
    make("span.faint", since && rangeLink(since, commit)),
  );
}

function skipsRow({ commit, when, reasons, benchmarks }) {
  const why = reasons.join("; ") || "the record of this run holds no reason";
  return make(
    "div.skips",
    make("p", commitLink(commit), " ", make("span.faint", day(when)), ` ${count(benchmarks.length, "benchmark")}: ${why}.`),
    paged(`skipped ${commit} ${why}`, benchmarks, (name) => make("p.faint", name), 5, "div.names"),
  );
}

function waitingRow({ name, since, commits, indicators }) {
  const { flux = 0, touched = 0 } = indicators;
  const changed = `${count(Math.round(flux), "line")} changed${touched ? ", some in its code" : ""}`;
  const row = make(
    "div.row",
    make("span", name),
    make("span", commits === null ? "" : count(commits, "commit")),
    make("span.faint", "since ", commitLink(since)),
    make("span.faint", changed),
  );
  row.title = Object.entries(indicators).map(([key, value]) => `${key} ${+value.toPrecision(3)}`).join(", ");
  return row;
}

function selectorView() {
  const record = perfgate.selector;
  if (!record.runs && !record.full_runs) return [make("p.faint", "No run of the gate is recorded here.")];
  const tile = (figure, title, detail) => make("div.card", make("strong", figure), title, make("p.faint", detail));
  const due = record.skipped + record.measured;
  const audit = record.audited ? `of ${count(record.audited, "skip")} that full runs checked` : "No full run has checked a skip yet.";
  const chart = make("div.chart.low");
  if (record.runs) whenLoaded(chart, [loadPlotly()], () => drawRuns(chart, record.by_run.slice(-200)));
  const waiting = record.accumulated.flatMap((group) => group.benchmarks.map((name) => ({ name, ...group })));
  waiting.sort((first, second) => second.commits - first.commits);
  return [
    make(
      "div.tiles",
      tile(percent(record.skipped, due), "skipped", `${record.skipped.toLocaleString("en")} of ${count(due, "benchmark")}, in ${count(record.runs, "run")}`),
      tile(record.audited ? String(record.miss_details.length) : "–", "missed", audit),
      tile(duration(record.estimated_seconds_saved), "saved, by estimate", `Those runs took ${duration(record.seconds)}.`),
      tile(waiting.length.toLocaleString("en"), "waiting", "with change built up since they were measured"),
    ),
    record.runs && section("The latest runs", chart),
    searched("Missed", record.miss_details.toReversed(), (miss) => `${miss.benchmark} ${miss.commit} ${miss.since}`, missRow, 10),
    searched("Skipped in the latest runs", record.skips.toReversed(), (each) => [each.commit, ...each.reasons, ...each.benchmarks].join(" "), skipsRow, 10),
    searched("Accumulated change", waiting, (each) => each.name, waitingRow, 20),
  ].filter(Boolean);
}
