// Plan: every change makes a new plan. One request is under way at a time, and the latest wins.

const PAUSE_BEFORE_DETAILS = 400; // Milliseconds, so that details never hold up the next change.
const MOST_DATES = 60;
let latest = null; // The server's last word on the plans.
let [formWaits, detailsTimer] = [false, 0];

function fields() {
  const form = one("#wishes");
  if (!form) return undefined;
  const data = new FormData(form);
  // A browser hands over an empty value for what is no number.
  for (const field of all("[type=number]", form)) if (field.validity.badInput) data.set(field.name, "?");
  return { ...Object.fromEntries(data), dates: data.getAll("dates") };
}

function enqueue(work) {
  clearTimeout(detailsTimer);
  return inTurn(async () => showPlans(await busy(one("#plans") ?? one("#screen"), work())));
}

const wish = (person) => enqueue(() => ask("POST plan", { fields: fields(), ...person }));

function replan() {
  arrangeForm();
  if (formWaits) return undefined;
  formWaits = true;
  return enqueue(() => {
    formWaits = false;
    return ask("POST plan", { fields: fields() });
  });
}

/** Show the fields that are in use, with a date for each campaign if those are chosen. */
function arrangeForm() {
  const { limit, campaigns } = one("#wishes").elements;
  const [dates, dated] = [one("#dates"), one("#dated").checked];
  for (const group of all("[data-limit]")) group.hidden = group.dataset.limit !== limit.value;
  one("#spacing").hidden = dated || campaigns.value === "1";
  if (dated && !campaigns.value) return;
  const count = dated ? Math.min(Math.max(Math.floor(campaigns.value), 1), MOST_DATES) : 0;
  const given = JSON.parse(dates.dataset.given);
  dates.dataset.given = "[]";
  while (dates.children.length > count) dates.lastChild.remove();
  for (let k = dates.children.length; k < count; k++) {
    const label = Object.assign(document.createElement("label"), { className: "dated", textContent: `Campaign ${k + 1}` });
    const value = given[k] ?? latest?.dates?.[k] ?? "";
    label.append(Object.assign(document.createElement("input"), { type: dates.dataset.type, name: "dates", value }));
    dates.append(label);
  }
}

function showPlans(plans) {
  latest = plans;
  if (step === "explore") return showOnMap();
  if (step !== "plan") return undefined;
  const focused = document.activeElement;
  const place = all("#current .strike").indexOf(focused);
  one("#plans").innerHTML = plans.html;
  one("#gain").innerHTML = plans.gain ?? "";
  one("#plans").classList.toggle("stale", plans.stale);
  for (const [name, html] of Object.entries(plans.people)) one(`#${name}-people`).innerHTML = html;
  for (const row of all("#current [data-person]")) if (row.dataset.person >= 0) row.append(strikeButton(row));
  showRefusal(plans.error);
  if (!focused.isConnected) {
    const strikes = all("#current .strike");
    (strikes[Math.min(place, strikes.length - 1)] ?? one("#keep"))?.focus({ preventScroll: true });
  }
  detailsTimer = setTimeout(() => attempt(null, fillDetails), PAUSE_BEFORE_DETAILS);
  return undefined;
}

function strikeButton(row) {
  const label = `Strike out ${row.firstChild.textContent}`;
  const button = Object.assign(document.createElement("button"), { type: "button", className: "strike", textContent: "×", title: label });
  button.setAttribute("aria-label", label);
  row.classList.toggle("insisted", latest.wished[row.dataset.person] === "include");
  return button;
}

function showRefusal(error) {
  for (const field of all("[aria-invalid]")) field.removeAttribute("aria-invalid");
  const own = error && one(`#${error.field}-error`);
  const place = own?.parentElement.offsetParent ? own : one("#plan-error");
  for (const each of all(".planner .error")) {
    const html = error && each === place ? error.html : "";
    if (each.innerHTML !== html) each.innerHTML = html;
  }
  if (error && place === own) one(`:is(input, select)#${error.field}`)?.setAttribute("aria-invalid", "true");
  if (latest.stale) one("#gain").textContent = "No new plan yet. See what is marked.";
}

async function fillDetails() {
  for (const place of all("[data-details]:empty")) {
    if (place.isConnected) place.innerHTML = (await ask(`GET ${place.dataset.details}`)).html;
  }
}

on("input", "#wishes", replan);
on("submit", "#wishes", (_, event) => event.preventDefault());
on("click", ".strike", (button) => wish({ number: button.parentElement.dataset.person, wish: "exclude" }));
on("click", "[data-keep]", (button) => enqueue(() => ask(`${button.dataset.keep} kept`)));
on("click", "[data-release]", (button) => {
  one("input", button.closest("form")).focus();
  return wish({ name: button.dataset.release });
});
on("submit", "form[data-wish]", async (form, event) => {
  event.preventDefault();
  const box = one("input", form);
  await wish({ name: box.value, wish: form.dataset.wish });
  if (!latest.error?.unknown) box.value = "";
});

// Explore: the plan's people are marked, and the chosen one can be insisted on or struck out.

let [explorer, chosen] = [null, null];

function showOnMap() {
  explorer.mark(latest.marks);
  one("#person-error").innerHTML = latest.error?.html ?? "";
}

function startExplorer(screen) {
  one("#person-actions").append(one("#wishes-on-person").content);
  screen.addEventListener("netsway:choose", ({ detail }) => {
    chosen = detail.agent;
    one("#person-actions", screen).hidden = chosen === null;
    for (const button of all("button[data-wish]", screen)) {
      button.setAttribute("aria-pressed", latest.wished[chosen] === button.dataset.wish);
    }
  });
  explorer = netsway.mount(screen);
}

on("click", "button[data-wish]", (button) => {
  const undo = button.getAttribute("aria-pressed") === "true";
  return wish({ number: chosen, wish: undo ? null : button.dataset.wish });
});
