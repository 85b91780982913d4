// What the checker asks of the scene's page. It runs in a world of its own, out of reach of the page's scripts.
if (parent === top && window !== top) paragoneReport("scene");

globalThis.inspector = (() => {
  const START = /\b(start|play|begin|enter|launch|explore|continue|go|ok|click|tap|skip|new game)\b|[▶►]/i;
  const HALT = /\b(pause|stop|reset|restart|quit|exit|mute|download|save|share)\b|⏸/i;
  const MOST_BUTTONS = 6;
  const ALL = ":not(#a#a#a), :not(#a#a#a)::before, :not(#a#a#a)::after, ::backdrop"; // Outranks the page's selectors.
  const AT_ONCE = `${ALL} { transition-duration: 0s !important; transition-delay: 0s !important }`;
  const HIDDEN = `${AT_ONCE} ${ALL} { visibility: hidden !important; background: none !important }`;
  const PLAIN = { visibility: "visible", "border-color": "transparent", "border-radius": "0", "box-shadow": "none",
    "outline-style": "none", "clip-path": "none", "mask-image": "none", "object-fit": "fill" };

  function contentBox(element) {
    const box = element.getBoundingClientRect();
    if (!element.matches("canvas, iframe")) return box;
    const style = getComputedStyle(element);
    const inset = (side) => parseFloat(style[`border${side}Width`]) + parseFloat(style[`padding${side}`]);
    return { left: box.left + inset("Left"), top: box.top + inset("Top"), right: box.right - inset("Right"), bottom: box.bottom - inset("Bottom") };
  }

  // Every element, in shadow trees and in frames too, with the part of the window that it covers.
  function* elements(root = document, x = 0, y = 0) {
    for (const element of root.querySelectorAll("*")) {
      if (!element.checkVisibility({ visibilityProperty: true }) && !element.shadowRoot) continue;
      const { left, top, right, bottom } = contentBox(element);
      const box = [Math.max(0, x + left), Math.max(0, y + top), Math.min(innerWidth, x + right), Math.min(innerHeight, y + bottom)];
      if (box[0] < box[2] && box[1] < box[3]) yield { element, box, x, y };
      if (element.shadowRoot) yield* elements(element.shadowRoot, x, y);
      if (element.contentDocument) yield* elements(element.contentDocument, x + left, y + top);
    }
  }

  function reachable({ element, box: [left, top, right, bottom], x, y }) {
    for (const [across, down] of [[0.5, 0.5], [0.3, 0.6], [0.7, 0.4], [0.15, 0.2], [0.85, 0.8]]) {
      const point = [left + across * (right - left), top + down * (bottom - top)];
      if (element.contains(element.getRootNode().elementFromPoint(point[0] - x, point[1] - y))) return point;
    }
  }

  const label = (element) => `${element.innerText ?? ""} ${element.value ?? ""} ${element.ariaLabel ?? ""} ${element.id}`;
  const leaves = (element) => element.closest("a[href]:not([href^='#'], [href^='javascript:'])");
  const isButton = (element) =>
    element.matches("button, input, summary, [role=button], [onclick]") ||
    (getComputedStyle(element).cursor === "pointer" && getComputedStyle(element.parentElement ?? element).cursor !== "pointer");

  let views = [];
  const undo = [];
  const sheets = new Map();

  return {
    // Where a person would click: what says "start", other controls, and an uncovered spot of the canvas.
    targets() {
      const found = { start: [], other: [], canvas: [] };
      for (const item of elements()) {
        const { element } = item;
        if (element.disabled || leaves(element)) continue;
        const button = isButton(element);
        if (!button && element.childElementCount && element.localName !== "canvas") continue;
        const text = label(element);
        const starts = text.length < 80 && START.test(text);
        const kind = element.localName === "canvas" ? "canvas" : starts ? "start" : button && !HALT.test(text) && "other";
        const point = kind && reachable(item);
        if (point) found[kind][button && starts ? "unshift" : "push"](point);
      }
      return Object.fromEntries(Object.entries(found).map(([kind, points]) => [kind, points.slice(0, MOST_BUTTONS)]));
    },

    nextFrame: () => new Promise((done) => (requestAnimationFrame(done), setTimeout(done, 1000))),

    text() {
      const roots = [...elements()].flatMap(({ element }) => [element.contentDocument?.body, ...(element.shadowRoot?.children ?? [])]);
      return [document.title, ...[document.body, ...roots].filter((root) => root?.checkVisibility()).map((root) => root.innerText)].join("\n");
    },

    // Holds or releases the page's animation frames.
    signal(name) {
      const reach = (view) => {
        view.dispatchEvent(new Event(`paragone-${name}`));
        for (const frame of view.document.querySelectorAll("iframe")) if (frame.contentDocument) reach(frame.contentWindow);
      };
      reach(window);
    },

    // What may show a 3D picture. A frame that cannot be looked into may.
    views() {
      const isView = ({ element }) => element.matches("canvas[data-paragone-3d]") || (element.localName === "iframe" && !element.contentDocument);
      views = [...elements()].filter(isView);
      return views.map(({ element, box }) => ({ canvas: element.getAttribute("data-paragone-3d") ?? "copy", box }));
    },

    // Hides all but the views with these indices.
    isolate(indices, backdrop) {
      const all = [...elements()];
      const shown = indices.map((index) => views[index]).filter(Boolean);
      function restyle(element, styles) {
        for (const [name, value] of Object.entries(styles)) {
          const before = [element.style.getPropertyValue(name), element.style.getPropertyPriority(name)];
          element.style.setProperty(name, value, "important");
          undo.push(() => element.style.getPropertyPriority(name) && element.style.setProperty(name, ...before));
        }
      }
      for (const root of new Set([document, ...all.map(({ element }) => element.getRootNode())])) {
        const sheet = new (root.ownerDocument ?? root).defaultView.CSSStyleSheet();
        sheet.replaceSync(root === document ? `${HIDDEN} :root:not(#a#a#a) { background: ${backdrop} !important }` : HIDDEN);
        root.adoptedStyleSheets.push(sheet);
        sheets.set(root, sheet);
      }
      for (const { element } of [...shown, ...all.filter(({ element }) => element.contentDocument)]) restyle(element, PLAIN);
    },

    restore() {
      for (const step of undo.splice(0).reverse()) step();
      // The styles settle before transitions are allowed again, or the page would hear of ones that it never began.
      for (const sheet of sheets.values()) sheet.replaceSync(AT_ONCE);
      Array.from(elements());
      for (const [root, sheet] of sheets) root.adoptedStyleSheets = root.adoptedStyleSheets.filter((other) => other !== sheet);
      sheets.clear();
    },
  };
})();
