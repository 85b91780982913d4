// A voter's page: shows each comparison, keeps its times, and says what became of every vote and report.
import { byId, onKeys, post, postUntilHeard, recall, remember, showProblem } from "./api.js";
import "./chord.js";
import { openPlayer } from "./player.js";

const { link, kind, task } = document.body.dataset;
const gate = Number(document.body.dataset.gate);
const SIDES = ["a", "b"];
const PAUSES = {
  complete: ["Session complete", "Thank you. Your votes are saved."],
  exhausted: ["Nothing left to compare", "There is nothing more for you to compare for now. Thank you."],
  reports: ["This session has ended", "Several entries did not work for you. Another browser or computer may help."],
  closed: ["Voting has closed", "Thank you for your interest."],
  full: ["This study is full", "Sorry: the last place was taken before you began."],
};
const CONFIRMATION_MS = 5000;
const MOST_FPS = 1000;

// All that must outlast a reload: the times spent on a comparison, a vote or report that is not yet acknowledged
// (`unsent`), and a vote whose models are on show (`receipt`).
let progress = recall(link) ?? {};
let comparison = null;
let isBusy = false;
let outcomeTimer;

const stage = await openPlayer(byId("stage"), { onTime, onTry, onFrames, onOutage });
const isDeviceFit = stage.isDeviceFit();
const votes = SIDES.map((side) => byId(`vote-${side}`));
const reportForm = byId("report-form");
const announce = (text) => (byId("announcement").textContent = text);
const nameOf = (side) => `${kind} ${side.toUpperCase()}`;
const save = (changes) => remember(link, Object.assign(progress, changes));
const isOpen = () => comparison && !isBusy && !progress.receipt;

// Returns whether a whole second has passed.
function addTo(times, side, more) {
  if (!isOpen()) return false;
  const before = times[side];
  times[side] += more;
  return Math.floor(before) !== Math.floor(times[side]);
}

function onTime(side, more) {
  const wasShort = progress.seconds?.[side] < gate;
  if (!addTo(progress.seconds, side, more)) return;
  save({ side });
  drawGate();
  if (wasShort && progress.seconds[side] >= gate) announce(byId("gate").textContent);
}

function onTry(side, more) {
  if (!addTo(progress.tried, side, more)) return;
  save({ side });
  drawReport();
}

function onFrames(side, frames, seconds) {
  addTo(progress.frames, side, frames);
  addTo(progress.framesSeconds, side, seconds);
}

// An entry is also unreachable once its comparison has ended elsewhere.
async function onOutage() {
  const shown = comparison;
  const turn = isOpen() && (await post(`${link}/next`).catch(() => null));
  if (!turn || !isOpen() || shown !== comparison || turn.comparison?.id === shown.id) return;
  showTurn(turn);
  if (turn.comparison) showOutcome("That comparison was settled in another tab, or staff took it out.", "warn");
}

function drawGate() {
  if (!comparison) return;
  const left = progress.seconds.map((spent) => Math.max(0, gate - Math.floor(spent)));
  SIDES.forEach((side, index) => {
    byId(`meter-${side}`).value = gate - left[index];
    byId(`left-${side}`).textContent = left[index] ? `${left[index]} s to go` : "Done";
  });
  const owed = SIDES.filter((_, index) => left[index]).map(nameOf);
  byId("gate").textContent = owed.length ? `Spend ${gate} s with ${owed.join(" and with ")} to vote.` : `Which ${kind} is better?`;
  for (const button of votes) button.disabled = owed.length > 0 || !isOpen();
  byId("broken").disabled = !isOpen();
}

function drawReport() {
  const side = reportForm.elements.side.value;
  const left = side ? Math.max(0, gate - Math.floor(progress.tried[SIDES.indexOf(side)])) : 0;
  showProblem(left ? `Give ${nameOf(side)} a try of ${gate} s before you report it: ${left} s to go.` : "", "report-wait");
  byId("report-send").disabled = left > 0;
}

