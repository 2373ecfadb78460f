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
  const commits = wanted.map(positionsOfCommit);
  const isInRange = (item, positions) => item.range && positions.some((at) => at > item.range[0] && at <= item.range[1]);
  return items.filter((item) => wanted.every((word, n) => wordsOf(item).includes(word) || isInRange(item, commits[n])));
}

// Of the commits in the ranges of findings, those that a word names, by a part of their ids or by the whole.
function positionsOfCommit(word) {
  if (word.length < 4) return [];
  const named = perfgate.commits.filter(([id]) => id.startsWith(word) || (isHash(word) && word.startsWith(id)));
  return named.map(([, position]) => position);
}

const eventLink = (event) => link(address(["events", event.id]), `event ${event.id}`);

// A finding's link opens the chart around it.
function seriesName(series, finding) {
  const origin = finding?.origin && `, ${finding.origin}`;
  return make("span", link(seriesAddress(series, finding?.view), series.name), " ", make("span.faint", series.metric, origin));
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

function eventCard({ event, findings, first = 4 }) {
  const issue = event.issue && link(perfgate.site && `${perfgate.site}/issues/${event.issue}`, `issue ${event.issue}`);
  return make(
    "article.card.event",
    make(
      "div.heading",
      make("h2", `${event.rank}. `, link(event.link, event.where[0].toUpperCase() + event.where.slice(1))),
      make("span.faint", event.day),
      event.label && make("span.tag", event.label),
      issue || null,
      make("span.faint.score", eventLink(event), `, score ${event.score.toFixed(2)}`),
    ),
    event.subject && make("p", event.subject),
    event.note && make("p.faint", event.note),
    paged(event.id, findings, (finding) => findingRow(finding, seriesName(perfgate.series[finding.series], finding)), first),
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
    make("p.faint", lead, " ", series ? link(address(["series"], { q: search.value }), `See the ${series.toLocaleString("en")} matching series.`) : null),
    paged("events", found, eventCard, 20, "div"),
    ...perfgate.warnings.map((warning) => make("p.faint", warning)),
  ];
}

function eventView(id) {
  const event = perfgate.events.find((each) => each.id === id);
  const all = link("#events", "See all events.");
  if (!event) return [make("p", "There is no such event. Later measurements may have moved it or explained it away. ", all)];
  return [eventCard({ event, findings: event.findings, first: 50 }), make("p", all)];
}

function seriesRow(series) {
  const [worse, better] = ["regressed", "improved"].map((way) => series.findings.filter((each) => each.direction === way).length);
  const changes = [worse && count(worse, "regression"), better && count(better, "improvement")].filter(Boolean);
  const status = series.failing
    ? make("span.regressed", "last run failed")
    : make(`span.${worse ? "regressed" : better ? "improved" : "faint"}`, changes.join(", ") || "no change");
  return make("div.row.series", seriesName(series), sparkline(series.spark), make("span", series.last), status);
}

function listView() {
  const rank = (series) => series.findings[0]?.event.rank ?? Number.MAX_SAFE_INTEGER;
  const found = matching(perfgate.series).sort((first, second) => rank(first) - rank(second));
  if (!found.length) return [make("p.faint", "No series matches.")];
  const lead = `${found.length.toLocaleString("en")} series, those with changes first.`;
  return [make("p.faint", lead), make("div.card", paged("series", found, seriesRow, 50))];
}

const section = (title, ...children) => make("section.card", make("h2", title), ...children);

async function whenLoaded(chart, files, draw) {
  try {
    await Promise.all(files);
    if (chart.isConnected) await draw();
  } catch (error) {
    // A series' file is named by its content, so it is gone if the site has been built again since this page loaded.
    if (error instanceof MissingFile && remembered("reloaded") !== perfgate.built) {
      remember("reloaded", perfgate.built);
      location.reload();
    } else {
      chart.replaceWith(make("p.regressed", error.message));
    }
  }
}

function show() {
  const { parts, choices } = route();
  const [page, name, metric = ""] = parts;
  const tab = ["series", "selector"].includes(page) ? page : "events";
  if (search.value !== (choices.get("q") ?? "")) search.value = choices.get("q") ?? "";
  for (const each of document.querySelectorAll("nav a")) each.ariaCurrent = each.hash === `#${tab}` ? "page" : null;
  for (const chart of view.querySelectorAll(".js-plotly-plot")) Plotly.purge(chart);
  const views = {
    events: name ? () => eventView(name) : eventsView,
    series: name ? () => seriesView(name, metric) : listView,
    selector: selectorView,
  };
  view.replaceChildren(...views[tab]());
  returnToPlace();
}

const returnToPlace = () => scrollTo(0, remembered("scrolled") ?? 0);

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
darkSystem.addEventListener("change", () => show());
search.addEventListener("input", () => {
  const [page, name] = route().parts;
  if (name) {
    location.hash = address([page], { q: search.value });
  } else {
    choose({ q: search.value });
    show();
  }
});
history.scrollRestoration = "manual";
// A click may be about to leave this view, so it cannot wait for the scrolling to end.
for (const event of ["scrollend", "click", "beforeunload"]) addEventListener(event, () => remember("scrolled", scrollY), true);
addEventListener("hashchange", show);
document.title = document.getElementById("title").textContent = `${perfgate.title || "Performance"} ${perfgate.title ? "performance" : "history"}`;
document.getElementById("footer").textContent = `Built by perfgate on ${day(perfgate.built)}.`;
setTheme();
