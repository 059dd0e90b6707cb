// Finish: the table, the report and the crosswalk, and what to look at before trusting them.

import { download, may, view } from "./api.js";
import { check, count, field, fill, h, number, problem } from "./dom.js";
import { run } from "./jobs.js";
import { conceptLink } from "./search.js";

const FORMATS = { parquet: "Parquet", csv: "CSV", dta: "Stata", sav: "SPSS" };
const CROSSWALKS = { sssom: "SSSOM", cchsflow: "cchsflow", rmonize: "Rmonize" };
const OPTIONS = {
  reviewed_only: "Stack only what a person approved",
  reasons: "Add a column that says why each cell is missing",
  long: "Give each visit its own rows",
  identifiers: "Keep identifiers in",
};

const select = (choices) => h("select", Object.entries(choices).map(([value, label]) => h("option", { value }, label)));
const size = (bytes) => (bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${number(Math.round(bytes / 1e5) / 10)} MB`);

export async function finish() {
  const found = await view("overview");
  if (!found) return null;
  const { queued, needing_rules: unruled, proposed_rules: proposed } = found.summary;
  const open = [queued && `${count(queued, "candidate")} not reviewed`, unruled && `${count(unruled, "variable")} without rules`].filter(Boolean);
  const kind = select(CROSSWALKS);
  const crosswalk = () => ({ kind: "crosswalk", file: `crosswalk.${kind.value}.${kind.value === "sssom" ? "tsv" : "csv"}`, options: { format: kind.value } });
  return h(
    ".page",
    h("h1", "Finish"),
    h("p.lead", open.length ? `Still open: ${open.join(" and ")}. You can export now: what is open stays in columns of its own.` : "Nothing is left open."),
    proposed > 0 && h("p.note", `${count(proposed, "rule")} that Plait only proposed came into force with your approvals. The dictionary's notes name them.`),
    h(
      ".columns.even",
      h(
        ".pile",
        h("section.card", h("h2", "The table"), table(found.sources.filter((source) => source.rows))),
        h("section.card", h("h2", "The report"), h("p.quiet", "One page with concepts, timelines, checks and a methods section. It holds no rows."), maker("Write the report", () => ({ kind: "report", file: "report.html" }))),
        h("section.card", h("h2", "The crosswalk"), h("p.quiet", "The links, for other tools."), maker("Write the crosswalk", crosswalk, field("Layout", kind))),
      ),
      h("section.card", h("h2", "Look at these before analysis"), checks()),
    ),
  );
}

function table(sources) {
  if (!sources.length) return h("p.quiet", "The project has codebooks but no data, so there is no table.");
  if (!may("export")) return h("p.quiet", "Your token lacks the role export.");
  const format = select(FORMATS);
  const flags = Object.keys(OPTIONS).map((name) => h("input", { type: "checkbox", name }));
  const chosen = sources.map(({ name }) => h("input", { type: "checkbox", checked: true, name }));
  const submission = () => {
    const options = Object.fromEntries(flags.map((flag) => [flag.name, flag.checked]));
    options.sources = chosen.filter((box) => box.checked).map((box) => box.name);
    if (!options.sources.length) throw new Error("Choose at least one source.");
    return { kind: "export", file: `table.${format.value}`, options };
  };
  return [
    h("p.quiet", "With its dictionary, its rules, and a recipe that rebuilds it."),
    flags.map((flag) => check(OPTIONS[flag.name], flag)),
    h("details", h("summary", "Choose sources"), h(".nested", chosen.map((box) => check(box.name, box)))),
    maker("Export the table", submission, field("Format", format), "button.primary"),
  ];
}

/** Runs a job that writes files, downloads the main one, and lists them all. */
function maker(label, submission, control, spec = "button") {
  const result = h("div");
  const failed = (error) => result.append(problem(error));
  const onclick = async () => {
    button.disabled = true;
    try {
      const wanted = submission();
      const job = await run(wanted, result);
      const file = ({ name, size: bytes }) => h("li", h("button.link", { onclick: () => download(job, name).catch(failed) }, name), h("span.quiet", size(bytes)));
      const shape = job.kind === "export" && h("p.note.good", `Wrote ${count(job.result.rows, "row")} and ${count(job.result.columns, "column")}.`);
      fill(result, shape, job.result.notes?.map((note) => h("p.note.fine", note)), h("ul.files", job.outputs.map(file)));
      await download(job, wanted.file);
    } catch (error) {
      fill(result, problem(error));
    }
    button.disabled = false;
  };
  const button = h(spec, { onclick }, label);
  return [h(".actions", control, button), result];
}

function checks() {
  const box = h("div", h("p.quiet", "Checking…"));
  const item = ({ name, key, checks: counts, detail }) =>
    h(
      "li",
      h(".actions", h("a", { href: conceptLink(key) }, h("code", name)), Object.entries(counts).map(([kind, times]) => h("span.chip", kind, times > 1 && ` ×${times}`))),
      h("p", h("span.quiet", `${key[0]}: `), detail),
    );
  view("warnings").then(
    (found) => fill(
      box,
      h("p.quiet", found.length ? `A check speaks of ${count(found.length, "stacked column")}.` : "No breaks, unseen codes or top codes were found."),
      h("ul.checks", found.map(item)),
    ),
    (error) => fill(box, problem(error)),
  );
  return box;
}