function drawReveal() {
  const { receipt } = progress;
  byId("ballot").hidden = Boolean(receipt);
  byId("reveal").hidden = !receipt;
  SIDES.forEach((side, index) => {
    byId(`model-${side}`).textContent = receipt?.models[index] ?? "";
    byId(`picked-${side}`).hidden = receipt?.winner !== side;
  });
}

function drawLength(length) {
  const text = length ? `This session has ${length} comparison${length === 1 ? "" : "s"}.` : "";
  for (const element of document.querySelectorAll("[data-length]")) element.textContent = text;
}

// A confirmation fades. Bad news stays until the voter's next step.
function showOutcome(text = "", tone = "good") {
  clearTimeout(outcomeTimer);
  showProblem(text, "outcome");
  byId("outcome").className = `notice ${tone}`;
  if (text && tone === "good") outcomeTimer = setTimeout(showOutcome, CONFIRMATION_MS);
}

function showView(name) {
  for (const view of ["unfit", "welcome", "comparison", "pause"]) byId(view).hidden = view !== name;
  byId("place").hidden = name !== "comparison";
}

function showTurn(turn) {
  byId("report").close();
  // Whoever has finished sees so, and their code, on any device.
  if (!isDeviceFit && (turn.comparison || turn.pause.reason === "ready")) showUnfit();
  else if (turn.comparison) showComparison(turn.comparison);
  else showPause(turn.pause);
}

function showUnfit() {
  showView("unfit");
  byId("unfit-heading").focus();
  post(`${link}/unfit-device`).catch(() => {}); // It frees their place in a study, which would soon lapse anyway.
}

function showComparison(next) {
  if (progress.comparison?.id !== next.id) {
    progress = { seconds: [0, 0], tried: [0, 0], frames: [0, 0], framesSeconds: [0, 0], side: 0 };
  }
  save({ comparison: (comparison = next) });
  byId("place").textContent = `Comparison ${next.place + 1} of ${next.length}`;
  byId("category").textContent = next.category;
  byId("title").textContent = next.title || `The ${task}`;
  byId("brief").textContent = next.text;
  drawLength(next.length);
  drawReveal();
  drawGate();
  showView("comparison");
  byId("brief").closest("section").scrollTop = 0;
  stage.show(next.media, next.ahead, progress.side);
  byId("title").focus();
  announce(byId("place").textContent);
}

function showPause({ reason, may_begin, votes, completion_code, completion_url, length }) {
  comparison = null;
  stage.stop();
  drawLength(length);
  if (reason === "ready") return showView("welcome");
  const [heading, text] = PAUSES[reason];
  byId("pause-heading").textContent = heading;
  byId("pause-text").textContent = text;
  byId("pause-votes").textContent = votes ? `Your votes so far: ${votes}.` : "";
  byId("again").hidden = !may_begin || Boolean(completion_code) || !isDeviceFit;
  byId("again").textContent = length ? "Start another session" : "Look again";
  byId("completion").hidden = !completion_code;
  byId("completion-code").textContent = completion_code;
  if (completion_url) byId("completion-link").href = completion_url;
  byId("return-study").hidden = !("prolific" in document.body.dataset) || Boolean(completion_code);
  showView("pause");
  byId("pause-heading").focus();
}

async function send(step, body) {
  const waiting = step === "next" ? "" : ` Your ${step} is not saved yet, so keep this page open.`;
  try {
    return await postUntilHeard(`${link}/${step}`, body, () => showProblem(`The panel cannot be reached. Trying again.${waiting}`));
  } finally {
    showProblem();
  }
}

async function advance(begin = false) {
  save({ receipt: null });
  showTurn(await send("next", { begin }));
}

