// Holds one context's commands back for some frames. By then it is plain which draws were painted over before anything
// read them, and those are left out. Where a draw is left out on a guess, or to save time, its surfaces turn `stale`,
// as does all that is drawn from them. A picture of a stale canvas is approximate.
function createQueue(gl, real, game) {
  const GL = WebGL2RenderingContext;
  const [MOST_FRAMES, MOST_BYTES] = [24, 2 ** 28];
  const RECURRING = 8; // Frames. A surface that is drawn on less often holds something baked.
  const { clock } = game;
  const surfaces = trackSurfaces(gl, real);
  const preserves = real.getContextAttributes.call(gl)?.preserveDrawingBuffer;
  let frames = []; // Each has its number, its commands and their bytes.
  let canvasDrawnAt = -1;
  let pixel;

  // A surface is transient when frame after frame has replaced it without reading what the one before left there.
  function noteUse({ reads, writes, replaces }) {
    const { frame } = clock;
    for (const surface of reads) if (surface.replacedAt !== frame) surface.streak = 0;
    for (const surface of replaces) {
      if (surface.isCanvas && surface.replacedAt < frame - 1) surface.streak = 0;
      if (surface.replacedAt !== frame) surface.streak++;
      surface.replacedAt = frame;
    }
    for (const surface of writes) {
      if (surface.replacedAt !== frame) surface.streak = 0;
      if (surface.writtenAt !== frame) surface.frames++;
      surface.writtenAt = frame;
    }
  }

  // The guess, for what is still on a surface at the end of the queue.
  function mayBeRead(surface, frame) {
    if (surface.streak < 2) return true;
    if (surface.isCanvas) return frame.isKept || surface.replacedAt < clock.frame - 1;
    return frame.isKept && frame.number === clock.frame;
  }

  function markNeeded(wanted) {
    const needed = new Map(wanted.map((surface) => [surface, true]));
    for (const frame of frames.toReversed()) {
      for (let index = frame.commands.length; index--; ) {
        const { effect } = frame.commands[index];
        if (!effect) continue;
        effect.isNeeded = effect.pinned || effect.writes.some((surface) => needed.get(surface) ?? mayBeRead(surface, frame));
        for (const surface of effect.replaces) needed.set(surface, false);
        if (effect.isNeeded) for (const surface of effect.reads) needed.set(surface, true);
      }
    }
  }

  // A draw call only queues work. Reading a pixel waits until it is done.
  function finish() {
    const call = (name, ...parameters) => real[name].apply(gl, parameters);
    const isNew = gl instanceof GL;
    const target = isNew ? GL.READ_FRAMEBUFFER : GL.FRAMEBUFFER;
    const framebuffer = call("getParameter", isNew ? GL.READ_FRAMEBUFFER_BINDING : GL.FRAMEBUFFER_BINDING);
    const buffer = isNew && call("getParameter", GL.PIXEL_PACK_BUFFER_BINDING);
    const isFirst = !pixel;
    call("bindFramebuffer", target, (pixel ??= call("createFramebuffer")));
    if (isFirst) {
      const [before, storage] = [call("getParameter", GL.RENDERBUFFER_BINDING), call("createRenderbuffer")];
      call("bindRenderbuffer", GL.RENDERBUFFER, storage);
      call("renderbufferStorage", GL.RENDERBUFFER, GL.RGBA4, 1, 1);
      call("framebufferRenderbuffer", target, GL.COLOR_ATTACHMENT0, GL.RENDERBUFFER, storage);
      call("bindRenderbuffer", GL.RENDERBUFFER, before);
    }
    if (buffer) call("bindBuffer", GL.PIXEL_PACK_BUFFER, null);
    call("readPixels", 0, 0, 1, 1, GL.RGBA, GL.UNSIGNED_BYTE, new Uint8Array(4));
    if (buffer) call("bindBuffer", GL.PIXEL_PACK_BUFFER, buffer);
    call("bindFramebuffer", target, framebuffer);
  }

  function runFrame(frame, isForScript) {
    const started = clock.realNow();
    const isExtra = (surface) => surface.frames > RECURRING && (isForScript || frame.number < surface.writtenAt);
    let hasExtra = false;
    for (const { method, owner, parameters, effect } of frame.commands) {
      if (effect) {
        const extra = !frame.isKept && effect.writes.length > 0 && effect.writes.every(isExtra);
        const runs = effect.isNeeded && !(extra && game.isShortOfTime);
        const isStale = !runs || effect.reads.some((surface) => surface.stale);
        for (const surface of effect.replaces) surface.stale = false;
        if (isStale) for (const surface of effect.writes) surface.stale = true;
        if (isStale && effect.pinned && method) game.hasReadStale = true;
        if (!runs) continue;
        hasExtra ||= extra;
        if (method && effect.writes.includes(surfaces.canvas)) canvasDrawnAt = frame.number;
      }
      try {
        method?.apply(owner, parameters);
      } catch (error) {
        reportError(error);
      }
    }
    if (!hasExtra) return;
    finish();
    game.spend(clock.realNow() - started);
  }

  function run(count, wanted, isForScript) {
    markNeeded(wanted);
    for (const frame of frames.splice(0, count)) runFrame(frame, isForScript);
  }

  function push(command, bytes = 0) {
    if (frames.at(-1)?.number !== clock.frame) {
      const held = frames.reduce((sum, frame) => sum + frame.bytes, 0);
      if (frames.length >= MOST_FRAMES || held > MOST_BYTES) run(Math.ceil(frames.length / 2), [], false);
      frames.push({ number: clock.frame, isKept: game.keptFrame === clock.frame, commands: [], bytes: 0 });
    }
    if (command.effect) noteUse(command.effect);
    frames.at(-1).commands.push(command);
    frames.at(-1).bytes += bytes;
  }

  return {
    surfaces,

    add(command, bytes) {
      // The browser clears the canvas between frames.
      if (!preserves && surfaces.canvas.replacedAt !== clock.frame && command.effect?.writes.some((surface) => surfaces.screen.includes(surface))) {
        push({ effect: { reads: [], writes: [], replaces: surfaces.screen } });
      }
      push(command, bytes);
      // It would also clear half a frame, so one that has begun to reach the canvas is not held back.
      if (canvasDrawnAt === clock.frame && command.effect && !game.isShortOfTime) run(frames.length, [surfaces.canvas], true);
    },

    // Before a script is told anything that depends on the commands so far.
    catchUp(wanted = []) {
      run(frames.length, wanted, true);
      game.hasReadStale ||= wanted.some((surface) => surface.stale);
    },

    // Says whether the canvas is as it would be had every frame been drawn.
    present() {
      run(frames.length, [surfaces.canvas], false);
      if (gl.isContextLost()) return true;
      finish();
      return !surfaces.canvas.stale;
    },
  };
}
