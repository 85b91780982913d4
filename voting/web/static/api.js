export class Refusal extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

const UNREACHABLE = { code: "unavailable", message: "The panel cannot be reached. Check your connection, and try again." };

export const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));
export const byId = (id) => document.getElementById(id);

// Fails only with a Refusal, whose message is fit to show.
export async function post(path, body = {}) {
  let response, answer;
  try {
    response = await fetch(path, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(30_000),
    });
    answer = await response.json();
  } catch {
    throw new Refusal(UNREACHABLE);
  }
  if (!response.ok) throw new Refusal(answer?.code && answer.message ? answer : UNREACHABLE); // A proxy may have answered.
  return answer;
}

// For posts that count once however often they are sent.
export async function postUntilHeard(path, body, onTrouble) {
  for (let wait = 0.5; ; wait = Math.min(wait * 2, 8)) {
    try {
      return await post(path, body);
    } catch (error) {
      if (!["unavailable", "too_fast"].includes(error.code)) throw error;
      onTrouble();
      await sleep(wait);
    }
  }
}

// Outlasts a reload of this tab. A browser may block storage or have no room, and the page then works without it.
export function remember(key, value) {
  try {
    sessionStorage.setItem(key, JSON.stringify(value));
  } catch {}
}

export function recall(key) {
  try {
    return JSON.parse(sessionStorage.getItem(key));
  } catch {
    return null;
  }
}

export function showProblem(message = "", id = "problem") {
  byId(id).textContent = message;
  byId(id).hidden = !message;
}

// Single keys, which stay out of the way of typing and of dialogs.
export function onKeys(actions) {
  addEventListener("keydown", (event) => {
    const isBusy = event.target.closest?.("input:not([type=range]), textarea, select, dialog");
    const action = actions[event.key.toLowerCase()];
    if (!action || isBusy || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
}