// Sends a vote or a report. If the page is reloaded first, the next one sends it.
async function submit(step, body) {
  save({ unsent: [step, body] });
  let answer;
  try {
    answer = await send(step, body);
  } catch (error) {
    save({ unsent: null });
    showOutcome(`Your ${step} was not counted. ${error.message}`, "warn");
    // Our count ran ahead of the server's clock, which will soon pass the least that is needed.
    if (error.code === "too_soon") save({ seconds: progress.seconds.map((spent) => Math.min(spent, gate)) });
    if (!comparison || ["moved_on", "closed"].includes(error.code)) await advance();
    return;
  }
  save({ unsent: null, receipt: answer.models && answer });
  if (step === "report") showOutcome(`Your report on ${nameOf(body.side)} is sent. No vote was cast.`);
  else if (answer.counted) showOutcome(`Your vote for ${nameOf(answer.winner)} is saved.`);
  else showOutcome(`This vote was not counted. You already voted for ${nameOf(answer.winner)}, in another tab.`, "warn");
  if (!answer.models) return advance();
  if (!comparison) showComparison(progress.comparison);
  drawReveal();
  announce(SIDES.map((side, index) => `The model of ${nameOf(side)} is ${answer.models[index]}.`).join(" "));
  byId("next").focus();
}

// One request at a time, so that a double click is one click.
async function act(action) {
  if (isBusy) return;
  isBusy = true;
  showOutcome();
  drawGate();
  try {
    await action();
  } catch (error) {
    if (!error.code) reportError(error);
    showProblem(error.code ? error.message : "Something went wrong on this page. Reload it to go on.");
  }
  isBusy = false;
  drawGate();
}

function vote(winner) {
  const [seconds_a, seconds_b] = progress.seconds;
  const [fps_a, fps_b] = progress.framesSeconds.map((seconds, side) =>
    seconds ? Math.min(progress.frames[side] / seconds, MOST_FPS) : null,
  );
  return submit("vote", { comparison: comparison.id, winner, seconds_a, seconds_b, fps_a, fps_b });
}

async function report(fields) {
  if (await stage.isServed()) return submit("report", { comparison: comparison.id, ...fields });
  showOutcome(`Your report was not sent. Our server cannot be reached, so the ${kind} may not be at fault.`, "warn");
}

function resume() {
  if (progress.unsent) return submit(...progress.unsent);
  return progress.receipt ? showComparison(progress.comparison) : advance();
}

function openDialog(id) {
  stage.pause();
  byId(id).showModal();
}

votes.forEach((button, index) => button.addEventListener("click", () => act(() => vote(SIDES[index]))));
for (const id of ["begin", "again"]) byId(id).addEventListener("click", () => act(() => advance(true)));
// It takes the place of the vote buttons, so the second half of a double click must not skip the reveal.
byId("next").addEventListener("click", (event) => event.detail < 2 && act(advance));
for (const button of document.querySelectorAll("[data-opens]")) {
  button.addEventListener("click", () => openDialog(button.dataset.opens));
}
for (const button of document.querySelectorAll("[data-closes]")) {
  button.addEventListener("click", () => button.closest("dialog").close());
}

byId("broken").addEventListener("click", (event) => {
  if (event.detail > 1) return;
  reportForm.reset();
  reportForm.elements.side.value = SIDES[stage.suspectSide] ?? "";
  drawReport();
  openDialog("report");
});
reportForm.addEventListener("change", drawReport);
reportForm.addEventListener("submit", (event) => {
  event.preventDefault();
  byId("report").close();
  act(() => report(Object.fromEntries(new FormData(reportForm))));
});

// Submit stays off from a press until the next edit, so a double tap is one prompt.
byId("prompt-text")?.addEventListener("input", () => (byId("prompt-send").disabled = false));
byId("prompt-form")?.addEventListener("submit", async (event) => {
  event.preventDefault();
  byId("prompt-send").disabled = true;
  try {
    byId("prompt-result").textContent = (await post(`${link}/prompt`, { text: byId("prompt-text").value })).message;
    event.target.reset();
  } catch (error) {
    byId("prompt-result").textContent = error.message;
    byId("prompt-send").disabled = false;
  }
});

onKeys({ 1: () => comparison && stage.select(0), 2: () => comparison && stage.select(1) });
act(resume);
