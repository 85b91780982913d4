// The staff's pages. An element with data-key is pressed, or typed into, by that key. Beside a scene it is only chosen.
import { byId, onKeys, post, recall, remember } from "./api.js";
import { isBesideScene } from "./chord.js";
import { KeyboardOwner } from "./keyboard.js";
import { openPlayer } from "./player.js";

const SECONDS_BEFORE_APPROVAL = 1;
const RENEW_CLAIM_MS = 30_000;

function choose(element) {
  document.activeElement.blur(); // If this one is disabled, the earlier choice must not stand in for it.
  element.focus({ focusVisible: true });
}

const keys = {};
for (const element of document.querySelectorAll("[data-key]")) {
  element.setAttribute("aria-keyshortcuts", element.dataset.key);
  keys[element.dataset.key] = () => (element.matches("input, select") || isBesideScene() ? choose(element) : element.click());
}
onKeys(keys);
addEventListener("keydown", (event) => event.key === "Escape" && event.target.blur?.());

const claim = document.querySelector("[data-claim]")?.dataset;
if (claim) setInterval(() => post("/staff/claim", { subject: claim.claim }).catch(() => {}), RENEW_CLAIM_MS);
// A reload then shows this entry, and not whichever is next in the queue.
if (claim?.address) history.replaceState(null, "", claim.address);

// One key chooses a genre and hands the keyboard back, so that the next key is a command again.
byId("genre")?.addEventListener("keydown", (event) => {
  const menu = event.target;
  if (event.key.length > 1 || event.key === " " || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  event.stopPropagation();
  const option = [...menu.options].find(({ dataset }) => dataset.choice === event.key.toLowerCase());
  if (!option || event.repeat) return;
  option.selected = true;
  menu.blur();
});

// The answer buttons belong to the pair that is shown, so they go as soon as a menu names another.
byId("pair")?.addEventListener("change", ({ currentTarget: form }) => {
  if (byId("looked-at")) byId("looked-at").inert = true;
  for (const button of document.querySelectorAll("#looked-at button")) button.disabled = true;
  form.submit();
});
// That loads a new page, on which a keyboard goes on from the same menu.
byId("pair")?.addEventListener("keydown", ({ target }) => remember("menu", target.id));
for (const type of ["pointerdown", "focusin"]) addEventListener(type, () => remember("menu", null));
if (byId("pair")) byId(recall("menu"))?.focus();

let played = 0;
function allowApproval(side, seconds) {
  played += seconds;
  if (played < SECONDS_BEFORE_APPROVAL || !byId("approve")?.disabled) return;
  byId("approve").disabled = false;
  byId("not-seen").classList.add("done");
}

const root = byId("stage");
if (root) {
  const player = await openPlayer(root, { takesFocus: false, onTime: allowApproval });
  const owner = root.querySelector("[data-part=screen]") && new KeyboardOwner(root, player);
  const select = (side) => {
    owner?.giveToScene();
    player.select(side);
  };
  const urls = JSON.parse(root.dataset.urls);
  player.show(urls);
  urls.forEach((url, side) => (keys[side + 1] = () => select(side)));
}
