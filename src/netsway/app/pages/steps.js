// Which screen shows. The server keeps all that was entered, so Back and reloading lose nothing.

let step = null;

/** Draw a screen, and focus the first of `ids` that it has, or else its heading. */
function draw(wanted, ids = [], query = "") {
  return inTurn(async () => show(await busy(one("#screen"), ask(`GET screens/${wanted}${query}`)), ids));
}

function show(answer, ids) {
  const [stays, opened] = [answer.step === step, all("details[open]").map((each) => each.id)];
  // A new element each time, so that an earlier explorer keeps its own.
  const screen = Object.assign(document.createElement("div"), { id: "screen", innerHTML: answer.html });
  one("#screen").replaceWith(screen);
  step = answer.step;
  if (location.hash !== `#${step}`) history.replaceState(null, "", `#${step}`);
  markSteps(answer.reached);
  if (stays) for (const each of all("details")) each.open ||= opened.includes(each.id);
  else scrollTo(0, 0);

  latest = answer.plans;
  if (step === "explore") startExplorer(screen);
  if (step === "plan") arrangeForm();
  if (latest) showPlans(latest);
  const focus = ids.map((id) => document.getElementById(id)).find((each) => each?.offsetParent);
  if (answer.chosen !== null) explorer.choose(answer.chosen);
  (answer.chosen === null ? (focus ?? one("h1")) : one("#chosen")).focus();
  if (one("#bar")) attempt(null, () => followFit(one("#bar")));
}

function markSteps(reached) {
  for (const link of all("[data-step]")) {
    const own = link.dataset.step;
    if (reached.includes(own)) link.href = `#${own}`;
    else link.removeAttribute("href");
    link.ariaCurrent = own === step ? "step" : null;
    if (own === step) document.title = `${link.lastChild.textContent} · netsway`;
  }
}

function go(wanted, ids, query) {
  history.pushState(null, "", `#${wanted}`);
  return draw(wanted, ids, query);
}

function follow() {
  const wanted = all("[data-step]").find((link) => location.hash === `#${link.dataset.step}`);
  if (!step || (wanted && wanted.dataset.step !== step)) attempt(null, () => draw(wanted?.dataset.step ?? "start"));
}

/** Show what another tab has changed. Any other failure is told at the next click. */
function catchUp() {
  inTurn(() => request("GET unchanged")).catch((error) => error.outdated && attempt(null, () => draw(step)));
}

// A name anywhere opens that person in the explorer.
document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-agent]");
  if (!link || step === "explore") return;
  event.preventDefault();
  event.stopImmediatePropagation();
  attempt(null, () => go("explore", [], `?person=${link.dataset.agent}`));
}, { capture: true });

// A report can take a while, and a plain link would show neither that nor a failure.
on("click", "a[download][href^='downloads/']", async (link, event) => {
  event.preventDefault();
  const path = link.getAttribute("href");
  const content = await busy(link, request(`GET ${path}`).then((response) => response.blob()));
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: path.split("/")[1] }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
});
on("click", "#copy", async () => {
  await navigator.clipboard.writeText(one("#commands").textContent);
  one("#copied").textContent = "Copied.";
});
on("click", "#close", () => one("#closing").showModal());
on("click", "#stay", () => one("#closing").close());
on("click", "#leave", async () => {
  one("#closing").close();
  await request("POST close");
  clearTimeout(detailsTimer);
  removeEventListener("hashchange", follow);
  removeEventListener("focus", catchUp);
  for (const gone of all("nav, #close")) gone.remove();
  one("#screen").replaceChildren(one("#closed").content);
  one("h1").focus();
});

addEventListener("hashchange", follow);
addEventListener("focus", catchUp);
follow();
