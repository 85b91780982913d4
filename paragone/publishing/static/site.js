// Plays a scene's pictures, or the scene itself, and keeps to one track at a time. The pages work without it.
(() => {
  "use strict";
  const SECONDS_PER_PICTURE = 1.8;
  const root = document.documentElement.dataset.root;
  const dialog = document.getElementById("player");
  const [title, live, pause, close, stage, caption, strip] = ["title", "live", "pause", "close", "stage", "caption", "strip"].map(
    (name) => document.getElementById(`player-${name}`),
  );
  const host = document.querySelector('meta[name="scenes"]');
  // A scene is untrusted code. Cookies ignore the port, so it needs another host name, not only another origin.
  const mayRun = Boolean(host.content) && new URL(host.content).hostname !== location.hostname;
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

  let pictures = [];
  let shown = 0;
  let scene;
  let timer;

  function show(index) {
    shown = (index + pictures.length) % pictures.length;
    const [file, text] = pictures[shown];
    stage.replaceChildren(make("img", { src: root + file, alt: text }));
    caption.textContent = text;
    [...strip.children].forEach((button, place) => button.setAttribute("aria-current", place === shown));
  }

  function setPlaying(isPlaying) {
    clearInterval(timer);
    timer = isPlaying ? setInterval(() => show(shown + 1), SECONDS_PER_PICTURE * 1000) : undefined;
    pause.textContent = isPlaying ? "Pause" : "Play";
  }

  function step(index) {
    setPlaying(false);
    show(index);
  }

  function open(poster) {
    pictures = JSON.parse(poster.dataset.pictures);
    scene = poster.dataset.scene;
    title.textContent = poster.dataset.title;
    live.hidden = !(mayRun && scene);
    pause.hidden = strip.hidden = pictures.length < 2;
    strip.replaceChildren(
      ...pictures.map(([file, text], index) => {
        const button = make("button", { type: "button", onclick: () => step(index) });
        button.append(make("img", { src: root + file, alt: text }));
        return button;
      }),
    );
    show(0);
    setPlaying(pictures.length > 1 && !matchMedia("(prefers-reduced-motion: reduce)").matches);
    dialog.showModal();
  }

  live.onclick = () => {
    setPlaying(false);
    const frame = make("iframe", { title: title.textContent, allow: host.dataset.allow, referrerPolicy: "no-referrer" });
    frame.setAttribute("sandbox", host.dataset.sandbox);
    frame.src = `${host.content}${encodeURIComponent(scene)}/index.html`;
    frame.onload = () => frame.focus();
    stage.replaceChildren(frame);
    caption.textContent = "This is the model’s own code, running in your browser. Press Escape twice to leave it.";
  };
  pause.onclick = () => setPlaying(timer === undefined);
  close.onclick = () => dialog.close();
  dialog.onclose = () => {
    setPlaying(false);
    stage.replaceChildren();
  };
  dialog.onkeydown = ({ key }) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (move && !stage.querySelector("iframe")) step(shown + move);
  };
  addEventListener("message", ({ source, data }) => {
    if (source === stage.querySelector("iframe")?.contentWindow && data?.paragone === "leave") close.focus();
  });

  document.addEventListener("click", (event) => {
    const poster = event.target.closest("a[data-pictures]");
    if (!poster || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    open(poster);
  });
  document.addEventListener(
    "play",
    ({ target }) => document.querySelectorAll("audio").forEach((audio) => audio !== target && audio.pause()),
    true,
  );
})();
