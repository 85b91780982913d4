// One live scene at a time: two frames of one origin could script each other, and would share the processor.
import { sleep } from "./api.js";
import { everyTick } from "./ticks.js";

const SILENCE_MS = 6000;
// A scene that never stops fetching never says "load".
const UNCHANGED_PROGRESS_MESSAGES = 40;
// Loads that may fail, while our server answers, before the scene is shown as it is.
const RETRIES = 2;
const PROBE_SECONDS = 15;
const RETRY_SECONDS = 2;
const STATES = ["loading", "undrawn", "stalled", "offline"];
// A hung scene keeps its process until the browser ends it, and a new frame would join that process.
const TEARDOWN_SECONDS = 2;

const megabytes = (bytes) => (bytes / 1e6).toFixed(1);

// player.js describes the options and members.
export default class Scenes {
  #root;
  #urls = [];
  #side = 0;
  #visit = null;
  #toFetch = [];
  #fetched = new Set();
  #fetcher = null;
  #hiding;
  #options;

  constructor(root, options) {
    this.#root = root;
    this.#options = { onTime() {}, onTry() {}, onFrames() {}, onOutage() {}, takesFocus: true, ...options };
    // A scene can reach the frames in its parent's document, but not those in a shadow tree.
    this.#hiding = this.#part("hiding").attachShadow({ mode: "closed" });
    this.#buttons.forEach((button, side) => button.addEventListener("click", () => this.select(side)));
    this.#part("restart").addEventListener("click", () => this.restart());
    this.#part("fullscreen").addEventListener("click", () => this.toggleFullScreen());
    this.#part("fullscreen").hidden = !document.fullscreenEnabled;
    addEventListener("message", (event) => this.#hear(event));
    everyTick((seconds) => this.#count(seconds));
  }

  get suspectSide() {
    return this.#side;
  }

  // three.js needs WebGL 2. A context that exists but paints nothing is as bad as none.
  isDeviceFit() {
    const gl = document.createElement("canvas").getContext("webgl2");
    if (!gl) return false;
    const pixel = new Uint8Array(4);
    gl.clearColor(0, 1, 0, 1);
    gl.clear(gl.COLOR_BUFFER_BIT);
    gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, pixel);
    gl.getExtension("WEBGL_lose_context")?.loseContext();
    return pixel.some(Boolean); // Browsers that resist fingerprinting do not give the true colour.
  }

  async isServed() {
    const visit = this.#visit;
    if (!visit || visit.isOffline) return false;
    // A probe would join a hung scene's process. A scene that runs, or hangs, was served.
    if (visit.isSilent || this.#state === "ready" || (await this.#probe())) return true;
    if (visit === this.#visit) this.#recover();
    return false;
  }

  show(urls, ahead = [], side = 0) {
    this.#urls = urls;
    this.#toFetch = [...urls, ...ahead];
    this.#open(side);
  }

  select(side) {
    if (side !== this.#side && this.#urls[side]) this.#open(side);
    else this.focus();
  }

  restart() {
    this.#open(this.#side);
  }

  focus() {
    this.#visit?.frame.focus();
  }

  pause() {
    if (document.fullscreenElement) document.exitFullscreen();
  }

  stop() {
    this.pause();
    this.#close();
  }

  async toggleFullScreen() {
    await (document.fullscreenElement ? document.exitFullscreen() : this.#root.requestFullscreen());
    this.focus();
  }

  get #buttons() {
    return [...this.#root.querySelectorAll("[data-side]")];
  }

  #part(name) {
    return this.#root.querySelector(`[data-part=${name}]`);
  }

  #frame(url) {
    const frame = document.createElement("iframe");
    frame.setAttribute("sandbox", this.#root.dataset.sandbox);
    frame.allow = this.#root.dataset.allow;
    frame.src = url;
    return frame;
  }

  #close() {
    clearTimeout(this.#visit?.watchdog);
    this.#visit?.frame.remove();
    this.#visit = null;
    this.#fetcher?.frame.remove();
    this.#fetcher = null;
  }

  get #state() {
    const { isOffline, isSilent, isLoaded, isDrawn } = this.#visit;
    return isOffline ? "offline" : isSilent ? "stalled" : !isLoaded ? "loading" : isDrawn ? "ready" : "undrawn";
  }

  #count(seconds) {
    const visit = this.#visit;
    if (!visit) return;
    const counts = seconds > 0 && this.#state === "ready" && !document.querySelector("dialog[open]");
    if (counts) this.#options.onTime(this.#side, seconds);
    else visit.sample = null;
    if (visit.hasSpoken || visit.isSilent) this.#options.onTry(this.#side, seconds);
  }

  // Clears the stage for a new load of a side.
  async #clear(side, retries) {
    const wasSilent = this.#visit?.isSilent;
    this.#close();
    this.#side = side;
    this.#buttons.forEach((button, other) => button.setAttribute("aria-pressed", other === side));
    const frame = this.#frame(this.#urls[side]);
    frame.title = `${this.#buttons[side].dataset.name}. Press Escape twice to leave it.`;
    const visit = (this.#visit = { frame, retries, unchanged: 0, loaded: 0, total: 0 });
    this.#fetched.add(this.#urls[side]);
    this.#draw();
    if (wasSilent) await sleep(TEARDOWN_SECONDS);
    return visit;
  }

  async #open(side) {
    this.#start(await this.#clear(side, 0));
  }

  #start(visit) {
    if (visit !== this.#visit) return;
    this.#part("screen").append(visit.frame);
    this.#watch(visit);
    this.#draw();
  }

  // A load failed. Waits out an outage of ours, which uses up no retry, and loads the scene again.
  async #recover() {
    const visit = await this.#clear(this.#side, this.#visit.retries + 1);
    while (visit === this.#visit && !(await this.#probe())) {
      if (visit !== this.#visit) return;
      Object.assign(visit, { isOffline: true, retries: 0 });
      this.#draw();
      this.#options.onOutage();
      await sleep(RETRY_SECONDS);
    }
    visit.isOffline = false;
    this.#start(visit);
  }

  // Whether the scenes' host answers for this scene. Its prefetch page is never cached, and runs none of the scene.
  #probe() {
    const frame = this.#frame(this.#urls[this.#side] + this.#root.dataset.prefetch);
    const listening = new AbortController();
    const { signal } = listening;
    return new Promise((resolve) => {
      addEventListener("message", ({ source }) => source && source === frame.contentWindow && resolve(true), { signal });
      frame.addEventListener("load", () => sleep(RETRY_SECONDS).then(() => resolve(false)));
      sleep(PROBE_SECONDS).then(() => resolve(false));
      this.#hiding.append(frame);
    }).finally(() => {
      listening.abort();
      frame.remove();
    });
  }

