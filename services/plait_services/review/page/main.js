// Signs in, then shows the screen that the address names.

import { call, may, remember, session, signOut } from "./api.js";
import { concept } from "./concept.js";
import { dialog, empty, fill, h, keyed, loading } from "./dom.js";
import { finish } from "./finish.js";
import { grid } from "./grid.js";
import { history as decisions } from "./history.js";
import * as outbox from "./outbox.js";
import { queue } from "./queue.js";
import { chooseProject, signIn } from "./signin.js";
import { start } from "./start.js";

// A screen resolves to its element, or to null if it needs sources and there are none. `signal` aborts on leaving.
const SCREENS = { start, queue, concepts: grid, concept, finish, history: decisions };
const TABS = { start: "Start", queue: "Queue", concepts: "Concepts", finish: "Finish", history: "History" };
const KEYS = [
  ["1 to 5", "Go to a screen"],
  ["s, d", "Same, different"],
  ["b, n", "The left side is broader, narrower"],
  ["k, u", "Skip, undo"],
  ["c, a", "Comment, accept in bulk"],
  ["/", "Search the concepts; then arrows and Enter"],
  ["Escape", "Leave a text field or a dialog"],
];

const screen = document.getElementById("screen");
let leaving = new AbortController();

async function route() {
  const [wanted, query] = location.hash.slice(2).split("?");
  const name = Object.hasOwn(SCREENS, wanted) ? wanted : "start";
  const tab = name === "concept" ? "concepts" : name;
  for (const link of document.querySelectorAll("#tabs a")) link.ariaCurrent = link.hash === `#/${tab}` ? "page" : null;
  document.title = `${TABS[tab]} · ${session.title ?? session.project} · Plait`;
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  fill(screen, loading("Loading… A large project takes some seconds the first time."));
  let shown;
  try {
    await outbox.drained();
    shown = await SCREENS[name]({ query: Object.fromEntries(new URLSearchParams(query)), signal, reload: route });
    shown ??= empty("No sources yet", "Add data files or codebooks first.", h("a.button.primary", { href: "#/start" }, "Add files"));
  } catch (error) {
    if (error.status === 401) return signOut();
    shown = empty("This screen could not be loaded", error.message, h("button.primary", { onclick: route }, "Try again"));
  }
  if (signal.aborted) return;
  fill(screen, shown);
  scrollTo(0, 0);
  (shown.querySelector("[autofocus]") ?? screen).focus({ preventScroll: true });
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.target.matches("input:not([type=checkbox], [type=radio], [type=file]), textarea, select")) {
    if (event.key === "Escape") screen.focus({ preventScroll: true });
    return;
  }
  const target = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!target) return;
  event.preventDefault();
  if (target.matches("input")) {
    target.focus();
    target.select();
  } else if (!event.repeat) {
    target.click(); // a key held down must not decide a run of unseen candidates
  }
}

function help() {
  dialog("Keys", h("table.plain", KEYS.map(([keys, what]) => h("tr", h("th", h("code", keys)), h("td", what)))));
}

async function enter() {
  if (location.hash.startsWith("#token=")) {
    remember(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
    history.replaceState(null, "", "#/start");
  }
  let refusal;
  for (;;) {
    if (!session.token || refusal) remember({ token: await signIn(screen, refusal) });
    try {
      remember(await call("GET", "review/api/caller"));
      if (!session.project) remember({ project: await chooseProject(screen) });
      break;
    } catch (error) {
      refusal = error;
    }
  }
  const tabs = Object.entries(TABS).map(([name, label], place) =>
    h("a", { href: `#/${name}`, "data-key": place + 1, "aria-keyshortcuts": place + 1 }, label));
  fill(document.getElementById("tabs"), tabs);
  fill(document.getElementById("project"), session.title ?? session.project);
  fill(
    document.getElementById("who"),
    h("span", session.reviewer || session.name, !may("review") && " (read only)"),
    keyed("?", "Keys", help, "button.quiet.small"),
    !session.title && h("button.quiet.small", { onclick: signOut }, "Sign out"),
  );
  outbox.resume();
  addEventListener("keydown", onKey);
  addEventListener("hashchange", () => {
    fill(document.getElementById("toast"));
    if (!location.hash.startsWith("#token=")) route();
  });
  route();
}

addEventListener("hashchange", () => location.hash.startsWith("#token=") && location.reload());
enter();
