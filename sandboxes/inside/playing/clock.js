// A 60 Hz clock that moves only when `tick` is called. All the frames of a scene share one.
function createClock() {
  const STEP = 1000 / 60;
  const realNow = performance.now.bind(performance);
  const realFrame = requestAnimationFrame.bind(window);
  const [realTimeout, RealPromise] = [setTimeout.bind(window), Promise];
  const channel = new MessageChannel();
  const timers = new Map();
  const frameCallbacks = new Map();
  let time = realNow();
  let [latest, reads, begun] = [time, 0, time];
  let [lastId, nesting] = [0, 0];

  // Promises, input and downloads get their turn between callbacks, as they do in a browser.
  const nextTask = () => new RealPromise((done) => ((channel.port1.onmessage = done), channel.port2.postMessage(0)));
  const nextRealFrame = () => new RealPromise((done) => (realFrame(done), realTimeout(done, 500)));

  function call({ owner, callback }, ...parameters) {
    [reads, begun] = [0, realNow()];
    try {
      if (typeof callback === "function") callback.apply(owner, parameters);
      else owner.eval(String(callback));
    } catch (error) {
      owner.reportError(error);
    }
  }

  function schedule(id, timer) {
    timers.set(id, { ...timer, due: time + Math.max(timer.delay, nesting > 5 ? 4 : 0), nesting: nesting + 1 });
    return id;
  }

  async function runTimers(until) {
    for (;;) {
      let id, first;
      for (const [key, timer] of timers) if (timer.due <= until && !(first?.due <= timer.due)) [id, first] = [key, timer];
      if (!first) return;
      [time, nesting] = [Math.max(time, first.due), first.nesting];
      timers.delete(id);
      if (first.repeats) schedule(id, first);
      call(first, ...first.parameters);
      await nextTask();
      nesting = 0;
    }
  }

  // The browser's own timeline stands still. Says whether an animation has ended, whose events need a real frame.
  function runAnimations(elapsed) {
    let hasEnded = false;
    for (const animation of [...clock.roots].flatMap((root) => root.getAnimations())) {
      if (animation.playState !== "running" || typeof animation.currentTime !== "number") continue;
      animation.currentTime += elapsed * animation.playbackRate;
      hasEnded ||= animation.playState === "finished";
    }
    return hasEnded;
  }

  const clock = {
    frame: 0,
    epoch: Date.now() - time,
    roots: new Set(),
    realNow,
    nextRealFrame,

    // A loop that works until the clock has moved must end, so each reading takes a little time.
    now() {
      const overrun = ++reads > 100 ? Math.max(0, realNow() - begun - 50) : 0;
      return (latest = Math.max(latest, time + reads / 1000 + overrun));
    },
    setTimer: (timer) => schedule(++lastId, { ...timer, delay: Math.max(0, timer.delay | 0) }),
    clearTimer: (id) => void timers.delete(Number(id)),
    requestFrame: (request) => (frameCallbacks.set(++lastId, request), lastId),
    cancelFrame: (id) => void frameCallbacks.delete(id),

    async tick() {
      const [start, end] = [time, Math.max(time + STEP, latest)];
      await runTimers(end);
      time = end;
      if (runAnimations(end - start)) await nextRealFrame();
      for (const [id, request] of [...frameCallbacks]) {
        if (frameCallbacks.delete(id)) await call(request, time);
      }
      await nextTask();
      clock.frame++;
    },
    // Real time that passed between two runs is not the scene's.
    resume: () => void ([reads, begun] = [0, realNow()]),
    pause: () => void ([reads, begun] = [0, Infinity]),
  };
  return clock;
}

// Gives this window's scripts the virtual clock in place of each real one.
function useClock(clock) {
  const getter = (owner, name, get) => Object.defineProperty(owner, name, { get, configurable: true, enumerable: true });
  const timer = (repeats) => (callback, delay, ...parameters) => clock.setTimer({ owner: window, callback, delay, parameters, repeats });
  const today = () => Math.floor(clock.epoch + clock.now());

  Object.assign(window, {
    setTimeout: timer(false),
    setInterval: timer(true),
    clearTimeout: clock.clearTimer,
    clearInterval: clock.clearTimer,
    requestAnimationFrame: (callback) => clock.requestFrame({ owner: window, callback }),
    cancelAnimationFrame: clock.cancelFrame,
    requestIdleCallback: (callback) =>
      timer(false)(() => {
        const end = clock.now() + 10;
        callback({ didTimeout: false, timeRemaining: () => Math.max(0, end - clock.now()) });
      }, 10),
    cancelIdleCallback: clock.clearTimer,
  });
  Performance.prototype.now = clock.now;
  getter(AnimationTimeline.prototype, "currentTime", clock.now);

  Date.now = today;
  window.Date = Date.prototype.constructor = new Proxy(Date, {
    construct: (Real, parameters, target) => Reflect.construct(Real, parameters.length ? parameters : [today()], target),
    apply: (Real) => new Real(today()).toString(),
  });

  const firstRead = new WeakMap();
  const since = (thing) => firstRead.get(thing) ?? (firstRead.set(thing, clock.now()), firstRead.get(thing));
  getter(Event.prototype, "timeStamp", function () {
    return since(this);
  });
  getter(AudioContext.prototype, "currentTime", function () {
    return (-since(this) + clock.now()) / 1000;
  });

  clock.roots.add(document);
  const { attachShadow } = Element.prototype;
  Element.prototype.attachShadow = function (options) {
    const root = attachShadow.call(this, options);
    clock.roots.add(root);
    return root;
  };
}
