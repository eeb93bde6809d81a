// The panel beside the drawing: one person and their ties, or a group and its members.

function panel(part, data) {
  const link = (agent) => make("a", { href: "#network", "data-agent": agent, dir: "auto" }, data.names[agent]);
  const remark = (text) => make("li", { class: "soft" }, text);
  const figure = (text) => make("span", { class: "figure" }, text);

  function tieRow(tie, other) {
    const facts = [
      `weight ${tie.weight}`,
      tie.delay && `delay ${tie.delay}`,
      tie.voice && "through the crowd",
      data.weighed && (tie.doubtful ? `doubtful, ${tie.sure}%` : `${Math.min(tie.sure, 99)}% sure`),
      !data.confirmed && "unconfirmed",
    ];
    const look = tie.doubtful || !data.confirmed ? { class: "doubtful" } : {};
    return make("li", look, link(other), figure(facts.filter(Boolean).join(", ")));
  }

  function listTies(agent, side, ties) {
    const [own, other] = side === "sources" ? ["listener", "source"] : ["source", "listener"];
    const held = ties.filter((tie) => tie[own] === agent).sort((a, b) => a.doubtful - b.doubtful);
    const rows = held.map((tie) => tieRow(tie, tie[other]));
    const unlisted = data[side][agent] - held.length;
    const doubtful = held.filter((tie) => tie.doubtful).length;
    const tally = [held.length - doubtful && count(held.length - doubtful), doubtful && `${count(doubtful)} doubtful`];
    part(`${side}-title`).lastChild.textContent = unlisted ? "" : tally.filter(Boolean).join(", and ");
    if (unlisted) rows.push(remark(`${count(unlisted)} more, for which this page has no room`));
    if (side === "sources" && data.crowd.includes(agent)) rows.push(remark("The crowd as a whole"));
    if (!rows.length) rows.push(remark(data.weighed ? "Nobody in particular, as far as the data show" : "Nobody"));
    part(side).replaceChildren(...rows);
  }

  function standing(agent) {
    const group = data.group[agent];
    const rank = data.percent ? `Rank ${count(agent + 1)}, with ${data.percent[agent]}% of the influence. ` : "";
    const words = agent in data.leftOut ? `Left out: ${data.leftOut[agent]}. ` : rank;
    return group < 0 ? [words] : [words, make("button", { type: "button", "data-group": group }, data.groups[group][0])];
  }

  function fill(heading, about, isPerson) {
    part("chosen").textContent = heading;
    part("standing").replaceChildren(...about);
    part("ties-of").hidden = part("person-actions").hidden = !isPerson;
    part("members").hidden = isPerson;
    for (const list of part("panel").querySelectorAll("ul")) list.scrollTop = 0;
  }

  // The arrow keys walk the lists, as Tab does.
  part("panel").addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const links = [...part("panel").querySelectorAll("li a")].filter((one) => one.offsetParent);
    if (!step || !links.length || event.target.closest("#person-actions")) return;
    event.preventDefault();
    links[clamp(links.indexOf(event.target) + step, 0, links.length - 1)].focus();
  });

  return {
    person(agent, ties, mark) {
      fill(data.names[agent], standing(agent), true);
      part("planned").textContent = mark ? `In the plan: ${mark}.` : "";
      part("planned").hidden = !mark;
      listTies(agent, "sources", ties);
      listTies(agent, "listeners", ties);
    },
    group(group, members) {
      fill(data.groups[group][0], [people(members.length)], false);
      part("planned").hidden = true;
      const share = (agent) => (data.percent ? [figure(`${data.percent[agent]}%`)] : []);
      part("members").replaceChildren(...members.map((agent) => make("li", {}, link(agent), ...share(agent))));
    },
  };
}
