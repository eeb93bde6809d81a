// Talking to the server, and the few helpers that every screen uses.

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const GONE = "netsway is no longer running. Start it again, and open the address that it prints.";
const FAULT = "Something went wrong inside netsway. The window that started it has the details.";

const [REVISION, OUTDATED] = ["Netsway-Revision", 409];
let revision = ""; // The server's state that this tab shows. Other tabs may change it.
let queue = Promise.resolve();

/** Run `work` after all that was begun before it, so that answers never arrive out of order. */
function inTurn(work) {
  const turn = queue.then(work);
  queue = turn.catch(() => {});
  return turn;
}

/** Send "METHOD path" with a form or a file. A refusal is thrown, in words for the user. */
async function request(line, content) {
  const [method, path] = line.split(" ");
  const body = content instanceof Blob ? content : JSON.stringify(content);
  const headers = { [REVISION]: revision };
  const response = await fetch(path, { method, body, headers }).catch(() => Promise.reject(new Error(GONE)));
  revision = response.headers.get(REVISION) ?? revision;
  if (!response.ok) {
    const message = response.status === 500 ? FAULT : await response.text();
    throw Object.assign(new Error(message), { outdated: response.status === OUTDATED });
  }
  return response;
}

const ask = async (line, content) => (await request(line, content)).json();

/** Run `work`, and say what goes wrong in the file that holds `origin`, or else at the top. */
async function attempt(origin, work) {
  let place = origin?.closest("[data-slot], #screen")?.querySelector(":scope > [data-trouble]") ?? one("#trouble");
  for (const old of all("[data-trouble], #trouble")) old.textContent = "";
  try {
    await work();
  } catch (error) {
    if (error.outdated) {
      await draw(step);
      place = one("#trouble");
    }
    place.textContent = error.message;
    place.scrollIntoView({ block: "nearest" });
  }
}

/** Handle an event on anything that matches `selector`, now or later. */
function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) attempt(target, () => handle(target, event));
  });
}

/** Show that the app is at work on `element` until `promise` settles. */
async function busy(element, promise) {
  element.setAttribute("aria-busy", "true");
  try {
    return await promise;
  } finally {
    element.removeAttribute("aria-busy");
  }
}
