// An element with data-key is pressed, or typed into, by that key. A stage with data-urls shows those entries.
import { byId, onKeys } from "./api.js";
import { openPlayer } from "./player.js";

const keys = {};
for (const element of document.querySelectorAll("[data-key]")) {
  element.setAttribute("aria-keyshortcuts", element.dataset.key);
  keys[element.dataset.key] = () => (element.matches("input, select") ? element.focus() : element.click());
}

const root = byId("stage");
onKeys(keys);
if (root) {
  const stage = await openPlayer(root, { takesFocus: false });
  stage.show(JSON.parse(root.dataset.urls));
  Object.assign(keys, { 1: () => stage.select(0), 2: () => stage.select(1) });
}
addEventListener("keydown", (event) => event.key === "Escape" && event.target.blur?.());
