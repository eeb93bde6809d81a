// The search box: which names match, in what order, and its keys.

const MOST_MATCHES = 200;
// Letters that Unicode does not take apart into a plain letter and an accent.
const PLAIN_LETTERS = {
  ø: "o", ł: "l", đ: "d", ð: "d", ħ: "h", ı: "i", ŧ: "t", ß: "ss", æ: "ae", œ: "oe", þ: "th", ς: "σ",
};

/** Return the words of a text, without case, accents or punctuation. */
function plainWords(text) {
  const bare = text.normalize("NFKD").toLowerCase().replace(/\p{M}/gu, "");
  const letters = bare.replace(/[^a-z]/gu, (letter) => PLAIN_LETTERS[letter] ?? letter);
  return letters.match(/[\p{L}\p{N}]+/gu) ?? [];
}

/** Return a function from a query to its matches, the closest first, then by influence. */
function matcher(names) {
  let plain;
  return (query) => {
    plain ??= names.map((name) => plainWords(name).join(""));
    const words = plainWords(query);
    const whole = words.join("");
    const tests = [
      (i) => names[i].trim() === query,
      (i) => whole && plain[i] === whole,
      (i) => whole && plain[i].startsWith(whole),
      (i) => (whole ? words.every((word) => plain[i].includes(word)) : names[i].includes(query)),
    ];
    const grades = tests.map(() => []);
    for (const i of names.keys()) grades[tests.findIndex((test) => test(i))]?.push(i);
    const [same, alike] = grades;
    const all = grades.flat();
    return { all, sure: [same, alike, all].find((found) => found.length === 1)?.[0] ?? null };
  };
}

/** Wire the box. `preview` follows the typing, and `pick` is a choice made with Enter or a click. */
function searchBox(part, data, { preview, pick }) {
  const [input, list, status] = [part("search"), part("matches"), part("found")];
  const match = matcher(data.names);
  let active = -1;

  function open(shown) {
    list.hidden = !shown;
    input.setAttribute("aria-expanded", shown);
    if (!shown) input.removeAttribute("aria-activedescendant");
  }

  function activate(place) {
    list.children[active]?.setAttribute("aria-selected", false);
    active = (place + list.children.length) % list.children.length;
    const option = assign(list.children[active], { "aria-selected": true });
    input.setAttribute("aria-activedescendant", option.id);
    option.scrollIntoView({ block: "nearest" });
  }

  function summary(found) {
    const unsearched = data.total - data.names.length;
    if (!found) return `Nobody on this page has that name.${unsearched ? ` It has no room for ${people(unsearched)}.` : ""}`;
    if (found === 1) return "1 match.";
    const cut = found > MOST_MATCHES ? ` The first ${MOST_MATCHES} are listed: type more.` : "";
    return `${count(found)} matches.${cut}`;
  }

  function search() {
    const query = input.value.trim();
    const { all, sure } = query ? match(query) : { all: [], sure: null };
    const option = (agent) =>
      make("li", { role: "option", id: `match-${agent}`, "data-match": agent }, make("bdi", {}, data.names[agent]));
    list.replaceChildren(...all.slice(0, MOST_MATCHES).map(option));
    status.textContent = query ? summary(all.length) : "";
    open(all.length > 1);
    active = -1;
    if (all.length > 1) activate(0);
    preview(sure);
  }

  function reset() {
    input.value = status.textContent = "";
    list.replaceChildren();
    open(false);
  }

  function take(option) {
    status.textContent = "";
    open(false);
    pick(Number(option.dataset.match));
  }

  input.addEventListener("input", search);
  input.addEventListener("blur", () => open(false));
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (step && list.children.length) {
      const wasOpen = !list.hidden;
      open(true);
      activate(wasOpen ? active + step : Math.max(active, 0));
    } else if (event.key === "Enter" && list.children.length) take(list.children[Math.max(active, 0)]);
    else if (event.key === "Escape" && !list.hidden) open(false);
    else return;
    event.preventDefault();
  });
  list.addEventListener("mousedown", (event) => event.preventDefault()); // The box keeps the focus.
  list.addEventListener("click", ({ target }) => target.closest("li") && take(target.closest("li")));
  return { reset };
}