  #watch(visit) {
    clearTimeout(visit.watchdog);
    visit.isSilent = false;
    visit.watchdog = setTimeout(() => {
      if (document.hidden) return this.#watch(visit); // A hidden tab's timers run late.
      visit.isSilent = true;
      // Its page did not arrive, or it joined the process of a scene that hung just before the voter left it.
      if (!visit.hasSpoken && visit.retries < RETRIES) return this.#recover();
      this.#draw();
      if (document.fullscreenElement === visit.frame) document.exitFullscreen();
      // A hung scene cannot give the keyboard back. On staff's pages, keyboard.js takes it.
      visit.hadFocus = this.#options.takesFocus && document.activeElement === visit.frame;
      if (visit.hadFocus) this.#part("stalled").focus();
    }, SILENCE_MS);
  }

  #hear({ source, data }) {
    const visit = this.#visit;
    if (source && source === this.#fetcher?.frame.contentWindow && data?.paragone === "prefetched") {
      this.#fetched.add(this.#fetcher.url);
      this.#fetchAhead();
    }
    if (!source || source !== visit?.frame.contentWindow || !data?.paragone) return;
    if (data.paragone === "leave") return document.activeElement === visit.frame && this.#buttons[this.#side].focus();
    if (visit.isSilent && visit.hadFocus && document.activeElement === this.#part("stalled")) this.focus();
    this.#watch(visit);
    if (data.failed > 0 && visit.retries < RETRIES) return this.#recover();
    visit.frame.className = "heard";
    visit.hasSpoken = true;
    visit.isDrawn = data.drawn === true;
    if (!visit.isLoaded) {
      visit.unchanged = data.loaded === visit.loaded ? visit.unchanged + 1 : 0;
      Object.assign(visit, { loaded: Number(data.loaded) || 0, total: Number(data.total) || 0 });
      visit.isLoaded = data.paragone !== "progress" || (visit.isDrawn && visit.unchanged >= UNCHANGED_PROGRESS_MESSAGES);
      if (visit.isLoaded) {
        if (this.#options.takesFocus && !document.querySelector("dialog[open]")) this.focus();
        this.#fetchAhead();
      }
    }
    this.#sample(visit, Number(data.frames), Number(data.time) / 1000);
    this.#draw();
  }

  // A scene that draws in a worker counts no frames here, and gets no rate.
  #sample(visit, frames, seconds) {
    const before = visit.sample;
    visit.sample = this.#state === "ready" && frames > 0 ? { frames, seconds } : null;
    if (before && visit.sample && frames >= before.frames && seconds > before.seconds) {
      this.#options.onFrames(this.#side, frames - before.frames, seconds - before.seconds);
    }
  }

  #draw() {
    const { loaded, total } = this.#visit;
    this.#root.dataset.state = this.#state;
    for (const state of STATES) this.#part(state).hidden = state !== this.#state;
    const bar = this.#part("loading").querySelector("progress");
    if (loaded > 0 && total > 0) bar.value = Math.min(1, loaded / total) || 0;
    else bar.removeAttribute("value");
    this.#part("amount").textContent = total > 1e6 ? `${megabytes(loaded)} of ${megabytes(total)} MB` : "";
  }

  // The other side, then the next comparison, go into the browser's cache without being run.
  #fetchAhead() {
    this.#fetcher?.frame.remove();
    const url = this.#toFetch.find((url) => !this.#fetched.has(url));
    this.#fetcher = url ? { url, frame: this.#frame(url + this.#root.dataset.prefetch) } : null;
    if (url) this.#hiding.append(this.#fetcher.frame);
  }
}
