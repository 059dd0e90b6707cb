// Start: what is settled, what is open, and the way to add files.

import { get, may, view } from "./api.js";
import { stack, STATUSES, statusLegend } from "./charts.js";
import { count, dialog, empty, fill, h, number, problem } from "./dom.js";
import { follow, isActive, run } from "./jobs.js";
import { uploader } from "./upload.js";

export async function start({ signal, reload }) {
  const [found, { jobs }] = await Promise.all([view("overview"), get("jobs", { page_size: 20 })]);
  const progress = h("div");
  const done = () => signal.aborted || reload();
  const linking = jobs.find((job) => job.kind === "link" && isActive(job));
  if (linking) follow(linking, progress).then(done, (error) => fill(progress, problem(error)));
  if (!found?.sources.length) {
    if (!may("admin")) return h(".page", progress, empty("No sources yet", "An admin of this project has to add its files."));
    return h(
      ".page.narrow",
      h("h1", "Bring your studies together"),
      h("p.lead", "Add two or more waves or cohorts. Plait links their variables, stacks what is certain, and asks you about the rest."),
      progress,
      uploader(done),
    );
  }
  return h(
    ".page",
    h("h1", "Where the project stands"),
    h("p.lead", [count(found.summary.sources, "source"), count(found.summary.rows, "row"), count(found.summary.variables, "variable")].join(" · ")),
    progress,
    tiles(found),
    notes(found.summary),
    h(
      ".columns",
      h("section.card", h(".spread", h("h2", "Sources"), statusLegend()), sources(found.sources, done)),
      may("admin") && h("section.card", h("h2", "Add or refresh sources"), uploader(done)),
    ),
  );
}

function tiles({ summary, links_left }) {
  const tile = (href, title, value, text, action, urgent) =>
    h(urgent ? "a.tile.urgent" : "a.tile", { href }, h("span.eyebrow", title), h("strong", number(value)), h("span.quiet", text), h("span.go", `${action} →`));
  return h(
    ".tiles",
    tile("#/concepts", "Settled", summary.stacked, `of ${count(summary.variables, "variable")} are stacked`, "See the concepts"),
    tile("#/queue", "Open", summary.queued, `candidates; about ${number(links_left)} true`, "Review the queue", summary.queued),
    tile("#/concepts?show=unruled", "Need rules", summary.needing_rules, "linked, but not yet stacked", "Write the rules", !summary.queued && summary.needing_rules),
    tile("#/finish", "Table", summary.columns, "columns, if exported now", "Export", !summary.queued && !summary.needing_rules),
  );
}

function notes(summary) {
  return [
    summary.sources === 1 && h("p.note", "Linking needs a second source."),
    summary.lapsed > 0 && h("p.note", `${count(summary.lapsed, "earlier decision")} lapsed, because a label, unit or coding changed.`),
  ];
}

function sources(listed, done) {
  const row = ({ name, rows, statuses }) => {
    const total = Object.values(statuses).reduce((sum, each) => sum + each, 0);
    const parts = Object.entries(STATUSES).map(([status, label]) => [status, statuses[status] / total, `${label}: ${statuses[status]}`]);
    return h(
      "tr",
      h("th", { scope: "row" }, name),
      h("td.number", rows ? number(rows) : h("span.quiet", "codebook")),
      h("td.number", number(total)),
      h("td.wide", stack(parts)),
      may("admin") && h("td", h("button.quiet.small", { onclick: () => remove(name, done), "aria-label": `Remove ${name}` }, "Remove")),
    );
  };
  const head = h("tr", h("th", "Source"), h("th.number", "Rows"), h("th.number", "Variables"), h("th", "Their state"), may("admin") && h("td"));
  return h("table", h("thead", head), h("tbody", listed.map(row)));
}

function remove(name, done) {
  const progress = h("div");
  const text = h("p", "The project's copy of its rows is deleted, and the rest is linked again. Decisions stay in the history.");
  dialog(`Remove ${name}?`, [text, progress], "Remove", () => run({ kind: "remove", options: { sources: [name] } }, progress).then(done));
}
