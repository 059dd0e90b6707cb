// The queue. A key shows the next candidate from a list fetched earlier, while the decision is recorded and the list
// is ranked afresh in the background.

import { may, view } from "./api.js";
import { acceptInBulk } from "./bulk.js";
import { candidate } from "./candidate.js";
import { alertBar, count, empty, fill, h, keyed, loading, number, toast } from "./dom.js";
import * as outbox from "./outbox.js";

const SAID = { same: "is the same as", different: "differs from", broader: "is broader than", narrower: "is narrower than" };
const PREFETCHED = 30;

// These outlast a visit to another screen.
const skipped = new Set();
const steps = []; // what `undo` takes back, last first

export async function queue({ signal }) {
  const fetchList = () => view("queue", {}, { count: PREFETCHED, skipped: [...skipped] });
  let list = await fetchList();
  if (!list) return null;
  let current; // stays on screen whatever the ranking does, so that a key decides what the person has read
  let fault;
  let unranked = []; // cards decided since the list was ranked
  let changes = 0;
  let refreshing = false;

  const [stage, standing, last] = [h("div"), h("p.lead"), h("p.last", { role: "status" })];
  const comment = h("input", { placeholder: "Comment on this one  (c)", "aria-label": "Comment", "data-key": "c", maxLength: 2000 });
  comment.onkeydown = (event) => {
    if (event.key === "Enter") comment.blur();
  };
  const verdict = (key, word, label, title, spec) => keyed(key, label, () => decide(word), spec, { title });
  const verdicts = [
    verdict("s", "same", "Same", "Stack the two chains in one column", "button.primary"),
    verdict("d", "different", "Different", "Keep them apart"),
    verdict("b", "broader", "Left is broader", "Related, but kept apart"),
    verdict("n", "narrower", "Left is narrower", "Related, but kept apart"),
  ];
  const skipper = keyed("k", "Skip", skip, "button.quiet");
  const undoer = keyed("u", "Undo", undo, "button.quiet");

  function advance() {
    // A verdict changes its chains, so other questions about them wait for the new ranking.
    const changed = new Set(unranked.flatMap((card) => [card.a.chain.join(), card.b.chain.join()]));
    const next = list.cards.find((card) => !skipped.has(card.id) && !changed.has(card.a.chain.join()) && !changed.has(card.b.chain.join()));
    show(next && { ...next, revision: list.revision });
  }

  function show(card, text = "") {
    current = card;
    comment.value = text;
    fill(stage, card ? candidate(card, list.sources) : nothingToShow());
    scrollTo(0, 0);
    tally();
  }

  function tally() {
    const open = Math.max(list.open - unranked.length, 0);
    const left = Math.min(list.links_left, open);
    fill(standing, h("strong", number(open)), " open · about ", h("strong", number(left)), ` true link${left === 1 ? "" : "s"} left`, skipped.size > 0 && ` · ${skipped.size} skipped`);
    for (const control of [...verdicts, comment]) control.disabled = !current || !may("review");
    skipper.disabled = !current;
    undoer.disabled = !steps.length;
  }

  function nothingToShow() {
    if (fault) return empty("The queue could not be loaded", fault.message, h("button.primary", { onclick: refresh }, "Try again"));
    if (refreshing) return loading("Ranking the queue…");
    const again = h("button.primary", { onclick: () => (skipped.clear(), refresh()) }, "Show them again");
    if (list.open) return empty("Only skipped candidates are left", `${count(list.open, "candidate")} can wait: an export keeps their sides in separate columns.`, again);
    return empty("The queue is clear", "Plait has nothing more to ask.", h("a.button", { href: "#/concepts" }, "Check the concepts"), h("a.button.primary", { href: "#/finish" }, "Export"));
  }

  async function refresh() {
    changes += 1;
    if (refreshing) return;
    [refreshing, fault] = [true, null];
    if (!current) advance();
    try {
      for (let seen; seen !== changes && !signal.aborted; ) {
        await outbox.drained();
        seen = changes;
        const covered = new Set(unranked);
        list = await fetchList();
        unranked = unranked.filter((card) => !covered.has(card));
        if (!current && !signal.aborted) advance();
      }
    } catch (error) {
      fault = error;
    }
    refreshing = false;
    if (signal.aborted) return;
    if (current) tally();
    else advance();
  }

  const say = (card, word) => fill(last, h("code", card.a.key[1]), ` ${SAID[word]} `, h("code", card.b.key[1]));

  function refused(error, what) {
    fill(last);
    alertBar(error.status === 409 ? `Conflict on ${what}.` : `Not recorded: ${what}.`, error.message, h("a.button", { href: "#/history" }, "See the history"));
  }

  function decide(word) {
    const [card, text] = [current, comment.value.trim()];
    const recorded = outbox.record([outbox.pairRow(card.a.key, card.b.key, word, text)], card.revision, card.id);
    const step = { card, text, recorded };
    recorded.catch((error) => {
      if (steps.includes(step)) steps.splice(steps.indexOf(step), 1);
      refused(error, `${card.a.key[1]} and ${card.b.key[1]}`);
    });
    steps.push(step);
    unranked.push(card);
    say(card, word);
    refresh();
    advance();
  }

  function skip() {
    skipped.add(current.id);
    steps.push({ card: current, text: comment.value });
    fill(last, "Skipped ", h("code", current.a.key[1]), " and ", h("code", current.b.key[1]));
    refresh();
    advance();
  }

  function undo() {
    const { card, text, recorded } = steps.pop();
    if (recorded) outbox.undo(recorded).catch((error) => refused(error, "the undo"));
    skipped.delete(card?.id);
    unranked = unranked.filter((each) => each !== card);
    fill(last, "Taken back");
    if (!card) list.cards = [];
    refresh();
    show(card, text);
  }

  function bulk() {
    acceptInBulk((recorded, { decided }) => {
      steps.push({ recorded });
      toast(`Accepted ${count(decided, "candidate")}. Undo takes them all back.`);
      list.cards = [];
      refresh();
      show();
    });
  }

  advance();
  return h(
    ".page.queue",
    h(".spread", h(".title", h("h1", "Are these the same?"), standing), h(".actions", last, may("review") && keyed("a", "Accept in bulk", bulk))),
    stage,
    h(".verdicts", h(".actions", verdicts, comment, skipper, undoer)),
  );
}
