// Runs that strokes ask for. They wait here for an empty queue, so that a burst of strokes costs one more run.
import { api } from "../../../scripts/api.js";
import { app } from "../../../scripts/app.js";

const waiting = new Map();
let working = false;

async function idle() {
  for (;;) {
    const news = new Promise((resolve) => api.addEventListener("status", resolve, { once: true }));
    const { exec_info } = await (await api.fetchApi("/prompt")).json();
    if (!exec_info.queue_remaining) return;
    await news;
  }
}

// `targets` is asked when the run's turn comes, and gives false if it is no longer wanted.
export async function queueWhenIdle(owner, targets) {
  waiting.set(owner, targets);
  if (working) return;
  working = true;
  try {
    for (const [next] of waiting) {
      await idle();
      const wanted = waiting.get(next)();
      waiting.delete(next);
      if (wanted) await app.queuePrompt(0, 1, wanted.ids);
    }
  } finally {
    working = false;
  }
}
