"use strict";
// Names reach the page through textContent alone, so none can become markup.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const MOST_MATCHES = 8;
const MOST_LISTED = 200;

function make(tag, text, ...children) {
  const element = document.createElement(tag);
  element.textContent = text;
  element.append(...children);
  return element;
}

function agentButton(agent) {
  const button = make("button", data.names[agent]);
  button.dataset.agent = agent;
  return button;
}

const circles = new Map(
  [...document.querySelectorAll("#overlay circle")].map((c) => [Number(c.dataset.agent), c]),
);

function arrow([source, listener, weight, probability, delay], side) {
  const [from, to] = [circles.get(source), circles.get(listener)];
  if (!from || !to) return;
  const read = (circle) => ["cx", "cy", "r"].map((key) => Number(circle.getAttribute(key)));
  const [[x1, y1, r1], [x2, y2, r2]] = [read(from), read(to)];
  const angle = Math.atan2(y2 - y1, x2 - x1);
  const [dx, dy] = [Math.cos(angle), Math.sin(angle)];
  const [sideX, sideY] = [0.008 * dy, -0.008 * dx];
  const line = document.createElementNS(byId("overlay").namespaceURI, "line");
  const attributes = {
    x1: x1 + dx * r1 + sideX, y1: y1 + dy * r1 + sideY,
    x2: x2 - dx * r2 + sideX, y2: y2 - dy * r2 + sideY,
    class: `${side}${weight < 0 ? " negative" : ""}${delay ? " delayed" : ""}`, opacity: probability,
  };
  for (const [key, value] of Object.entries(attributes)) line.setAttribute(key, value);
  byId("arrows").append(line);
}

function showTies(agent, side) {
  const [own, other] = side === "sources" ? [1, 0] : [0, 1];
  const ties = data.ties.filter((tie) => tie[own] === agent);
  const total = data[side][agent];
  const rows = ties.slice(0, MOST_LISTED).map((tie) => {
    const sure = data.inferred ? `, ${Math.min(Math.round(100 * tie[3]), 99)}% sure` : "";
    const late = tie[4] ? `, delay ${tie[4]}` : "";
    return make("li", "", agentButton(tie[other]), make("span", `weight ${tie[2]}${late}${sure}`));
  });
  if (total > rows.length) rows.push(make("li", `${total - rows.length} not shown`));
  const crowd = side === "sources" && data.crowd.includes(agent);
  if (crowd) rows.push(make("li", "The crowd as a whole"));
  if (!total && !crowd) rows.push(make("li", data.inferred ? "Nobody in particular, as far as the data show" : "Nobody"));
  byId(side).replaceChildren(...rows);
  for (const tie of ties) {
    arrow(tie, side);
    circles.get(tie[other])?.classList.add("lit");
  }
}

function choose(agent) {
  const chosen = agent !== null;
  byId("arrows").replaceChildren();
  byId("matches").replaceChildren();
  for (const circle of circles.values()) circle.classList.remove("lit", "chosen");
  byId("map").classList.toggle("focused", circles.has(agent));
  byId("panel").hidden = !chosen;
  byId("legend").hidden = chosen;
  if (!chosen) return;
  circles.get(agent)?.classList.add("lit", "chosen");
  byId("chosen").textContent = data.names[agent];
  const community = data.community[agent] ? ` Community ${data.community[agent]}.` : "";
  const rank = data.percent ? `Rank ${agent + 1}, with ${data.percent[agent]}% of the influence.` : "";
  const absent = data.leftOut[agent];
  byId("standing").textContent = (absent ? `Left out: ${absent}.` : rank) + community;
  showTies(agent, "sources");
  showTies(agent, "listeners");
}

const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
let searchable;

function search() {
  const wanted = plain(byId("search").value.trim());
  searchable ??= data.names.map(plain);
  const found = wanted ? [...searchable.keys()].filter((i) => searchable[i].includes(wanted)) : [];
  const exact = found.find((agent) => searchable[agent] === wanted);
  choose(exact ?? (found.length === 1 ? found[0] : null));
  if (found.length > 1) {
    const rows = found.slice(0, MOST_MATCHES).map((agent) => make("li", "", agentButton(agent)));
    byId("matches").replaceChildren(...rows);
  } else if (wanted && !found.length) {
    byId("matches").replaceChildren(make("li", "No agent on this page has that name."));
  }
}

function sort(header) {
  const body = header.closest("table").tBodies[0];
  const numeric = header.classList.contains("number");
  const before = header.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : numeric;
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const cell = (row) => row.cells[header.cellIndex];
  const value = (row) => Number(cell(row).dataset.value) || 0;
  const alphabet = new Intl.Collator(undefined, { numeric: true });
  const order = numeric
    ? (a, b) => value(a) - value(b)
    : (a, b) => alphabet.compare(cell(a).textContent, cell(b).textContent);
  body.append(...[...body.rows].sort((a, b) => (descending ? order(b, a) : order(a, b))));
}

function download(name) {
  const link = make("a", "");
  // The byte-order mark tells spreadsheets that the text is UTF-8.
  link.href = URL.createObjectURL(new Blob(["\ufeff", data.csv[name]], { type: "text/csv" }));
  link.download = `${name}.csv`;
  link.click();
}

byId("search").addEventListener("input", search);
byId("search").addEventListener("keydown", (event) => {
  if (event.key === "Enter") byId("matches").querySelector("button")?.click();
});
document.addEventListener("click", ({ target }) => {
  const { agent, csv, unfold } = target.dataset;
  if (agent) {
    choose(Number(agent));
    byId(target.closest("table") ? "network" : "chosen").scrollIntoView({
      block: target.closest("table") ? "start" : "nearest",
    });
  } else if (csv) download(csv);
  else if (unfold) {
    byId(unfold).classList.remove("folded");
    target.remove();
  } else if (target.closest("th")) sort(target.closest("th"));
  else if (target.closest("#map, #clear")) choose(null);
});
