// One concept: its names and codings over time, the ways to regroup it, and its rules.

import { may, view } from "./api.js";
import { chip, strip } from "./charts.js";
import { count, h, keyed, toast } from "./dom.js";
import { regrouping } from "./regroup.js";
import { ruleEditor } from "./rules.js";

export async function concept({ query, signal, reload }) {
  const [found, rules] = await Promise.all([view("concept", query), view("rules", query, [])]);
  if (!found) return null;
  const change = regrouping(found, reload);
  const places = new Set(found.timeline.flatMap((run) => run.places));
  const size = found.timeline.reduce((sum, run) => sum + run.keys.length, 0);
  const open = found.timeline.some((run) => run.status === "proposed");
  const editor = ruleEditor(rules, query, signal, reload);
  // Regrouping shows the screen afresh, which would drop edits.
  const action = (key, label, act, spec) => keyed(key, label, () => (editor.querySelector(".edited") ? toast("Save or discard your rule edits first.") : act()), spec);
  const actions = [
    size > 1 && action("a", "Approve all", change.approve, open ? "button.primary" : "button"),
    action("r", "Rename", change.rename),
    size > 1 && action("x", "Split", change.split),
    action("m", "Merge", change.merge),
    action("v", "Add a variable", change.add),
  ];
  return h(
    ".page",
    h("a.back", { href: "#/concepts" }, "← Concepts"),
    h(
      ".spread",
      h("div", h("h1", h("code", found.name), " ", found.label), h("p.lead", `${count(size, "variable")} in ${places.size} of ${count(found.sources.length, "source")}`)),
      may("review") && h(".actions", actions),
    ),
    h("section.card", h("h2", "Names and codings over time"), timeline(found)),
    editor,
  );
}

function timeline({ timeline: runs, sources }) {
  const coding = (run) => [run.levels.map(([code, label]) => `${code} ${label}`).join(" · "), run.more_levels > 0 && ` · ${run.more_levels} more`, run.unit].filter(Boolean).join(" ");
  const row = (run, place) => {
    const changed = (text) => (place && text(run) && text(run) !== text(runs[place - 1]) ? h("mark", text(run)) : text(run));
    return h(
      "tr",
      h("td.when", strip(sources, run.places, run.span), h("span.quiet", run.span)),
      h("td", h("code", changed((each) => each.name))),
      h("td", changed((each) => each.label)),
      h("td.fine", changed(coding)),
      h("td", chip(run.status)),
    );
  };
  const head = h("tr", ["Sources", "Name", "Label", "Coding or unit", "State"].map((title) => h("th", title)));
  return h("table.timeline", h("thead", head), h("tbody", runs.map(row)));
}
