// Players of which one sounds at a time. Both are loaded, so a switch or a seek is immediate.
import { sleep } from "./api.js";
import { everyTick } from "./ticks.js";

const RETRIES = 2;
const RETRY_SECONDS = 1;

const clockTime = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

class Track {
  #position = 0;
  #load = { retries: 0 };
  #onOutage;

  constructor(root, onOutage) {
    this.#onOutage = onOutage;
    this.audio = root.querySelector("audio");
    this.button = root.querySelector("button");
    this.root = root;
    const slider = (this.slider = root.querySelector("input"));
    slider.addEventListener("input", () => (this.audio.currentTime = slider.value));
    this.audio.addEventListener("seeking", () => (this.#position = this.audio.currentTime));
    this.audio.addEventListener("error", () => this.#recover(this.#load));
    for (const event of ["play", "pause", "timeupdate", "durationchange", "emptied", "error", "waiting", "playing"]) {
      this.audio.addEventListener(event, () => this.#draw());
    }
  }

  get hasFailed() {
    return Boolean(this.audio.error && this.#load.hasFailed);
  }

  // Firefox and Chromium report a missing sound device as an error of the track.
  get lacksOutput() {
    return /MediaSink|AUDIO_RENDERER/i.test(this.audio.error?.message);
  }

  get isWaiting() {
    return !this.audio.paused && !this.audio.error && this.audio.readyState < HTMLMediaElement.HAVE_FUTURE_DATA;
  }

  load(url) {
    this.#load = { retries: 0 };
    this.audio.src = url;
    this.#position = 0;
  }

  stop() {
    this.#load = { retries: 0, isStopped: true };
    this.audio.pause();
  }

  play() {
    if (this.audio.error) this.audio.load();
    this.audio.play().catch(() => this.#draw());
  }

  // A track is gone, with 404, once its comparison has ended.
  isServed() {
    const options = { method: "HEAD", cache: "no-store", signal: AbortSignal.timeout(10_000) };
    return fetch(this.audio.src, options).then(({ ok, status }) => ok || status === 404, () => false);
  }

  // Waits out an outage. A track has failed only if it does so again and again while our server answers.
  async #recover(load) {
    if (load.isRecovering || load.isStopped || this.lacksOutput) return;
    load.isRecovering = true;
    while (load === this.#load && (load.isOffline = !(await this.isServed()))) {
      Object.assign(load, { retries: 0, hasFailed: false });
      this.#draw();
      this.#onOutage();
      await sleep(2 * RETRY_SECONDS);
    }
    load.hasFailed = load.retries++ >= RETRIES;
    if (load.hasFailed) this.#onOutage();
    else await sleep(RETRY_SECONDS);
    load.isRecovering = false;
    if (load === this.#load && !load.hasFailed && this.audio.error) {
      const position = this.audio.currentTime;
      this.audio.load();
      this.audio.currentTime = position;
    }
    this.#draw();
  }

  // A skip moves the track and not the clock, and loading moves the clock and not the track. The lesser was heard.
  heardIn(seconds) {
    const { currentTime, paused, seeking, muted, volume } = this.audio;
    const played = currentTime - this.#position;
    this.#position = currentTime;
    const isSilent = paused || seeking || muted || volume === 0 || this.lacksOutput;
    return isSilent ? 0 : Math.max(0, Math.min(played, seconds));
  }

  #draw() {
    const { paused, currentTime, duration, error } = this.audio;
    const length = Number.isFinite(duration) ? duration : 0;
    const time = `${clockTime(currentTime)} / ${clockTime(length)}`;
    this.root.dataset.playing = !paused;
    this.button.textContent = `${paused ? "Play" : "Pause"} ${this.root.dataset.name}`;
    Object.assign(this.slider, { max: Math.floor(length), value: currentTime });
    // A screen reader would read out every change while the slider has the focus.
    if (paused || document.activeElement !== this.slider) this.slider.ariaValueText = time.replace("/", "of");
    this.root.querySelector("[data-part=time]").textContent = error || this.isWaiting ? this.#trouble : time;
  }

  get #trouble() {
    if (this.lacksOutput) return "Connect speakers or headphones";
    if (this.hasFailed) return "Did not load";
    return this.#load.isOffline ? "No connection. Trying again…" : "Loading…";
  }
}

// player.js describes the options and members.
export default class Tracks {
  #players;
  #side = null;
  #ahead = [];

  constructor(root, { onTime = () => {}, onTry = () => {}, onOutage = () => {} }) {
    this.#players = [...root.querySelectorAll(".player")].map((element) => new Track(element, onOutage));
    this.#players.forEach((player, side) => {
      player.button.addEventListener("click", () => this.select(side));
      player.audio.addEventListener("playing", () => this.#fetchAhead());
      player.audio.addEventListener("play", () => {
        this.#side = side;
        for (const other of this.#players) if (other !== player) other.audio.pause();
      });
    });
    everyTick((seconds) =>
      this.#players.forEach((player, side) => {
        const heard = player.heardIn(seconds);
        onTime(side, heard);
        onTry(side, player.hasFailed || player.isWaiting ? seconds : heard);
      }),
    );
  }

  get suspectSide() {
    const failed = this.#players.filter((player) => player.audio.error || player.isWaiting);
    return failed.length === 1 ? this.#players.indexOf(failed[0]) : failed.length ? null : this.#side;
  }

  isDeviceFit() {
    return Boolean(this.#players[0].audio.canPlayType("audio/mpeg"));
  }

  async isServed() {
    return (await Promise.all(this.#players.map((player) => player.isServed()))).every(Boolean);
  }

  show(urls, ahead = []) {
    this.#players.forEach((player, side) => player.load(urls[side]));
    this.#side = null;
    this.#ahead = [...ahead];
  }

  select(side) {
    const player = this.#players[side];
    if (player?.audio.paused) player.play();
    else player?.audio.pause();
  }

  focus() {
    this.#players[0].button.focus();
  }

  pause() {
    for (const player of this.#players) player.audio.pause();
  }

  stop() {
    for (const player of this.#players) player.stop();
  }

  async #fetchAhead() {
    for (const url of this.#ahead.splice(0)) {
      await fetch(url, { priority: "low" }).then((response) => response.blob()).catch(() => {});
    }
  }
}
