// A staff page and a scene use the same keys. So the keyboard belongs to one or the other, and a scene that calls
// focus() does not gain it. chord.js keeps a game's keys from deciding while the page has them.
const MOVEMENT_KEYS = /^[wsd]$/i;
const DOUBLE_ESCAPE_MS = 1000;
const TAB_MS = 300;
const WATCH_MS = 100;
// No attribute or policy keeps a frame from calling focus(). One that does it this often is stopped.
const MOST_GRABS = 3;
const GRAB_MEMORY_MS = 5000;

export class KeyboardOwner {
  #root;
  #player;
  #lastFocused = null;
  #escapedAt = -Infinity;
  #tabbedAt = -Infinity;
  #grabs = [];
  #note = Object.assign(document.createElement("p"), { className: "keyboard-note", role: "status" });

  constructor(root, player) {
    this.#root = root;
    this.#player = player;
    root.querySelector("[data-part=screen]").append(this.#note);
    this.#giveToPage();
    root.addEventListener("click", () => this.giveToScene(), { capture: true });
    for (const type of ["pointerdown", "click"]) {
      addEventListener(type, ({ target }) => root.contains(target) || this.#giveToPage(), { capture: true });
    }
    addEventListener("keydown", (event) => this.#onKey(event), { capture: true });
    addEventListener("message", ({ source, data }) => {
      if (data?.paragone === "leave" && source === this.#frame?.contentWindow) this.#giveToPage();
    }, { capture: true });
    addEventListener("focusin", ({ target }) => target !== this.#frame && (this.#lastFocused = target));
    addEventListener("focusout", () => setTimeout(() => document.activeElement === document.body && (this.#lastFocused = null)));
    addEventListener("blur", () => setTimeout(() => this.#watch()));
    setInterval(() => this.#watch(), WATCH_MS);
  }

  giveToScene() {
    this.#root.dataset.keyboard = "scene";
    this.#note.textContent = "Keys go to the scene. Press Esc twice, or click outside it, to take them back.";
    if (this.#root.dataset.state === "stopped") this.#player.restart();
    this.#player.focus();
  }

  #giveToPage() {
    if (this.#root.dataset.keyboard === "page") return;
    this.#root.dataset.keyboard = "page";
    this.#note.textContent = "Click the scene, or press 1, to play it.";
    if (document.activeElement === this.#frame) this.#takeFocus(null);
  }

  get #frame() {
    return this.#root.querySelector("iframe");
  }

  get #isScenes() {
    return this.#root.dataset.keyboard === "scene";
  }

  #takeFocus(element) {
    this.#frame?.blur();
    window.focus();
    element?.focus({ preventScroll: true });
  }

  #onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || /^F\d+$/.test(event.key)) return;
    // One Tab has already left the scene, or the page would not hear this one.
    if (event.key === "Tab" && event.target !== document.body) this.#giveToPage();
    if (!this.#isScenes) {
      if (event.key === "Tab") this.#tabbedAt = performance.now();
      // Whoever presses these thinks that the scene has the keyboard, and A will come next.
      if (MOVEMENT_KEYS.test(event.key) && !event.target.closest("input, select, textarea")) this.giveToScene();
      return;
    }
    event.preventDefault();
    event.stopImmediatePropagation();
    if (event.key !== "Escape" || event.repeat) return this.#root.dataset.state === "stalled" || this.#player.focus();
    if (event.timeStamp - this.#escapedAt < DOUBLE_ESCAPE_MS) this.#giveToPage();
    this.#escapedAt = event.timeStamp;
  }

  #watch() {
    if (document.activeElement !== this.#frame) return;
    // A hung scene would never report Escape.
    if (this.#isScenes) return this.#root.dataset.state === "stalled" && this.#takeFocus(null);
    const now = performance.now();
    if (now - this.#tabbedAt < TAB_MS && !this.#lastFocused?.matches("input")) return this.giveToScene();
    this.#grabs = [...this.#grabs.filter((time) => now - time < GRAB_MEMORY_MS), now];
    const element = this.#lastFocused;
    if (this.#grabs.length >= MOST_GRABS || element?.matches("input")) {
      this.#player.stop();
      this.#root.dataset.state = "stopped";
      this.#note.textContent = "The scene took the keyboard unasked, so it was stopped. Click here, or press 1, to play it.";
    }
    this.#takeFocus(element);
  }
}
