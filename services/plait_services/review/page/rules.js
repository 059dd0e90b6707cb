// The rule editor. One table for each distinct coding; the server previews every edit before it is saved.

import { may, view } from "./api.js";
import { count, empty, field, fill, h, problem, settled } from "./dom.js";
import { preview } from "./preview.js";
import { commit } from "./regroup.js";

const REASONS = ["refused", "unknown", "not stated", "not applicable", "not asked"];
const CELLS = { harmonized_code: "Becomes", harmonized_label: "Its label or unit", missing_reason: "Or is missing, as" };
const SCALING = { factor: "Times", offset: "Plus", unit: "Unit" };
const STATES = { open: ["unruled", "Needs a rule"], proposed: ["proposed", "Proposed"], reviewed: ["approved", "Reviewed"], sure: ["accepted", "Sure"] };
const FIRST_ROWS = 60;

export function ruleEditor(saved, query, signal, reload) {
  if (saved.identifier) return h("section.card", empty("An identifier", "Its values are not shown here, and exports leave it out."));
  const lines = []; // a coding's rule for one code: its inputs, and the cells that the person has changed
  const [plot, fault, tally] = [h("div", preview(saved)), h("div"), h("span.quiet", { role: "status" })];
  const comment = h("input", { placeholder: "Comment", "aria-label": "Comment on the rules" });
  const save = h("button.primary", { onclick: record }, "Save rules");
  const discard = h("button", { onclick: reload }, "Discard");
  const edited = () => lines.filter((line) => line.edits);

  const sheet = () =>
    edited().flatMap(({ coding, rule, edits }) => {
      const cells = Object.fromEntries(Object.keys({ ...CELLS, ...SCALING }).map((name) => [name, edits[name] ?? rule[name] ?? ""]));
      return coding.keys.map(([source, variable]) => ({ source, variable, code: rule.code, ...cells, status: edits.status ?? "reviewed", comment: comment.value }));
    });

  const refresh = settled(120, async (isStale) => {
    try {
      const found = await view("rules", query, sheet());
      if (isStale()) return;
      fill(fault);
      fill(plot, preview(found));
      // An edit can change how the other codes are drafted.
      for (const line of lines) line.show(found.codings[saved.codings.indexOf(line.coding)]?.rules.find((rule) => rule.code === line.rule.code));
    } catch (error) {
      if (isStale()) return;
      fill(fault, problem(error));
    }
    plot.ariaBusy = false;
  });

  function changed() {
    save.disabled = discard.disabled = !edited().length;
    fill(tally, edited().length ? `${count(edited().length, "rule")} changed, not yet saved` : "");
  }

  async function record() {
    save.disabled = true;
    await commit(sheet(), saved.revision, "Rules saved.", reload).catch((error) => fill(fault, problem(error)));
    changed();
  }

  function ruleRow(coding, rule) {
    const [state, inputs] = [h("td.state"), {}];
    const line = { coding, rule, edits: null };
    const typed = () => Object.fromEntries(Object.entries(inputs).map(([name, input]) => [name, input.value.trim()]));
    // A value that is kept has a factor and a unit where a level has a label.
    const layOut = () => row.classList.toggle("kept", isStretch && ["*", ""].includes(line.target()));
    line.edit = (cells = {}) => {
      for (const [name, value] of Object.entries(cells)) if (inputs[name]) inputs[name].value = value;
      line.edits = { ...typed(), ...cells };
      row.classList.add("edited");
      layOut();
      plot.ariaBusy = true;
      changed();
      refresh();
    };
    line.show = (now) => {
      row.classList.toggle("superseded", !now);
      if (!now) return;
      for (const [name, input] of Object.entries(inputs)) if (input !== document.activeElement) input.value = now[name] ?? "";
      layOut();
      const [style, label] = STATES[now.status];
      const action = (text, cells) => may("review") && h("button.quiet.small", { onclick: () => line.edit(cells) }, text);
      const offer = line.edits ? null : now.status === "proposed" ? action("Confirm") : now.status === "reviewed" && action("Reset", { status: "undo" });
      fill(state, h(`span.chip.${style}`, label), offer, now.note && h("p.fine.quiet", { title: now.note }, now.note));
    };
    const isStretch = /^[*[(]/.test(rule.code);
    for (const [name, title] of Object.entries(isStretch ? { ...CELLS, ...SCALING } : CELLS)) {
      // A code has one outcome, and a new target takes the label that it has elsewhere.
      const cleared = { harmonized_code: { missing_reason: "", harmonized_label: "" }, missing_reason: { harmonized_code: "", harmonized_label: "" } }[name];
      const options = { "aria-label": `${title}: ${rule.code} in ${coding.span}`, name, readOnly: !may("review"), autocomplete: "off", spellcheck: false };
      inputs[name] = h("input", { ...options, list: name === "missing_reason" ? "reasons" : null, oninput: () => line.edit(cleared) });
    }
    // A level has one label, in every coding.
    line.target = () => inputs.harmonized_code.value.trim();
    inputs.harmonized_label.oninput = ({ target: { value } }) => {
      for (const other of lines) if (other !== line && line.target() && other.target() === line.target()) other.edit({ harmonized_label: value.trim() });
      line.edit();
    };
    const label = rule.label || (rule.code === "*" ? "any other value" : "");
    const scaling = isStretch && h(".scaling", "×", inputs.factor, "+", inputs.offset, "in", inputs.unit);
    const cell = (name) => h(`td.${name}`, inputs[name], name === "harmonized_label" && scaling);
    const row = h("tr", h("th", { scope: "row" }, h("code", rule.code), " ", label), Object.keys(CELLS).map(cell), state);
    line.show(rule);
    lines.push(line);
    return row;
  }

  function table(coding) {
    const isAmount = coding.rules.some((rule) => rule.code === "*");
    const body = h("tbody");
    const append = (rules) => body.append(...rules.map((rule) => ruleRow(coding, rule)));
    const rest = coding.rules.length - FIRST_ROWS;
    const more = rest > 0 && h("button.small", { onclick: () => (append(coding.rules.slice(FIRST_ROWS)), more.remove()) }, `Show ${rest} more`);
    const code = h("input", { required: true, placeholder: isAmount ? "999 or [30,40)" : "Another code", "aria-label": `New code in ${coding.span}` });
    const onsubmit = (event) => {
      event.preventDefault();
      if (lines.some((line) => line.coding === coding && line.rule.code === code.value.trim())) return;
      append([{ code: code.value.trim(), status: "open" }]);
      code.value = "";
      body.lastChild.querySelector("input").focus();
    };
    const keepOpen = () => {
      if (more && more.isConnected) more.click();
      for (const line of lines) if (line.coding === coding && line.rule.status === "open" && !line.edits) line.edit({ harmonized_code: line.rule.code });
    };
    const keep = coding.rules.some((rule) => rule.status === "open") && h("button.small", { onclick: keepOpen }, "Keep the open codes as they are");
    append(coding.rules.slice(0, FIRST_ROWS));
    return h(
      "section.coding",
      h("h3", h("code", [...new Set(coding.keys.map((key) => key[1]))].join(", ")), " ", h("span.quiet", coding.span), coding.unit && h("span.chip", coding.unit)),
      h("table.rules", h("thead", h("tr", h("th", "Code"), Object.values(CELLS).map((title) => h("th", title)), h("td"))), body),
      h(".actions", more, may("review") && [h("form.actions", { onsubmit }, code, h("button.small", "Add a rule")), keep]),
    );
  }

  function converter() {
    const unit = h("input", { value: saved.unit, required: true, size: 8 });
    const onsubmit = async (event) => {
      event.preventDefault();
      const found = await view("conversions", { ...query, unit: unit.value.trim() }).catch(() => []);
      const amounts = lines.filter((line) => line.rule.code === "*");
      const known = amounts.map(({ coding }) => found.find(({ key }) => key.join() === coding.keys[0].join()));
      const lacking = amounts[known.indexOf(undefined)]?.coding;
      if (lacking) return fill(fault, problem({ message: `No known conversion from ${lacking.unit || "an unstated unit"} to ${unit.value} for ${lacking.span}. Type its factor and unit in the table.` }));
      amounts.forEach((line, at) => line.edit({ harmonized_code: "*", missing_reason: "", factor: known[at].factor, offset: known[at].offset, unit: unit.value.trim() }));
    };
    return h("form.actions", { onsubmit }, field("Common unit", unit), h("button.small", "Convert"));
  }

  const tables = saved.codings.map(table);
  addEventListener("beforeunload", (event) => edited().length && event.preventDefault(), { signal });
  const mayLeave = (event) => event.target.closest("a[href^='#/']") && edited().length && !confirm("Leave without saving the rules?") && event.preventDefault();
  addEventListener("click", mayLeave, { signal });
  changed();
  return h(
    ".columns.editor",
    h(
      "section.card",
      h(".spread", h("h2", "Rules"), saved.unit && may("review") && converter()),
      h("p.quiet.fine", "An edit applies to every source with that coding. As a target, * keeps the value."),
      tables,
      h("datalist", { id: "reasons" }, REASONS.map((value) => h("option", { value }))),
      may("review") && h(".savebar", fault, h(".actions.end", tally, comment, discard, save)),
    ),
    h("section.card.preview", h("h2", "Harmonized values by source"), plot),
  );
}
