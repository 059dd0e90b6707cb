// Takes dropped files and folders, lets the person say what each is, then uploads and links them.

import { post, view } from "./api.js";
import { check, count, fill, h, problem } from "./dom.js";
import { meter, run } from "./jobs.js";

const ROLES = { data: "Data", codebook: "Codebook", report: "XML report", none: "Leave out" };

export function uploader(done) {
  const staged = new Map(); // by path
  const [list, progress] = [h("div"), h("div")];
  const byFolder = h("input", { type: "checkbox", onchange: () => (nameSources(), draw()) });
  const guarded = (work) => work.catch((error) => fill(progress, problem(error)));
  const hasSource = (entry) => ["data", "report"].includes(entry.role);

  async function stage(found) {
    const guesses = await view("files", {}, found.map(({ path }) => path));
    found.forEach((each, place) => staged.set(each.path, { ...each, ...guesses[place], folder: each.path.split("/").at(-2) }));
    // As in `plait link`: the files of one folder are sources, and several folders are a source each.
    const folders = new Set([...staged.values()].filter(hasSource).map((entry) => entry.folder));
    byFolder.checked = folders.size > 1;
    nameSources();
    draw();
  }

  function nameSources() {
    for (const entry of staged.values()) {
      const loose = entry.path.split("/").length === 2 && [...staged.keys()].some((path) => path.startsWith(`${entry.folder}/`) && path.split("/").length > 2);
      if (!entry.named) entry.source = (byFolder.checked && !loose && entry.folder) || entry.table;
    }
  }

  function draw() {
    const row = (entry) => {
      const source = h("input", { value: entry.source, hidden: !hasSource(entry), "aria-label": `Source of ${entry.path}` });
      source.oninput = () => Object.assign(entry, { source: source.value.trim(), named: true });
      const role = h("select", { value: entry.role, "aria-label": `Role of ${entry.path}` }, Object.entries(ROLES).map(([value, label]) => h("option", { value }, label)));
      role.onchange = () => (source.hidden = !hasSource(Object.assign(entry, { role: role.value })));
      return h("tr", h("td", h("code", entry.path)), h("td", role), h("td", source));
    };
    const entries = [...staged.values()].sort((a, b) => a.path.localeCompare(b.path));
    const go = h("button.primary", { onclick: () => guarded(link(entries.filter((entry) => entry.role !== "none"))) }, "Link these files");
    fill(progress);
    fill(list, entries.length > 0 && [
      h("p.quiet", `${count(entries.length, "file")}. Files with the same source are joined as its tables.`),
      entries.some((entry) => entry.folder) && check("Each folder is one source", byFolder),
      h(".scroll", h("table", h("thead", h("tr", h("th", "File"), h("th", "Role"), h("th", "Source"))), h("tbody", entries.map(row)))),
      h(".actions.end", h("button", { onclick: () => (staged.clear(), draw()) }, "Clear"), go),
    ]);
  }

  async function link(entries) {
    if (!entries.length) throw new Error("Every file is left out. Give at least one a role.");
    const inputs = [];
    const show = meter(progress);
    list.hidden = zone.hidden = true;
    try {
      for (const entry of entries) {
        show(`Uploading ${entry.file.name}`, inputs.length, entries.length);
        const upload = (await post("uploads", entry.file)).id;
        const input = { role: entry.role, file: entry.file.name, upload, folder: entry.folder ?? "" };
        const twin = entries.some((other) => other !== entry && other.file.name === entry.file.name);
        inputs.push({ ...input, ...(hasSource(entry) ? { name: entry.source, table: entry.table } : { name: twin ? entry.path : "" }) });
      }
      await run({ kind: "link", inputs }, progress);
    } finally {
      list.hidden = zone.hidden = false;
    }
    done();
  }

  function picker(label, options) {
    const input = h("input", { type: "file", multiple: true, hidden: true, ...options });
    input.onchange = () => {
      guarded(stage([...input.files].map((file) => ({ file, path: file.webkitRelativePath || file.name }))));
      input.value = "";
    };
    return [h("button", { onclick: () => input.click() }, label), input];
  }

  const zone = h(
    ".drop",
    {
      ondragover: (event) => (event.preventDefault(), zone.classList.add("over")),
      ondragleave: () => zone.classList.remove("over"),
      ondrop(event) {
        event.preventDefault();
        zone.classList.remove("over");
        const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
        guarded(Promise.all(items.map(dropped)).then((found) => stage(found.flat())));
      },
    },
    h("strong", "Drop data files, codebooks or folders here"),
    h("span.quiet", "CSV, Excel, Parquet, SAS, Stata, SPSS, REDCap, DDI"),
    h(".actions", picker("Choose files"), picker("Choose a folder", { webkitdirectory: true })),
  );
  return h(".uploader", zone, list, progress);
}

function dropped(item) {
  const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
  return entry?.isDirectory ? within(entry) : [{ file, path: file.name }];
}

async function within(entry) {
  if (entry.isFile) return [{ file: await new Promise((...ends) => entry.file(...ends)), path: entry.fullPath.slice(1) }];
  const [reader, found] = [entry.createReader(), []];
  for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const each of batch) if (!each.name.startsWith(".")) found.push(...(await within(each)));
  }
  return found;
}
