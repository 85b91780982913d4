// Runs first in every frame and worker, and tells the checker what happens there as "kind:detail".
(function (probe) {
  const binding = globalThis.paragoneReport;
  if (!binding) return;
  delete globalThis.paragoneReport;
  try {
    probe((kind, detail = "") => binding(`${kind}:${detail}`));
  } catch (error) {
    binding(`fault:${error}`);
  }
})((tell) => {
  "use strict";
  const { Event, setTimeout } = globalThis; // A page may take these names for things of its own.
  const soon = queueMicrotask.bind(globalThis);
  const now = performance.now.bind(performance);
  const inWorker = !globalThis.document;
  const isPlayed = Symbol.for("paragone.game") in globalThis; // On the virtual clock, where few frames are really drawn.

  function after(owner, name, watch) {
    const real = owner?.[name];
    if (!real) return;
    owner[name] = function (...parameters) {
      const result = real.apply(this, parameters);
      watch(this, result, parameters[0]);
      return result;
    };
  }

  // A draw call only queues work. Reading a pixel waits until the frame is really there.
  function finish(gl) {
    const target = gl.READ_FRAMEBUFFER ?? gl.FRAMEBUFFER;
    const framebuffer = gl.getParameter(gl.READ_FRAMEBUFFER_BINDING ?? gl.FRAMEBUFFER_BINDING);
    const buffer = gl.PIXEL_PACK_BUFFER && gl.getParameter(gl.PIXEL_PACK_BUFFER_BINDING);
    if (framebuffer) gl.bindFramebuffer(target, null);
    if (buffer) gl.bindBuffer(gl.PIXEL_PACK_BUFFER, null);
    gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));
    if (buffer) gl.bindBuffer(gl.PIXEL_PACK_BUFFER, buffer);
    if (framebuffer) gl.bindFramebuffer(target, framebuffer);
  }

  // The inspector reads these marks: a name for a canvas that is drawn on here, and "copy" for one that is sent frames.
  const names = new WeakMap();
  const mark = (canvas, value) => canvas.setAttribute?.("data-paragone-3d", value);
  const [finished, drawing] = [new WeakSet(), new WeakSet()];
  let drewAt = 0;
  function drew(gl) {
    if (drawing.has(gl) || gl.getParameter(gl.FRAMEBUFFER_BINDING) || gl.isContextLost()) return;
    drawing.add(gl);
    drewAt ||= now();
    soon(() => {
      drawing.delete(gl);
      if (!finished.has(gl) && !isPlayed) finish(gl);
      finished.add(gl);
      tell("frame", `${names.get(gl.canvas)} ${gl.canvas.width * gl.canvas.height}`);
    });
  }

  // A page need not look at the compiler's log, and then the browser only warns.
  const tried = new WeakSet();
  function used(gl, _, program) {
    if (!program || tried.has(program)) return;
    tried.add(program);
    if (gl.getProgramParameter(program, gl.LINK_STATUS) !== false || gl.isContextLost()) return;
    const logs = gl.getAttachedShaders(program).map((shader) => gl.getShaderInfoLog(shader));
    tell("shader", logs.join("").trim() || gl.getProgramInfoLog(program));
  }

  const owners = new WeakMap();
  const DRAWS = /^(clear|clearBuffer\w+|blitFramebuffer|(multiD|d)raw(Range)?(Arrays|Elements)\w*)$/;
  function watchDraws(prototype, contextOf) {
    for (const name of Object.keys(prototype)) if (DRAWS.test(name)) after(prototype, name, (self) => drew(contextOf(self)));
  }
  const extensions = new WeakSet();
  for (const { prototype } of [globalThis.WebGLRenderingContext, globalThis.WebGL2RenderingContext].filter(Boolean)) {
    watchDraws(prototype, (gl) => gl);
    after(prototype, "useProgram", used);
    after(prototype, "getExtension", (gl, extension) => {
      if (!extension) return;
      owners.set(extension, gl);
      const methods = Object.getPrototypeOf(extension);
      if (!extensions.has(methods)) watchDraws(methods, (self) => owners.get(self));
      extensions.add(methods);
    });
  }

  function gaveContext(canvas, context, kind) {
    if (!context || kind === "2d" || names.has(canvas)) return;
    if (kind === "bitmaprenderer") return mark(canvas, "copy");
    names.set(canvas, crypto.getRandomValues(new Uint32Array(1)).join());
    mark(canvas, names.get(canvas));
    canvas.addEventListener("webglcontextlost", () => tell("lost", names.get(canvas)), true);
  }
  for (const { prototype } of [globalThis.HTMLCanvasElement, globalThis.OffscreenCanvas].filter(Boolean)) {
    after(prototype, "getContext", gaveContext);
    after(prototype, "transferControlToOffscreen", (canvas) => mark(canvas, "copy"));
  }
  const copies = new WeakSet();
  function painted({ canvas }, _, source) {
    const mayBe3d = names.has(source) || copies.has(source) || source instanceof ImageBitmap || source instanceof ImageData;
    if (mayBe3d && !copies.has(canvas)) copies.add(canvas), mark(canvas, "copy");
  }
  for (const context of [globalThis.CanvasRenderingContext2D, globalThis.OffscreenCanvasRenderingContext2D]) {
    for (const name of ["drawImage", "putImageData"]) after(context?.prototype, name, painted);
  }

  // Signs and labels in a scene are text that the page's elements do not hold.
  const MOST_TEXTS = 2000;
  const written = new Set();
  for (const context of [globalThis.CanvasRenderingContext2D, globalThis.OffscreenCanvasRenderingContext2D]) {
    for (const name of ["fillText", "strokeText"]) {
      after(context?.prototype, name, (_, __, text) => {
        if (written.size >= MOST_TEXTS || written.has(text)) return;
        written.add(text);
        tell("text", text);
      });
    }
  }

  addEventListener("securitypolicyviolation", (event) => tell("blocked", event.blockedURI ?? event.detail), true);
  if (inWorker) return;

  if (window === top) {
    addEventListener("message", ({ data }) => data?.paragone === "load" && tell("loaded"));
    return;
  }

  // The guard refuses these in the scene's own files, but is not in the empty frames that a script makes.
  after(window.RTCPeerConnection?.prototype, "setLocalDescription", () => tell("blocked", "a WebRTC peer"));

  // While a heavy scene draws, each thing that the checker asks would wait for a frame. So its animation frames are
  // held back while the checker looks, and for a moment after each slow one.
  const [SLOW_FRAME, REST] = [2000, 700];
  if (!isPlayed) {
    const [request, cancel] = [requestAnimationFrame.bind(window), cancelAnimationFrame.bind(window)];
    const waiting = new Map();
    let [isHeld, isResting] = [false, false];
    function release() {
      for (const [id, callback] of waiting) request((time) => waiting.delete(id) && pass(id, callback, time));
    }
    function pass(id, callback, time) {
      if (drewAt && drewAt < time) {
        if (now() - drewAt > SLOW_FRAME) (isResting = true), setTimeout(() => ((isResting = false), release()), REST);
        drewAt = 0;
      }
      if (isHeld || isResting) waiting.set(id, callback);
      else callback(time);
    }
    window.requestAnimationFrame = (callback) => {
      const id = request(typeof callback === "function" ? (time) => pass(id, callback, time) : callback);
      return id;
    };
    window.cancelAnimationFrame = (id) => (waiting.delete(id), cancel(id));
    addEventListener("paragone-hold", () => (isHeld = true));
    addEventListener("paragone-release", () => ((isHeld = false), release()));
  }

  // A real pointer lock starves the headless browser of frames.
  let locked = null;
  function lock(element) {
    locked = element;
    setTimeout(() => document.dispatchEvent(new Event("pointerlockchange", { bubbles: true })));
  }
  Object.defineProperty(Document.prototype, "pointerLockElement", { configurable: true, get: () => locked });
  Document.prototype.exitPointerLock = () => lock(null);
  Element.prototype.requestPointerLock = async function () {
    lock(this);
  };
});
