// Runs before a scene's own scripts. It gives the scene empty storage, and posts to the framing page
//   {paragone: "progress" | "load" | "heartbeat" | "leave", loaded, total, pending, failed, inputs, drawn, frames, time}
// "progress" comes four times a second until "load", which comes once the page has loaded and its fetches have
// settled. "heartbeat" then comes each second, unless the scene hangs. `loaded` and `total` are bytes of the scene's
// own files, which it need not all use; `pending` counts open fetches; `inputs` counts real clicks, wheel turns and keys.
// `failed` counts files that the network or a proxy failed to deliver, which is not the scene's fault.
// `drawn` turns true at the first 3D frame, which a scene that starts on a click has not drawn at "load", and is false
// while its context is lost. `frames` counts those drawn until `time`, in milliseconds, but not those of a worker.
// "leave" comes on Escape twice within a second: a scene can trap Tab, so a keyboard needs another way out.
// A scene can post the same messages, so they are hints: check `event.source`, and keep a deadline.
(() => {
  "use strict";
  const total = Number(document.currentScript.dataset.total);
  const root = new URL("..", document.currentScript.src).href;
  document.currentScript.remove();

  const define = (target, name, value) => Object.defineProperty(target, name, { value, configurable: true, writable: true });

  function memoryStorage() {
    const items = new Map();
    const methods = {
      getItem: (key) => items.get(String(key)) ?? null,
      setItem: (key, value) => void items.set(String(key), String(value)),
      removeItem: (key) => void items.delete(String(key)),
      clear: () => items.clear(),
      key: (index) => [...items.keys()][index] ?? null,
    };
    return new Proxy(Object.create(Storage.prototype), {
      get(target, key) {
        if (key === "length") return items.size;
        if (Object.hasOwn(methods, key)) return methods[key];
        return items.has(key) ? items.get(key) : target[key];
      },
      set: (_, key, value) => (methods.setItem(key, value), true),
      deleteProperty: (_, key) => (items.delete(key), true),
      has: (target, key) => items.has(key) || key in target,
      ownKeys: () => [...items.keys()],
      getOwnPropertyDescriptor: (_, key) =>
        items.has(key) ? { value: items.get(key), enumerable: true, configurable: true, writable: true } : undefined,
    });
  }

  function memoryCookies() {
    const jar = new Map();
    Object.defineProperty(document, "cookie", {
      configurable: true,
      get: () => [...jar.values()].join("; "),
      set(text) {
        const pair = String(text).split(";")[0].trim();
        const expires = /;\s*expires=([^;]*)/i.exec(text);
        const expired = /;\s*max-age=(0|-)/i.test(text) || (expires && Date.parse(expires[1]) < Date.now());
        if (expired) jar.delete(pair.split("=")[0]);
        else jar.set(pair.split("=")[0], pair);
      },
    });
  }

  // All scenes share one origin's databases, so each load has names of its own and clears out the others.
  function privateDatabases() {
    const mark = `${Math.random().toString(36).slice(2)}:`;
    const { open, deleteDatabase, databases } = IDBFactory.prototype;
    const isOurs = ({ name }) => name.startsWith(mark);
    const nameOf = Object.getOwnPropertyDescriptor(IDBDatabase.prototype, "name").get;
    Object.defineProperty(IDBDatabase.prototype, "name", {
      get() {
        return nameOf.call(this).replace(mark, "");
      },
    });
    Object.assign(IDBFactory.prototype, {
      open: (name, ...version) => open.call(indexedDB, mark + name, ...version),
      deleteDatabase: (name) => deleteDatabase.call(indexedDB, mark + name),
      databases: async () =>
        (await databases.call(indexedDB)).filter(isOurs).map((found) => ({ ...found, name: found.name.slice(mark.length) })),
    });
    const clearOut = async () => {
      for (const found of await databases.call(indexedDB)) if (!isOurs(found)) deleteDatabase.call(indexedDB, found.name);
    };
    if (parent === top) clearOut().catch(() => {});
  }

  define(window, "localStorage", memoryStorage());
  define(window, "sessionStorage", memoryStorage());
  memoryCookies();
  privateDatabases();

  // These outlive a load, and a voter on plain HTTP has none of them, so no scene may rely on them.
  for (const name of ["caches", "cookieStore", "SharedWorker"]) delete window[name];
  for (const name of ["serviceWorker", "storage", "storageBuckets"]) delete Navigator.prototype[name];

  // The content security policy does not cover WebRTC.
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection"]) {
    define(window, name, function () {
      dispatchEvent(new CustomEvent("securitypolicyviolation", { detail: "a WebRTC peer" }));
      throw new DOMException("A scene has no network.", "NotAllowedError");
    });
  }

  // A page that the scene frames reports its drawing and its failed files to the scene's first page.
  const DREW = Symbol.for("paragone.drew");
  const FAILED = Symbol.for("paragone.failed");
  let page = window;
  while (page.frameElement) page = page.parent;
  if (page === top) return;

  // A scene that takes the focus back whenever it loses it would trap the keyboard. Its call waits until the person returns.
  let hasLeft = false;
  let waitingFocus;
  addEventListener("blur", () => (hasLeft = true), true);
  addEventListener("pointerdown", ({ isTrusted }) => isTrusted && (hasLeft = false), true);
  addEventListener("focus", () => waitingFocus?.());
  for (const owner of [window, HTMLElement.prototype, SVGElement.prototype]) {
    const real = owner.focus;
    owner.focus = function (options) {
      const isAway = hasLeft && !page.document.hasFocus();
      waitingFocus = isAway ? () => owner.focus.call(this, options) : null;
      if (!isAway) real.call(this, options);
    };
  }

  // The calls that the checker takes for a frame. Only the first in each callback is looked into, as that is slow.
  const DRAWS = /^(clear|clearBuffer\w+|blitFramebuffer|draw(Range)?(Arrays|Elements)\w*)$/;
  let hasDrawn = false;
  function watch(owner, names, isFrame, counts = () => true) {
    for (const name of Object.keys(owner?.prototype ?? {}).filter((name) => names.test(name))) {
      const real = owner.prototype[name];
      owner.prototype[name] = function (first) {
        const result = real.apply(this, arguments);
        if (!hasDrawn && counts(this, first)) {
          hasDrawn = true;
          queueMicrotask(() => (hasDrawn = false));
          page[DREW]?.(isFrame);
        }
        return result;
      };
    }
  }
  function watchDraws(view) {
    const isOnCanvas = (gl) => !gl.isContextLost() && !gl.getParameter(gl.FRAMEBUFFER_BINDING);
    watch(view.WebGLRenderingContext, DRAWS, true, isOnCanvas);
    watch(view.WebGL2RenderingContext, DRAWS, true, isOnCanvas);
    watch(view.GPUCanvasContext, /^getCurrentTexture$/, true);
    watch(view.HTMLCanvasElement, /^transferControlToOffscreen$/, false);
    // A worker's frames arrive as bitmaps.
    watch(view.ImageBitmapRenderingContext, /^transferFromImageBitmap$/, true);
    watch(view.CanvasRenderingContext2D, /^drawImage$/, true, ({ canvas }, image) => canvas.isConnected && image instanceof view.ImageBitmap);
    // A frame that a script fills is not served, so it has no guard of its own.
    view.document.addEventListener("load", ({ target }) => /^(about|blob):/.test(target.contentDocument?.URL) && watchDraws(target.contentWindow), true);
  }
  watchDraws(window);

  // No status can also mean that the scene called it off. Fetches are judged below, where the two can be told apart.
  const isLost = ({ responseStatus, initiatorType }) =>
    responseStatus >= 500 || (responseStatus === 0 && ["script", "link", "img", "css"].includes(initiatorType));
  new PerformanceObserver((list) => {
    if (list.getEntries().some((file) => file.name.startsWith(root) && isLost(file))) page[FAILED]?.();
  }).observe({ type: "resource", buffered: true });
  // A module that is cut off half way, and any in a browser that reports no status.
  addEventListener("error", ({ target }) => target instanceof HTMLScriptElement && page[FAILED]?.(), true);

  if (page !== window) return;

  const received = new Map();
  let pending = 0;
  let inputs = 0;
  let failed = 0;
  define(window, FAILED, () => failed++);
  const isOwn = (url) => url.startsWith(root) && !url.startsWith(`${root}vendor/`) && !url.startsWith(`${root}.paragone/`);
  const count = (url, bytes) => isOwn(url) && received.set(url, Math.max(bytes, received.get(url) ?? 0));
  const observer = new PerformanceObserver((list) => list.getEntries().forEach((file) => count(file.name, file.decodedBodySize)));
  for (const type of ["navigation", "resource"]) observer.observe({ type, buffered: true });

  // The browser reports a file only when it is whole, and one model can be most of a scene.
  async function follow(response) {
    if (!isOwn(response.url) || !response.body) return;
    const reader = response.clone().body.getReader();
    for (let bytes = 0, part; !(part = await reader.read()).done; ) count(response.url, (bytes += part.value.length));
  }
  function isServed(resource) {
    const link = Object.assign(document.createElement("a"), { href: resource?.url ?? resource });
    return link.href.startsWith(root);
  }
  const realFetch = fetch;
  window.fetch = async (...request) => {
    pending++;
    let followed = Promise.resolve();
    const lose = (error) => (failed += error instanceof TypeError && isServed(request[0]));
    try {
      const response = await realFetch(...request);
      followed = follow(response).catch(lose);
      return response;
    } catch (error) {
      lose(error);
      throw error;
    } finally {
      followed.then(() => pending--);
    }
  };

  for (const type of ["pointerdown", "wheel", "keydown"]) {
    addEventListener(type, (event) => (inputs += event.isTrusted), { capture: true, passive: true });
  }

  let drawn = false;
  let frames = 0;
  let lastFrame;
  let isLoaded = false;
  define(window, DREW, (isFrame) => {
    const { currentTime } = document.timeline; // The same for all callbacks of one frame.
    frames += isFrame && currentTime !== lastFrame;
    lastFrame = currentTime;
    const isFirst = !drawn;
    drawn = true;
    if (isFirst && isLoaded) tell("heartbeat");
  });
  addEventListener("webglcontextlost", () => (drawn = false), true);

  const framer = parent;
  const later = setTimeout.bind(window);
  const now = performance.now.bind(performance);
  function tell(paragone) {
    const loaded = Math.min(total, [...received.values()].reduce((sum, bytes) => sum + bytes, 0));
    framer.postMessage({ paragone, loaded, total, pending, failed, inputs, drawn, frames, time: now() }, "*");
  }
  let escapedAt = -Infinity;
  function watchEscape({ key, repeat, timeStamp }) {
    if (repeat) return;
    const isSecond = key === "Escape" && timeStamp - escapedAt < 1000;
    escapedAt = key === "Escape" && !isSecond ? timeStamp : -Infinity;
    if (isSecond) tell("leave");
  }
  addEventListener("keydown", watchEscape, { capture: true, passive: true });
  function beat() {
    tell("heartbeat");
    later(beat, 1000);
  }
  (function watchLoading(wasQuiet) {
    const quiet = document.readyState === "complete" && pending === 0;
    isLoaded = quiet && wasQuiet;
    tell(isLoaded ? "load" : "progress");
    if (isLoaded) later(beat, 1000);
    else later(watchLoading, 250, quiet);
  })(false);
})();
