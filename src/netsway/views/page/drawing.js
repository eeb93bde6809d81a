// The network as discs and arrows. Places lie within 1 of the middle, and are drawn in pixels, so
// that names keep their size at any zoom and on any screen.

const EDGE = 1.14;
const MOST_ZOOM = 12;
const ROOM_FOR_A_NAME = 85; // The side of a square of pixels, on average.
const [CROWDED, NAMED_IN_A_CROWD] = [60, 16];
const PRINTED_SIDE = 560;

function drawing(part, data, { tap, signal }) {
  const [map, svg] = [part("map"), part("overlay")];
  const home = new Map(data.discs.map(([agent, x, y, r]) => [agent, { x, y: -y, r }]));
  const view = { x: 0, y: 0, zoom: 1 };
  let [side, places, circles, lines] = [PRINTED_SIDE, home, new Map(), []];
  let [focus, marks] = [null, {}];

  const scale = () => (view.zoom * side) / (2 * EDGE);

  /** Put a person in the middle and their neighbours around, if the usual drawing lacks any. */
  function placesFor({ agent, lit }) {
    if (agent === undefined || [...lit].every((one) => home.has(one))) return home;
    const others = [...lit].filter((one) => one !== agent).slice(0, data.mostAround);
    const ring = others.map((one, k) => {
      const angle = (2 * Math.PI * k) / others.length;
      return [one, { x: 0.8 * Math.cos(angle), y: 0.8 * Math.sin(angle), r: 0.035 }];
    });
    return new Map([[agent, { x: 0, y: 0, r: 0.06 }], ...ring]);
  }

  function arrow(tie, kind, boldness) {
    const look = [
      tie.weight < 0 ? "negative" : kind,
      tie.delay ? "delayed" : "",
      tie.doubtful ? "doubtful" : "",
    ];
    const opacity = boldness * (0.35 + 0.0065 * tie.sure);
    const line = shape("line", { class: look.join(" ").trim(), opacity });
    lines.push([line, tie]);
    return line;
  }

  function disc(agent) {
    const look = [
      focus?.lit.has(agent) ? "lit" : "",
      focus?.agent === agent ? "chosen" : "",
      agent in marks ? "marked" : "",
    ];
    const fill = data.groups[data.group[agent]]?.[1] ?? data.grey;
    const attributes = { "data-disc": agent, class: look.join(" ").trim(), fill };
    return shape("circle", attributes, shape("title", {}, data.names[agent]));
  }

  function build() {
    const drawn = (tie) => places.has(tie.source) && places.has(tie.listener);
    const all = places === home ? data.ties.filter(drawn).slice(0, data.mostArrows) : [];
    const boldness = clamp(6 / Math.sqrt(all.length), 0.2, 0.7);
    const kind = (tie) => (tie.listener === focus.agent ? "sources" : "listeners");
    lines = [];
    part("all-ties").replaceChildren(...all.map((tie) => arrow(tie, "plain", boldness)));
    part("arrows").replaceChildren(...(focus?.ties ?? []).filter(drawn).map((tie) => arrow(tie, kind(tie), 1)));
    circles = new Map([...places.keys()].map((agent) => [agent, disc(agent)]));
    part("discs").replaceChildren(...circles.values());
    map.classList.toggle("focused", focus !== null);
    position();
  }

  function position() {
    const reach = EDGE * (1 - 1 / view.zoom) + 0.5 / view.zoom;
    [view.x, view.y] = [clamp(view.x, -reach, reach), clamp(view.y, -reach, reach)];
    const spots = new Map();
    for (const [agent, { x, y, r }] of places) {
      const spot = {
        x: side / 2 + (x - view.x) * scale(),
        y: side / 2 + (y - view.y) * scale(),
        r: Math.max((r * scale()) / Math.sqrt(view.zoom), 3),
      };
      spots.set(agent, spot);
      assign(circles.get(agent), { cx: spot.x, cy: spot.y, r: spot.r });
    }
    for (const [line, tie] of lines) assign(line, between(spots.get(tie.source), spots.get(tie.listener)));
    assign(svg, { viewBox: `0 0 ${side} ${side}` });
    map.classList.toggle("zoomed", view.zoom > 1);
    name(spots);
  }

  function between(from, to) {
    const angle = Math.atan2(to.y - from.y, to.x - from.x);
    const [dx, dy] = [Math.cos(angle), Math.sin(angle)];
    const [asideX, asideY] = [2 * dy, -2 * dx]; // So that a tie and its return are both seen.
    return {
      x1: from.x + dx * from.r + asideX, y1: from.y + dy * from.r + asideY,
      x2: to.x - dx * (to.r + 2) + asideX, y2: to.y - dy * (to.r + 2) + asideY,
    };
  }

  function name(spots) {
    const urged = (agent) => data.confirmed && agent in marks;
    const kind = (agent) => (agent === focus?.agent ? "chosen" : urged(agent) ? "marked" : "");
    const first = (agent) => ["", "marked", "chosen"].indexOf(kind(agent));
    const wanted = [...spots.keys()].filter((agent) => !focus || focus.lit.has(agent));
    wanted.sort((a, b) => first(b) - first(a) || places.get(b).r - places.get(a).r);
    const usual = Math.min((side / ROOM_FOR_A_NAME) ** 2, spots.size > CROWDED ? NAMED_IN_A_CROWD : Infinity);
    const most = focus ? Infinity : usual * view.zoom ** 2;
    const named = wanted.map((agent) => ({ ...spots.get(agent), name: data.names[agent], kind: kind(agent) }));
    part("labels").replaceChildren(...labelled(named, most, side, getComputedStyle(map).fontFamily));
  }

  function zoom(factor, x = side / 2, y = side / 2) {
    const before = scale();
    view.zoom = clamp(view.zoom * factor, 1, MOST_ZOOM);
    const shift = 1 / before - 1 / scale();
    view.x = factor ? view.x + (x - side / 2) * shift : 0;
    view.y = factor ? view.y + (y - side / 2) * shift : 0;
    position();
  }

  function pan(dx, dy) {
    view.x -= dx / scale();
    view.y -= dy / scale();
    position();
  }

  function fit(width = map.clientWidth) {
    side = width || side;
    position();
  }

  gestures(map, { pan, zoom, tap: (target) => tap(target.dataset.disc ? Number(target.dataset.disc) : null) });
  part("zoom").addEventListener("click", ({ target }) => target.dataset.zoom && zoom(Number(target.dataset.zoom)));
  build();
  fit();
  const sizes = new ResizeObserver(() => fit());
  sizes.observe(map);
  signal.addEventListener("abort", () => sizes.disconnect());
  addEventListener("beforeprint", () => fit(PRINTED_SIDE), { signal });
  addEventListener("afterprint", () => fit(), { signal });

  return {
    /** Bring out `lit`, a set of people, and perhaps one `agent` with their `ties`. Null ends it. */
    focus(wanted) {
      const before = places;
      [focus, places] = [wanted, wanted ? placesFor(wanted) : home];
      if (places !== before) Object.assign(view, { x: 0, y: 0, zoom: 1 });
      const place = places.get(wanted?.agent);
      const away = place && Math.max(Math.abs(place.x - view.x), Math.abs(place.y - view.y));
      if (away > EDGE / view.zoom) Object.assign(view, { x: place.x, y: place.y });
      build();
    },
    /** Ring the plan's people, and return how many of them have no place in the drawing. */
    mark(wanted) {
      marks = wanted;
      build();
      return Object.keys(marks).filter((agent) => !home.has(Number(agent))).length;
    },
  };
}
