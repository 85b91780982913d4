// Follows one WebGL context's state, to say what each command does to the surfaces that can be drawn on: the canvas,
// and each part of a texture or renderbuffer. An effect has the surfaces that the command `reads` and `writes`, and
// those that it `replaces`, of which nothing earlier survives. A `pinned` command has results outside the surfaces.
function trackSurfaces(gl, real) {
  const GL = WebGL2RenderingContext;
  const [COLOR, DEPTH, STENCIL] = [GL.COLOR_BUFFER_BIT, GL.DEPTH_BUFFER_BIT, GL.STENCIL_BUFFER_BIT];
  const TARGETS = { "2D_ARRAY": GL.TEXTURE_2D_ARRAY, "2D": GL.TEXTURE_2D, "3D": GL.TEXTURE_3D, CUBE: GL.TEXTURE_CUBE_MAP };
  const SAMPLED = new Map(Object.keys(GL).map((name) => [GL[name], /SAMPLER_(2D_ARRAY|2D|3D|CUBE)/.exec(name)?.[1]]).filter(([, kind]) => kind));

  const cached = (make, cache = new WeakMap()) => (key) => cache.get(key) ?? (cache.set(key, make(key)), cache.get(key));
  const imageOf = cached(() => ({ parts: new Map(), size: [Infinity, Infinity] }));
  const framebufferOf = cached(() => ({ points: new Map(), drawn: [GL.COLOR_ATTACHMENT0] }));
  const newSurface = (more) => ({ stale: false, frames: 0, writtenAt: -1, replacedAt: -1, streak: 0, ...more });
  function surfaceOf(object, part, level = 0) {
    const image = imageOf(object);
    if (!image.parts.has(part)) image.parts.set(part, newSurface({ size: () => image.size.map((side) => side / 2 ** level) }));
    return image.parts.get(part);
  }

  const size = () => [gl.drawingBufferWidth, gl.drawingBufferHeight];
  const screen = framebufferOf(gl);
  const canvas = newSurface({ size, isCanvas: true });
  screen.points.set(GL.COLOR_ATTACHMENT0, canvas).set(GL.DEPTH_ATTACHMENT, newSurface({ size })).set(GL.STENCIL_ATTACHMENT, newSurface({ size }));

  const programOf = cached((program) => {
    const samplers = new Map();
    for (let index = real.getProgramParameter.call(gl, program, GL.ACTIVE_UNIFORMS); index-- > 0; ) {
      const { name, type, size } = real.getActiveUniform.call(gl, program, index);
      const target = TARGETS[SAMPLED.get(type)];
      if (target) samplers.set(name.replace(/\[0\]$/, ""), { target, units: Array(size).fill(0) });
    }
    return samplers;
  }, new WeakMap());
  const [locations, discards] = [new WeakMap(), new WeakSet()];

  const textures = new Map();
  const enabled = new Set();
  let [bound, drawing, reading] = [null, screen, screen];
  let [unit, renderbuffer, program, pins] = [0, null, null, 0];
  let [viewport, scissor] = [[0, 0, ...size()], [0, 0, ...size()]];
  let [writesColor, writesDepth] = [true, true];

  const isFace = (target) => target >= GL.TEXTURE_CUBE_MAP_POSITIVE_X && target <= GL.TEXTURE_CUBE_MAP_NEGATIVE_Z;
  const texture = (target, at = unit) => textures.get(at * 0x10000 + (isFace(target) ? GL.TEXTURE_CUBE_MAP : target));
  const partsOf = (object) => (object ? [...imageOf(object).parts.values()] : []);
  const covers = ([x, y, width, height], surface) => ((([across, down]) => x <= 0 && y <= 0 && x + width >= across && y + height >= down))(surface.size());
  const isUnclipped = (surface) => !enabled.has(GL.SCISSOR_TEST) || covers(scissor, surface);

  function attached({ points, drawn }, bits, colors = drawn) {
    const wanted = [...(bits & COLOR ? colors : []), bits & DEPTH && GL.DEPTH_ATTACHMENT, bits & STENCIL && GL.STENCIL_ATTACHMENT];
    return wanted.map((point) => points.get(point)).filter(Boolean);
  }
  const readable = (bits = COLOR) => attached(reading, bits, [...reading.points.keys()].filter((point) => point < GL.DEPTH_ATTACHMENT));

  function attach(target, point, object, part, level) {
    const { points } = target === GL.READ_FRAMEBUFFER ? reading : drawing;
    for (const each of point === GL.DEPTH_STENCIL_ATTACHMENT ? [GL.DEPTH_ATTACHMENT, GL.STENCIL_ATTACHMENT] : [point]) {
      if (object) points.set(each, surfaceOf(object, each === GL.STENCIL_ATTACHMENT ? "stencil" : part, level));
      else points.delete(each);
    }
  }

  function clear(bits, colors) {
    const unmasked = (writesColor ? COLOR : 0) | (writesDepth ? DEPTH : 0) | STENCIL;
    return { reads: [], writes: attached(drawing, bits, colors), replaces: attached(drawing, bits & unmasked, colors).filter(isUnclipped) };
  }
  function clearBuffer(buffer, index) {
    const bits = { [GL.COLOR]: COLOR, [GL.DEPTH]: DEPTH, [GL.STENCIL]: STENCIL }[buffer] ?? DEPTH | STENCIL;
    return clear(bits, [drawing.drawn[index]]);
  }

  function draw(isOneTriangle) {
    const reads = [];
    for (const { target, units } of program ? programOf(program).values() : []) {
      for (const at of units) reads.push(...partsOf(texture(target, at)));
    }
    const colors = attached(drawing, COLOR);
    // Post-processing paints over its target with one opaque triangle, and need not clear it first.
    const isOpaque = writesColor && !enabled.has(GL.BLEND) && !enabled.has(GL.STENCIL_TEST) && !discards.has(program);
    if (isOneTriangle && isOpaque && !pins && colors.length && colors.every((color) => covers(viewport, color) && isUnclipped(color))) {
      return { reads, writes: colors, replaces: colors };
    }
    const tested = attached(drawing, (enabled.has(GL.DEPTH_TEST) ? DEPTH : 0) | (enabled.has(GL.STENCIL_TEST) ? STENCIL : 0));
    return { reads: [...reads, ...tested], writes: [...colors, ...tested], replaces: [], pinned: pins > 0 };
  }

  function copy(target, level, part, box) {
    if (!texture(target)) return;
    const surface = surfaceOf(texture(target), `${part}/${level}`, level);
    return { reads: readable(COLOR | DEPTH), writes: [surface], replaces: covers(box, surface) ? [surface] : [] };
  }

  function setSize(object, level, width, height) {
    if (object && !level && typeof height === "number") imageOf(object).size = [width, height];
  }
  function setUnits(location, units) {
    const place = location && locations.get(location);
    const sampler = place && programOf(place.program).get(place.name);
    if (sampler) [...units].forEach((value, index) => (sampler.units[place.index + index] = value));
  }
  const discard = (object) => ({ reads: [], writes: [], replaces: partsOf(object), pinned: true });
  const allocate = (target, _, __, width, height) => setSize(texture(target), 0, width, height);

  // By the command's name, less an extension's suffix.
  const commands = {
    activeTexture: (name) => void (unit = name - GL.TEXTURE0),
    bindTexture: (target, object) => void textures.set(unit * 0x10000 + target, object),
    bindRenderbuffer: (_, object) => void (renderbuffer = object),
    bindFramebuffer(target, object) {
      if (target !== GL.READ_FRAMEBUFFER) [bound, drawing] = [object ?? null, framebufferOf(object ?? gl)];
      if (target !== GL.DRAW_FRAMEBUFFER) reading = framebufferOf(object ?? gl);
    },
    useProgram: (object) => void (program = object),
    uniform1i: (location, value) => setUnits(location, [value]),
    uniform1iv: setUnits,
    enable: (feature) => void enabled.add(feature),
    disable: (feature) => void enabled.delete(feature),
    viewport: (...box) => void (viewport = box),
    scissor: (...box) => void (scissor = box),
    colorMask: (...channels) => void (writesColor = channels.every(Boolean)),
    depthMask: (flag) => void (writesDepth = flag),
    drawBuffers: (points) => void (drawing !== screen && (drawing.drawn = [...points])),
    beginTransformFeedback: () => void pins++,
    endTransformFeedback: () => void pins--,
    beginQuery: () => void pins++,
    endQuery: () => void pins--,

    texStorage2D: allocate,
    texStorage3D: allocate,
    texImage2D: (target, level, _, width, height, ...rest) => void (rest.length > 1 && setSize(texture(target), level, width, height)),
    texImage3D: (target, level, _, width, height) => setSize(texture(target), level, width, height),
    renderbufferStorage: (_, __, width, height) => setSize(renderbuffer, 0, width, height),
    renderbufferStorageMultisample: (_, __, ___, width, height) => setSize(renderbuffer, 0, width, height),
    framebufferTexture2D: (target, point, face, object, level) => attach(target, point, object, `${face}/${level}`, level),
    framebufferTextureLayer: (target, point, object, level, layer) => attach(target, point, object, `${layer}/${level}`, level),
    framebufferRenderbuffer: (target, point, _, object) => attach(target, point, object, ""),
    deleteTexture: discard,
    deleteRenderbuffer: discard,

    clear: (bits) => clear(bits),
    clearBufferfv: clearBuffer,
    clearBufferiv: clearBuffer,
    clearBufferuiv: clearBuffer,
    clearBufferfi: clearBuffer,
    drawArrays: (mode, _, count) => draw(mode === GL.TRIANGLES && count === 3),
    blitFramebuffer(...parameters) {
      const [left, bottom, right, top, bits] = parameters.slice(4);
      const writes = attached(drawing, bits);
      const replaces = writes.filter((surface) => covers([left, bottom, right - left, top - bottom], surface) && isUnclipped(surface));
      return { reads: readable(bits), writes, replaces };
    },
    copyTexImage2D(target, level, _, __, ___, width, height) {
      setSize(texture(target), level, width, height);
      return { ...copy(target, level, target, [0, 0, width, height]), pinned: true }; // It also makes the storage.
    },
    copyTexSubImage2D: (target, level, x, y, _, __, width, height) => copy(target, level, target, [x, y, width, height]),
    copyTexSubImage3D: (target, level, x, y, layer, _, __, width, height) => copy(target, level, layer, [x, y, width, height]),
    generateMipmap(target) {
      if (!partsOf(texture(target)).length) return;
      const mipmaps = surfaceOf(texture(target), "mipmaps");
      return { reads: partsOf(texture(target)).filter((part) => part !== mipmaps), writes: [mipmaps], replaces: [mipmaps] };
    },
    readPixels: () => ({ reads: readable(), writes: [], replaces: [], pinned: true }),
  };

  return {
    canvas,
    screen: [...screen.points.values()],
    readable,
    boundFramebuffer: () => bound,
    effectOf: (name) => commands[name] ?? (/^(multiD|d)raw(Range)?(Arrays|Elements)/.test(name) ? () => draw(false) : null),
    located(program, name, location) {
      const [, array, index] = /^(.*?)(?:\[(\d+)\])?$/s.exec(name);
      if (location) locations.set(location, { program, name: array, index: Number(index ?? 0) });
    },
    linked(program) {
      const sources = (real.getAttachedShaders.call(gl, program) ?? []).map((shader) => real.getShaderSource.call(gl, shader));
      if (sources.some((source) => /\bdiscard\b/.test(source))) discards.add(program);
    },
  };
}
