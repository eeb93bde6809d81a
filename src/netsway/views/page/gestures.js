// Moving and zooming the drawing, by mouse, touch and keyboard.

const DRAG = 4; // Pixels of movement that make a drag out of a click.
const KEY_STEP = 40;

/** Call `pan(dx, dy)` and `zoom(factor, x, y)` in pixels, and `tap(target)` for a plain click. */
function gestures(map, { pan, zoom, tap }) {
  const pointers = new Map();
  let dragged = false;
  const within = ({ clientX, clientY }) => {
    const { left, top } = map.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  };
  const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

  map.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    if (event.isPrimary) pointers.clear();
    pointers.set(event.pointerId, within(event));
    dragged = pointers.size > 1;
  });
  map.addEventListener("pointermove", (event) => {
    const [from, to] = [pointers.get(event.pointerId), within(event)];
    if (!from || !event.buttons || (!dragged && distance(from, to) < DRAG)) return;
    dragged = true;
    map.setPointerCapture(event.pointerId);
    const other = [...pointers.values()].find((point) => point !== from);
    pointers.set(event.pointerId, to);
    if (other) zoom(distance(other, to) / Math.max(distance(other, from), 1), other.x, other.y);
    else pan(to.x - from.x, to.y - from.y);
  });
  for (const end of ["pointerup", "pointercancel"]) {
    map.addEventListener(end, (event) => pointers.delete(event.pointerId));
  }
  map.addEventListener("click", ({ target }) => dragged || tap(target));

  // A wheel that merely passes over the drawing still scrolls the page.
  map.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey && document.activeElement !== map) return;
    event.preventDefault();
    const { x, y } = within(event);
    zoom(Math.exp(-clamp(event.deltaY, -30, 30) / 120), x, y);
  }, { passive: false });

  map.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
    const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5, 0: 0 }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey || (!move && factor === undefined)) return;
    event.preventDefault();
    if (move) pan(KEY_STEP * move[0], KEY_STEP * move[1]);
    else zoom(factor);
  });
}
