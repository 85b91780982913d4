// An attempt's page: unfolds long passages, and follows a run without undoing what the reader has opened.
import { fetchText, parse } from "./fetching.js";

const FOLLOW_EVERY_MS = 1500;
const NEAR_END_PIXELS = 120;

const transcript = document.querySelector("#transcript");
const progress = document.querySelector("#progress");
const root = document.documentElement;
// Whether the reader is at the page's end, and so wants to stay there. New turns push the end away without a scroll.
let isAtEnd = false;

export async function unfold(button) {
  const passage = button.closest("pre");
  try {
    const step = parse(await fetchText(`${progress.dataset.attempt}/step?offset=${button.closest(".step").dataset.offset}`));
    const top = passage.getBoundingClientRect().top;
    isAtEnd = false;
    passage.textContent = step.querySelector(`[data-passage=${passage.dataset.passage}]`).textContent;
    scrollBy(0, passage.getBoundingClientRect().top - top);
  } catch (error) {
    button.textContent = `${error.message} Try again`;
  }
}

function stayAtEnd() {
  const isNearEnd = () => innerHeight + scrollY >= root.scrollHeight - NEAR_END_PIXELS;
  let [lastY, lastHeight] = [scrollY, root.scrollHeight];
  isAtEnd = isNearEnd();
  addEventListener("scroll", () => {
    // The browser scrolls up by itself when something above has shrunk.
    const wentUp = lastY - scrollY > Math.max(0, lastHeight - root.scrollHeight);
    isAtEnd = isNearEnd() || (isAtEnd && !wentUp);
    [lastY, lastHeight] = [scrollY, root.scrollHeight];
  });
  document.addEventListener("click", ({ target }) => target.closest("summary, .player") && (isAtEnd = false));
  new ResizeObserver(() => isAtEnd && scrollTo(0, root.scrollHeight)).observe(document.body);
}

// A step that is on the page can change only by gaining the results of its calls.
function merge(step) {
  const known = transcript.querySelector(`[data-offset="${step.dataset.offset}"]`);
  if (!known) return transcript.append(step);
  const calls = step.querySelectorAll(".call");
  known.querySelectorAll(".call").forEach((call, place) => {
    if (!call.matches("[data-awaited]")) return;
    calls[place].querySelector("[data-passage]").replaceWith(call.querySelector("[data-passage]"));
    call.replaceWith(calls[place]);
  });
}

const sent = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.innerHTML]));

function replacePart(part) {
  const known = document.getElementById(part.id);
  if (sent.get(part.id) === part.innerHTML || known.querySelector("iframe")) return;
  sent.set(part.id, part.innerHTML);
  for (const { dataset } of known.querySelectorAll("details[open]")) {
    part.querySelector(`[data-keep=${dataset.keep}]`)?.setAttribute("open", "");
  }
  known.replaceWith(part);
}

async function fetchNews() {
  const offset = [...transcript.querySelectorAll("[data-kind=reply]")].at(-1)?.dataset.offset ?? 0;
  const query = new URLSearchParams({ offset, seen: progress.dataset.version });
  const html = await fetchText(`${progress.dataset.attempt}/news?${query}`);
  if (!html) return;
  const news = parse(html);
  const state = news.querySelector("#progress");
  // The attempt was discarded, and another has taken its place.
  if (progress.dataset.started && progress.dataset.started !== state.dataset.started) return location.reload();
  news.querySelectorAll("[data-live]").forEach(replacePart);
  news.querySelectorAll(".step").forEach(merge);
  Object.assign(progress.dataset, state.dataset);
  progress.replaceChildren(...state.childNodes);
}

export async function follow() {
  stayAtEnd();
  while (!("over" in progress.dataset)) {
    await new Promise((resolve) => setTimeout(resolve, FOLLOW_EVERY_MS));
    if (document.hidden) continue;
    try {
      await fetchNews();
      progress.className = "";
    } catch (error) {
      const text = `${error.message} This page may be out of date, and keeps trying.`;
      if (progress.textContent !== text) progress.textContent = text;
      progress.className = "bad";
      progress.dataset.version = "";
    }
  }
}
