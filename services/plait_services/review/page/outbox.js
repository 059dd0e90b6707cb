// Records decisions in the background, one at a time and in order.
//
// An entry stays in the tab's storage until the server has answered, and is sent again unchanged after a fault or a
// reload. Its request id makes the server record it once.

import { newId, pause, post, session } from "./api.js";
import { alertBar, count, fill } from "./dom.js";

const waiters = new Map();
const answers = new Map(); // by id, for `undo`
const ownRevision = new Map(); // by topic, so that a person's own earlier word is no conflict
let entries = [];
let sending = Promise.resolve();
let fault = "";

const store = () => `outbox ${session.project} ${session.name}`;

export function resume() {
  entries = JSON.parse(sessionStorage.getItem(store()) ?? "[]");
  addEventListener("beforeunload", (event) => entries.length && event.preventDefault());
  if (entries.length) sending = send();
}

/** Resolves once nothing waits. A screen calls it before reading, so that it shows the person's own decisions. */
export async function drained() {
  while (entries.length) await sending;
}

/** `rows` are those of a sheet that `plait decide` takes, and `revision` is that of the view that the person saw. */
export const record = (rows, revision, topic) => add({ rows, revision, topic });

/** Takes back what `record` returned, whether or not that has been sent yet. */
export const undo = (recorded) => add({ undoes: recorded.id, topic: recorded.topic });

export function numbered(first, last) {
  const comment = `takes back no. ${first}${last > first ? ` to ${last}` : ""}`;
  return Array.from({ length: last - first + 1 }, (_, step) => ({ undo: first + step, comment }));
}

export const pairRow = (a, b, verdict, comment = "") => ({
  source_a: a[0], variable_a: a[1], source_b: b[0], variable_b: b[1], verdict, comment,
});

function add(entry) {
  const id = (entry.id = newId());
  const answer = new Promise((resolve, reject) => waiters.set(id, { resolve, reject }));
  entries.push(entry);
  keep();
  if (entries.length === 1) sending = send();
  return Object.assign(answer, { id, topic: entry.topic });
}

function keep() {
  try {
    sessionStorage.setItem(store(), JSON.stringify(entries));
  } catch {
    sessionStorage.removeItem(store()); // too large to keep; leaving the page still asks first
  }
  const badge = document.getElementById("saving");
  badge.className = fault ? "bad" : entries.length ? "busy" : "good";
  fill(badge, fault ? `${count(entries.length, "decision")} not saved: ${fault}` : entries.length ? "Saving…" : "All saved");
}

function requestFor(entry) {
  const said = { request_id: entry.id, reviewer: session.reviewer ?? "" };
  if (!entry.undoes) {
    const revision = entry.revision === undefined ? null : Math.max(entry.revision, ownRevision.get(entry.topic) ?? 0);
    return { ...said, rows: entry.rows, revision };
  }
  const { decided, revision } = answers.get(entry.undoes) ?? entry.undone ?? {};
  return decided ? { ...said, rows: numbered(revision - decided + 1, revision) } : null;
}

async function send() {
  for (let entry, wait = 250; (entry = entries[0]); ) {
    const waiter = waiters.get(entry.id);
    try {
      entry.request ??= requestFor(entry);
      delete entry.rows;
      keep();
      const answer = entry.request ? await post("decisions", entry.request) : { decided: 0 };
      answers.set(entry.id, answer);
      for (const later of entries) if (later.undoes === entry.id) later.undone = answer;
      if (entry.topic && answer.decided) {
        ownRevision.set(entry.topic, answer.revision);
        for (const later of entries) if (later.topic === entry.topic && later.rows) later.revision = answer.revision;
      }
      waiter?.resolve(answer);
    } catch (error) {
      if (error.passing || error.status === 401) {
        fault = error.status === 401 ? "reload and sign in again" : "trying again";
        keep();
        await pause((wait = Math.min(wait * 2, 5000)));
        continue;
      }
      if (waiter) waiter.reject(error);
      else alertBar("A decision from before the reload was not recorded.", error.message);
    }
    waiters.delete(entry.id);
    entries.shift();
    fault = "";
    keep();
  }
}
