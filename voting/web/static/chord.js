// A scene is played with the keys that also press buttons, and it can pass the focus to the page at any moment. So the
// page cannot know whom a key was meant for. Beside a scene, then, only Ctrl+Enter presses a button or follows a link.
// A game in a browser leaves Ctrl alone, as Ctrl+W closes its tab, and a scene cannot send the page a key.
const CHORD = /Mac|iP/.test(navigator.platform) ? "⌘+Enter" : "Ctrl+Enter";

const stage = document.querySelector(".scenes");
const hint = Object.assign(document.createElement("p"), { id: "chord", role: "status" });

export const isBesideScene = () => Boolean(stage?.getClientRects().length);

// What Enter would press from here. The stage's own buttons decide nothing, and no plain key opens a dialog.
function pressedFrom(element) {
  if (!isBesideScene() || !element.matches?.("a, button, input") || element.closest(".scenes, dialog")) return null;
  return element.matches("input") ? element.form?.querySelector("button") : element;
}

function drawHint() {
  const focused = document.activeElement;
  const control = focused.matches(":focus-visible") && pressedFrom(focused);
  const name = control && [...control.childNodes].map((part) => (part.ariaHidden ? "" : part.textContent)).join("");
  const text = control ? `${CHORD}: ${name.trim() || "Open"}` : "";
  if (hint.textContent !== text) hint.textContent = text;
  const { left, top, bottom } = focused.getBoundingClientRect();
  hint.style.left = `${Math.min(left, document.documentElement.clientWidth - hint.offsetWidth)}px`;
  hint.style.top = `${top > 2 * hint.offsetHeight ? top - hint.offsetHeight : bottom}px`;
}

function onKey(event) {
  const { key, target, type, repeat, isComposing, ctrlKey, metaKey, altKey, shiftKey } = event;
  const control = pressedFrom(target);
  if (!control || isComposing || !(key === "Enter" || (key === " " && target === control))) return;
  event.preventDefault();
  if (type === "keydown" && key === "Enter" && (ctrlKey || metaKey) && !(altKey || shiftKey || repeat)) control.click();
}

if (stage) {
  document.body.append(hint);
  for (const type of ["keydown", "keyup"]) addEventListener(type, onKey);
  for (const type of ["focusin", "focusout", "keyup", "scroll", "resize"]) addEventListener(type, drawHint, { capture: true });
}
