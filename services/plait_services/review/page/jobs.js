// Follows a job on the server, and shows how far it is.

import { get, newId, pause, post, Refusal } from "./api.js";
import { fill, h } from "./dom.js";

export const isActive = (job) => ["waiting", "queued", "running"].includes(job.state);

export function meter(box, ...beside) {
  const text = h("span", { role: "status" });
  const bar = h("progress", { "aria-label": "Progress" });
  fill(box, h(".meter", h(".spread", text, beside), bar));
  return (step, done, total) => {
    fill(text, `${step}…`);
    if (total > 1) bar.value = done / total;
    else bar.removeAttribute("value");
  };
}

export async function follow(job, box) {
  const show = meter(box, h("button.small", { onclick: () => post(`jobs/${job.id}/cancel`) }, "Cancel"));
  try {
    while (isActive(job)) {
      show(job.activity || (job.state === "running" ? "Working" : "Waiting for its turn"), job.done, job.total);
      await pause(200);
      job = await get(`jobs/${job.id}`).catch((error) => {
        if (!error.passing) throw error;
        return { ...job, activity: "Trying to reach the server" };
      });
    }
  } finally {
    fill(box);
  }
  if (job.state === "succeeded") return job;
  throw new Refusal(400, job.error || "The job was cancelled. The project is as it was.");
}

export const run = async (submission, box) => follow(await post("jobs", { ...submission, request_id: newId() }), box);
