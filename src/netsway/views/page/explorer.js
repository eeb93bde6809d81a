// The explorer: what is chosen, and how the history and the focus follow it.
// A choice is {agent} or {group}, by number, or null.

let mounted = new AbortController();

function readData(source) {
  const data = JSON.parse(source.textContent);
  data.ties = data.ties.map(([source, listener, weight, sure, delay, voice]) => ({
    source, listener, weight, sure, delay, voice, doubtful: sure < data.likely,
  }));
  return data;
}

/** Start the explorer that `container` holds, in place of any earlier one. */
function mount(container) {
  mounted.abort();
  const { signal } = (mounted = new AbortController());
  const part = (id) => container.querySelector(`#${id}`);
  const data = readData(part("data"));
  const person = (agent) => (agent === null ? null : { agent });
  const same = (a, b) => a?.agent === b?.agent && a?.group === b?.group;
  let [choice, marks, opener] = [null, {}, null];

  const side = panel(part, data);
  const map = drawing(part, data, { signal, tap: (agent) => choose(person(agent)) });
  const finder = searchBox(part, data, {
    preview: (agent) => show(person(agent)),
    pick: (agent) => visit({ agent }, part("search")),
  });

  function show(wanted) {
    choice = wanted;
    part("panel").hidden = !choice;
    part("legend").hidden = Boolean(choice);
    const agent = choice?.agent ?? null;
    if (agent !== null) {
      const ties = data.ties.filter((tie) => tie.source === agent || tie.listener === agent);
      side.person(agent, ties, marks[agent]);
      map.focus({ agent, ties, lit: new Set([agent, ...ties.flatMap((tie) => [tie.source, tie.listener])]) });
    } else if (choice) {
      const members = [...data.group.keys()].filter((one) => data.group[one] === choice.group);
      side.group(choice.group, members);
      map.focus({ lit: new Set(members) });
    } else map.focus(null);
    const detail = { agent, name: data.names[agent] ?? null };
    container.dispatchEvent(new CustomEvent("netsway:choose", { bubbles: true, detail }));
  }

  // Numbers mean nothing in another network, so an entry of the history says whose they are.
  const owner = `${data.total} ${data.ties.length} ${data.names.slice(0, 3)}`;
  const entry = () => ({ ...history.state, netsway: { owner, choice } });
  const remembered = () => (history.state?.netsway?.owner === owner ? history.state.netsway : null);

  function choose(wanted) {
    show(wanted);
    if (!same(remembered()?.choice, choice)) history.pushState(entry(), "");
  }

  /** Choose, and take the reader there. Closing the panel returns them to `from`. */
  function visit(wanted, from) {
    const outside = !part("side").parentElement.contains(from);
    if (!part("panel").contains(from)) opener = from;
    if (from !== part("search")) finder.reset();
    choose(wanted);
    if (outside) part("finder").scrollIntoView({ block: "start" });
    part("chosen").focus({ preventScroll: true });
    part("chosen").scrollIntoView({ block: "nearest" });
  }

  function giveBackFocus(options) {
    (opener?.isConnected ? opener : part("map")).focus(options);
    opener = null;
  }

  function close() {
    const inPanel = part("panel").contains(document.activeElement);
    finder.reset();
    choose(null);
    if (inPanel) giveBackFocus();
  }

  function restore() {
    // A link within the page makes an entry with no state, and must not close the panel.
    if (!remembered()) return history.replaceState(entry(), "");
    if (same(remembered().choice, choice)) return;
    const inPanel = part("panel").contains(document.activeElement);
    finder.reset();
    show(remembered().choice);
    if (inPanel && choice) part("chosen").focus({ preventScroll: true });
    else if (inPanel) giveBackFocus({ preventScroll: true });
  }

  function mark(wanted) {
    marks = wanted;
    const [planned, undrawn] = [Object.keys(marks).length, map.mark(marks)];
    part("marked").hidden = !planned;
    part("marked").lastChild.textContent = people(planned) + (undrawn ? `, ${count(undrawn)} not drawn` : "");
    if (choice) show(choice);
  }

  document.addEventListener("click", (event) => {
    const link = event.target.closest("[data-agent], [data-group]");
    if (!link) return;
    event.preventDefault();
    const { agent, group } = link.dataset;
    visit(agent ? { agent: Number(agent) } : { group: Number(group) }, link);
  }, { signal });
  document.addEventListener("keydown", (event) => {
    const elsewhere = !container.contains(event.target) && event.target.closest("input, select, textarea, dialog");
    if (event.key === "Escape" && !event.defaultPrevented && !elsewhere) close();
  }, { signal });
  addEventListener("popstate", restore, { signal });
  part("clear").addEventListener("click", close);

  mark(data.marks);
  restore();
  return { mark, choose: (agent) => choose(person(agent)) };
}
