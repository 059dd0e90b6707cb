// The concept-by-source grid. Only the rows in sight exist as elements.

import { view } from "./api.js";
import { STATUSES, statusLegend } from "./charts.js";
import { count, fill, h } from "./dom.js";
import { conceptLink, searching } from "./search.js";

const ROW_HEIGHT = 44;
const SPARE_ROWS = 6;
const NAMED_SOURCES = 9; // with more, a cell has no room for its variable's name

const has = (status) => (concept) => concept.cells.some((cell) => cell[1] === status);
const FILTERS = {
  all: ["All concepts", () => true],
  linked: ["In several sources", (concept) => concept.cells.length > 1],
  proposed: ["With proposed links", has("proposed")],
  unruled: ["Needing rules", has("unruled")],
  single: ["Standing alone", has("single")],
};

const kept = { words: "", show: "all", place: 0 }; // for coming back from a concept

export async function grid({ query, signal }) {
  const found = await view("concepts");
  if (!found) return null;
  if (Object.hasOwn(FILTERS, query.show)) Object.assign(kept, { words: "", show: query.show, place: 0 });
  const named = found.sources.length <= NAMED_SOURCES;
  const drawn = new Map(); // by place in `listed`
  let [matches, listed, note, place] = [[], [], "", 0];

  const input = h("input.search", { type: "search", value: kept.words, placeholder: "Search by name or meaning  (/)", "aria-label": "Search the concepts", "data-key": "/" });
  const filter = h("select", { value: kept.show, "aria-label": "Show", onchange: () => list() }, Object.entries(FILTERS).map(([value, [label]]) => h("option", { value }, label)));
  const tally = h("span.quiet", { role: "status" });
  const rows = h(".rows");
  const head = h(".row.head", { "aria-hidden": true }, h("span", "Concept"), found.sources.map((name) => h("span.source", { title: name }, name)));
  const style = { "--sources": found.sources.length, "--row": `${ROW_HEIGHT}px` };
  const scroller = h(`.card.flush.grid${named ? ".named" : ""}`, { style, onscroll: draw, tabIndex: 0, autofocus: true, role: "listbox", "aria-label": "Concepts" }, head, rows);

  function row(concept, at) {
    const cells = Map.groupBy(concept.cells, ([source]) => source);
    let before;
    const cell = (name, source) => {
      const own = cells.get(source);
      if (!own) return h("span.cell.none", { title: `${name}: no match` });
      const names = own.map((each) => each[2]).join(", ");
      const renamed = before && before !== names;
      before = names;
      const title = own.map(([, status, variable, label]) => `${name} ${variable}: ${found.labels[label]} (${STATUSES[status]})`).join("\n");
      const status = ["unruled", "proposed"].find((open) => own.some((each) => each[1] === open)) ?? own[0][1];
      return h(`span.cell.${status}${renamed ? ".renamed" : ""}`, { title }, named && names);
    };
    const options = { href: conceptLink(concept.key), id: `concept-${at}`, role: "option", tabIndex: -1, style: { top: `${at * ROW_HEIGHT}px` } };
    options.onclick = () => (kept.place = at);
    options["aria-label"] = `${concept.name}, ${concept.label}, in ${count(cells.size, "source")}`;
    return h("a.row", options, h("span.concept", h("code", concept.name), h("span", { title: concept.label }, concept.label)), found.sources.map(cell));
  }

  function draw() {
    const first = Math.max(Math.floor(scroller.scrollTop / ROW_HEIGHT) - SPARE_ROWS, 0);
    const end = Math.min(first + Math.ceil(innerHeight / ROW_HEIGHT) + 2 * SPARE_ROWS, listed.length);
    for (const [at, element] of drawn) if ((at < first || at >= end) && drawn.delete(at)) element.remove();
    for (let at = first; at < end; at++) {
      if (!drawn.has(at)) drawn.set(at, rows.appendChild(row(listed[at], at)));
      drawn.get(at).ariaSelected = at === place;
    }
    scroller.setAttribute("aria-activedescendant", `concept-${place}`);
  }

  function select(at) {
    place = Math.max(Math.min(at, listed.length - 1), 0);
    const [top, room] = [place * ROW_HEIGHT, scroller.clientHeight - head.offsetHeight - ROW_HEIGHT];
    scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, top - room), top);
    draw();
  }

  function list(at = 0) {
    Object.assign(kept, { words: input.value, show: filter.value });
    listed = matches.filter(FILTERS[filter.value][1]);
    drawn.clear();
    fill(rows, !listed.length && h("p.empty", note || "No concept fits. Try other words, or show all concepts."));
    rows.style.height = listed.length ? `${listed.length * ROW_HEIGHT}px` : "auto";
    fill(tally, count(listed.length, "concept"), note && ` · ${note}`);
    select(at);
  }

  input.onkeydown = scroller.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 12, PageUp: -12 }[event.key];
    if (step) select(place + step);
    else if (event.key === "Enter") drawn.get(place)?.click();
    else return;
    event.preventDefault();
  };
  searching(input, found, (concepts, said, keepPlace) => {
    [matches, note] = [concepts, said];
    list(keepPlace ? place : 0);
  });
  select(kept.place);
  requestAnimationFrame(() => select(place)); // it can scroll only once it is on the page
  addEventListener("resize", draw, { signal });
  return h(
    ".page.full",
    h(".spread", h(".actions", h("h1", "Concepts"), input, filter, tally), h(".actions", statusLegend(), !named && h("span.fine.quiet", "● new name"))),
    scroller,
  );
}
