// Sets up a frame or a worker for play, before the probe and the scene. The scene's own frame gets the `game`.
const KEY = Symbol.for("paragone.game");
const report = globalThis.paragoneReport;

// `around` is given the real call to make, its `this` and its parameters.
function wrap(owner, name, around) {
  const real = owner?.[name];
  if (!real) return;
  owner[name] = function (...parameters) {
    return around(() => real.apply(this, parameters), this, ...parameters);
  };
}

// A scene may take another path on a software renderer, which no voter would run.
function reportAGpu() {
  const NAMES = { 0x9245: "Google Inc. (NVIDIA)", 0x9246: "ANGLE (NVIDIA, NVIDIA GeForce RTX 3060 Direct3D11 vs_5_0 ps_5_0, D3D11)" };
  for (const context of [globalThis.WebGLRenderingContext, globalThis.WebGL2RenderingContext]) {
    wrap(context?.prototype, "getParameter", (call, _, name) => NAMES[name] ?? call());
  }
  for (const canvas of [globalThis.HTMLCanvasElement, globalThis.OffscreenCanvas].filter(Boolean)) {
    const { getContext } = canvas.prototype;
    canvas.prototype.getContext = function (kind, options) {
      return getContext.call(this, kind, options?.failIfMajorPerformanceCaveat ? { ...options, failIfMajorPerformanceCaveat: false } : options);
    };
  }
  if (globalThis.Navigator) Object.defineProperty(Navigator.prototype, "webdriver", { get: () => false });
}

// The same steps then give the same game.
function seedRandom() {
  let state = 1;
  const next = () => (state = (state * 48271) % 2147483647) / 2147483647;
  for (let round = 0; round < 4; round++) next();
  Math.random = next;
}

function watchRealTime() {
  const told = new Set();
  const tell = (what) => told.has(what) || (told.add(what), report(`realtime:${what}`));
  if (!globalThis.document) {
    let timers = 0;
    wrap(globalThis, "setInterval", (call) => (tell("worker"), call()));
    for (const name of ["setTimeout", "requestAnimationFrame"]) wrap(globalThis, name, (call) => (++timers > 10 && tell("worker"), call()));
    return;
  }
  wrap(HTMLMediaElement.prototype, "play", (call, media) => (media.localName === "video" && tell("video"), call()));
  addEventListener("playing", ({ target }) => target.localName === "video" && tell("video"), true);
  for (const name of Object.keys(AnalyserNode.prototype).filter((name) => name.startsWith("get"))) {
    wrap(AnalyserNode.prototype, name, (call) => (tell("sound"), call()));
  }
}

function createGame() {
  const clock = createClock();
  const { MouseEvent, PointerEvent } = window;
  let [spent, allowed] = [0, Infinity];
  const game = {
    clock,
    queues: new WeakMap(),
    contexts: [],
    keptFrame: -1,
    isShortOfTime: false,
    hasReadStale: false,

    // Counts the time of draws that only later frames need.
    spend(milliseconds) {
      spent += milliseconds;
      game.isShortOfTime ||= spent > allowed;
    },

    async run(ticks, keepsLast, allowedSeconds) {
      allowed = 1000 * allowedSeconds;
      if (keepsLast) game.keptFrame = clock.frame + ticks - 1;
      clock.resume();
      for (let tick = 0; tick < ticks; tick++) {
        await clock.tick();
        if (!SKIPS_DRAWS) await clock.nextRealFrame();
      }
      clock.pause();
    },

    // Draws what the canvases would show by now. Says whether that is exact.
    present() {
      const exact = game.contexts.map((context) => game.queues.get(context.deref())?.present() ?? true);
      return exact.every(Boolean) && !game.hasReadStale;
    },

    // A locked pointer has no position, so its events go straight to the element that holds it.
    sendToLock(types, options) {
      const holder = [...clock.roots].map((root) => root.pointerLockElement).find(Boolean);
      for (const type of holder ? types : []) {
        const Kind = type.startsWith("pointer") ? PointerEvent : MouseEvent;
        holder.dispatchEvent(new Kind(type, { bubbles: true, cancelable: true, composed: true, pointerId: 1, pointerType: "mouse", isPrimary: true, ...options }));
      }
      return Boolean(holder);
    },
  };
  return game;
}

function gameOfParent() {
  try {
    return parent[KEY];
  } catch {
    report("realtime:frame");
  }
}

if (report && !globalThis[KEY]) {
  const isScene = globalThis.document && window !== top;
  const game = isScene && (parent === top ? createGame() : gameOfParent());
  if (game) {
    Object.defineProperty(window, KEY, { value: game });
    useClock(game.clock);
    if (SKIPS_DRAWS) deferWebGl(game);
    if (parent === top) report("game");
  }
  reportAGpu();
  seedRandom();
  watchRealTime();
}
