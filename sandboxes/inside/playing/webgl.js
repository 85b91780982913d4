// Sends every WebGL call of this window through its context's queue.
function deferWebGl(game) {
  const GL = WebGL2RenderingContext;
  // These neither wait for earlier commands nor change what those do.
  const AT_ONCE = new RegExp(
    "^(create|get(Shader|Program|Active|Attached|Supported|Internalformat|Sync|Translated)|get\\w+(Location|Index|Indices)$" +
      "|getExtension|getContextAttributes|getError|isContextLost|(lose|restore)Context|fenceSync|clientWaitSync|makeXR" +
      "|shaderSource|(compile|attach|detach|delete)Shader|bindAttribLocation|linkProgram|transformFeedbackVaryings)",
  );
  const ASKS = /^(get|is[A-Z]|check)/;
  const FIXED = /^(MAX|MIN|ALIASED)_|VERSION$|^VENDOR$|^RENDERER$|^COMPRESSED_TEXTURE_FORMATS$/;
  const [ANISOTROPY, VENDOR, RENDERER] = [0x84ff, 0x9245, 0x9246];
  const fixed = new Set([ANISOTROPY, VENDOR, RENDERER, ...Object.keys(GL).filter((name) => FIXED.test(name)).map((name) => GL[name])]);
  const { OffscreenCanvas, ImageData, ArrayBuffer } = window;
  const { queues } = game; // By context, extension and canvas.
  let bytes = 0;

  // A script may change what it passed before the command runs.
  function snapshot(value) {
    if (typeof value !== "object" || !value) return value;
    if (value.slice) return (bytes += value.byteLength ?? 0), value.slice(0);
    if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength).slice();
    if (value instanceof ImageData) return (bytes += value.data.length), new ImageData(value.data.slice(), value.width);
    if (value.displayWidth) return value.clone();
    if (!value.getContext && !value.videoWidth) return value;
    const [width, height] = [value.videoWidth ?? value.width, value.videoHeight ?? value.height];
    if (!width || !height) return value;
    const copy = new OffscreenCanvas(width, height);
    copy.getContext("2d").drawImage(value, 0, 0);
    bytes += 4 * width * height;
    return copy;
  }

  function deferred(name, method) {
    if (AT_ONCE.test(name)) return method;
    const command = name.replace(/(ANGLE|OES|WEBGL|EXT)$/, "");
    const asks = ASKS.test(name);
    return function (...parameters) {
      const queue = queues.get(this);
      if (!queue) return method.apply(this, parameters);
      if (asks || (name === "readPixels" && typeof parameters[6] !== "number")) {
        if (name === "getParameter" && parameters[0] === GL.FRAMEBUFFER_BINDING) return queue.surfaces.boundFramebuffer();
        if (name !== "getParameter" || !fixed.has(parameters[0])) queue.catchUp(asks ? [] : queue.surfaces.readable());
        return method.apply(this, parameters);
      }
      bytes = 0;
      for (let index = 0; index < parameters.length; index++) parameters[index] = snapshot(parameters[index]);
      queue.add({ method, owner: this, parameters, effect: queue.surfaces.effectOf(command)?.(...parameters) }, bytes);
    };
  }

  const originals = new WeakMap();
  function defer(prototype) {
    if (originals.has(prototype)) return;
    const methods = Object.entries(Object.getOwnPropertyDescriptors(prototype)).filter(([, { value, enumerable }]) => enumerable && typeof value === "function");
    originals.set(prototype, Object.fromEntries(methods.map(([name, { value }]) => [name, value])));
    for (const [name, { value }] of methods) prototype[name] = deferred(name, value);
  }

  for (const { prototype } of [WebGLRenderingContext, GL]) {
    defer(prototype);
    wrap(prototype, "getExtension", (call, gl) => {
      const extension = call();
      if (extension) queues.set(extension, queues.get(gl)), defer(Object.getPrototypeOf(extension));
      return extension;
    });
    wrap(prototype, "getUniformLocation", (call, gl, program, name) => {
      const location = call();
      queues.get(gl)?.surfaces.located(program, name, location);
      return location;
    });
    wrap(prototype, "linkProgram", (call, gl, program) => (call(), queues.get(gl)?.surfaces.linked(program)));
  }

  function read(source) {
    const queue = queues.get(source);
    queue?.catchUp([queue.surfaces.canvas]);
  }
  for (const { prototype } of [HTMLCanvasElement, OffscreenCanvas]) {
    wrap(prototype, "getContext", (call, canvas) => {
      const gl = call();
      const real = gl && originals.get(Object.getPrototypeOf(gl));
      if (real && !queues.has(gl)) {
        const queue = createQueue(gl, real, game);
        queues.set(gl, queue).set(canvas, queue);
        game.contexts.push(new WeakRef(gl));
      }
      return gl;
    });
    for (const name of ["toDataURL", "toBlob", "convertToBlob", "transferToImageBitmap"]) wrap(prototype, name, (call, canvas) => (read(canvas), call()));
  }
  const readsSource = (call, _, source) => (read(source), call());
  for (const { prototype } of [CanvasRenderingContext2D, OffscreenCanvasRenderingContext2D]) {
    for (const name of ["drawImage", "createPattern"]) wrap(prototype, name, readsSource);
  }
  wrap(window, "createImageBitmap", readsSource);
  ImageBitmap.prototype.close = () => {}; // A queued command may still need it.
}
