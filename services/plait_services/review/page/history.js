// Who decided what and when, with a way to take any of it back.

import { may, view } from "./api.js";
import { alertBar, empty, fill, h, number, problem } from "./dom.js";
import { numbered } from "./outbox.js";
import { commit } from "./regroup.js";
import { conceptLink } from "./search.js";

const STYLES = { same: "approved", rule: "accepted", name: "accepted", broader: "proposed", narrower: "proposed", different: "unruled" };
const JOINS = { same: "as", different: "from", broader: "than", narrower: "than", undo: "and" };
const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export async function history({ reload }) {
  const found = await view("history");
  if (!found) return null;
  if (!found.revision) return empty("No decisions yet", "Each decision will be listed here with its author.", h("a.button.primary", { href: "#/queue" }, "Review the queue"));
  const [body, more] = [h("tbody"), h(".actions")];

  function row({ first, last, made, reviewer, comment, stands, decisions }) {
    const undo = () => commit(numbered(first, last), undefined, "Taken back.", reload).catch((error) => alertBar("Not taken back.", error.message));
    const unlisted = last - first + 1 - decisions.length;
    return h(
      stands ? "tr" : "tr.replaced",
      h("td.quiet", first === last ? first : `${first}–${last}`),
      h("td.wide", decisions.map(sentence), unlisted > 0 && h("p.quiet", `and ${number(unlisted)} more`), comment && h("p.comment", comment)),
      h("td", reviewer),
      h("td.quiet", h("time", { dateTime: made }, WHEN.format(new Date(made)))),
      h("td", stands ? may("review") && h("button.small", { onclick: undo, "aria-label": `Undo decision ${first}` }, "Undo") : h("span.quiet", "Replaced")),
    );
  }

  function append({ batches, more: isCut }) {
    body.append(...batches.map(row));
    const onclick = () => view("history", { before: batches.at(-1).first }).then(append, (error) => more.append(problem(error)));
    fill(more, isCut && h("button", { onclick }, "Show older"));
  }

  append(found);
  const head = h("tr", ["No.", "Decision", "Who", "When"].map((title) => h("th", title)), h("td"));
  return h(".page", h("h1", "History"), h("p.lead", "Nothing is ever erased: an undo is one more decision."), h("section.card", h("table.history", h("thead", head), body), more));
}

function sentence(each) {
  const variable = (source, name) => [h("a", { href: conceptLink([source, name]) }, h("code", name)), " ", h("span.quiet", source)];
  const [a, verdict] = [variable(each.source_a, each.variable_a), h(`span.chip.${STYLES[each.verdict] ?? "single"}`, each.verdict)];
  if (each.variable_b) return h("p", a, " ", verdict, ` ${JOINS[each.verdict]} `, variable(each.source_b, each.variable_b));
  return h("p", a, " ", verdict, " ", each.code && h("code", each.code), each.verdict !== "undo" && [" → ", h("code", each.becomes)]);
}
