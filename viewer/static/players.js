// Live scenes and tracks.
import { fetchText } from "./fetching.js";

export async function play(button) {
  const player = button.closest(".player");
  const status = player.querySelector("[role=status]");
  try {
    const { src, sandbox, allow } = JSON.parse(await fetchText(player.dataset.scene));
    const frame = Object.assign(document.createElement("iframe"), { sandbox, allow, src, title: "Scene" });
    frame.addEventListener("load", () => frame.focus());
    showFrame(player, frame);
    status.textContent = "";
  } catch (error) {
    status.textContent = error.message;
  }
}

export const stop = (button) => showFrame(button.closest(".player"), null);

export async function enlarge(button) {
  const frame = button.closest(".player").querySelector("iframe");
  await frame.requestFullscreen();
  frame.focus();
}

function showFrame(player, frame) {
  player.querySelector("iframe")?.remove();
  if (frame) player.querySelector(".stage").append(frame);
  player.querySelector("[data-do=play]").textContent = frame ? "Restart" : "Play the scene";
  player.querySelector("[data-do=stop]").hidden = !frame;
  player.querySelector("[data-do=enlarge]").hidden = !frame || !document.fullscreenEnabled;
}

function pauseOthers({ target }) {
  for (const track of document.querySelectorAll("audio")) if (track !== target) track.pause();
}
document.addEventListener("play", pauseOthers, { capture: true });
