// Names in the drawing: each beside its disc, and none on top of another.

const LABEL = { size: 12, height: 14, longest: 22 };
const ruler = document.createElement("canvas").getContext("2d");

function shortened(name) {
  const letters = [...name];
  if (letters.length <= LABEL.longest) return name;
  return `${letters.slice(0, LABEL.longest - 6).join("")}…${letters.slice(-5).join("")}`;
}

/** Return texts for up to `most` of `spots`, which come in order of importance, in pixels. */
function labelled(spots, most, side, font) {
  ruler.font = `600 ${LABEL.size}px ${font}`;
  const taken = [];
  const texts = [];
  const overlap = (a, b) =>
    Math.abs(a.x - b.x) < a.half + b.half && Math.abs(a.y - b.y) < a.halfHeight + b.halfHeight;
  const discs = spots.map(({ x, y, r }) => ({ x, y, half: 0.8 * r, halfHeight: 0.8 * r }));
  for (const { name, x, y, r, kind } of spots) {
    if (texts.length >= most) break;
    if (Math.min(x, y) < 0 || Math.max(x, y) > side) continue;
    const text = shortened(name);
    const [half, halfHeight] = [ruler.measureText(text).width / 2 + 2, LABEL.height / 2];
    const [up, aside] = [r + halfHeight + 1, r + half + 2];
    const free = [[0, -up], [0, up], [aside, 0], [-aside, 0]]
      .map(([dx, dy]) => ({
        x: clamp(x + dx, half, side - half), y: clamp(y + dy, halfHeight, side - halfHeight), half, halfHeight,
      }))
      .filter((box) => !taken.some((other) => overlap(box, other)));
    const box = free.find((place) => !discs.some((disc) => overlap(place, disc))) ?? free[0];
    if (!box) continue;
    taken.push(box);
    texts.push(shape("text", { x: box.x, y: box.y, class: kind, "font-size": LABEL.size }, text));
  }
  return texts;
}
