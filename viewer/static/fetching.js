const PATIENCE_MS = 20_000;

// The server has escaped all that a model wrote.
export const parse = (html) => new DOMParser().parseFromString(html, "text/html");

// The text at an address. It throws errors whose messages are fit to show.
export async function fetchText(address) {
  let response, text;
  try {
    response = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS) });
    text = await response.text();
  } catch {
    throw new Error("The connection to the viewer is lost.");
  }
  if (response.ok) return text;
  throw new Error(parse(text).querySelector("#problem")?.textContent ?? "The viewer could not answer.");
}
