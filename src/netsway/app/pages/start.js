// Start: files come in, and settings change how they are read.

const slotOf = (element) => element.closest("[data-slot]")?.dataset.slot;

/** Change something on the server, and draw the screen again. */
async function change(origin, line, content) {
  const slot = slotOf(origin);
  await busy(origin.closest("[data-slot]") ?? origin, inTurn(() => request(line, content)));
  if (origin.dataset.then) return go(origin.dataset.then);
  const fresh = origin.matches("[type=file], [data-slot]");
  return draw(step, [!fresh && origin.id, `${slot}-error`, `${slot}-title`]);
}

function upload(origin, file) {
  const most = Number(document.body.dataset.mostUpload);
  if (file.size > most) throw new Error(`${file.name} is larger than the ${most / 1e6} MB that can be sent. Zip it, or save fewer rows.`);
  return change(origin, `PUT files/${slotOf(origin)}?name=${encodeURIComponent(file.name)}`, file);
}

const settle = (origin, name, value) => change(origin, `PATCH files/${slotOf(origin)}`, { name, value });

on("change", "input[type=file]", (input) => {
  const [file] = input.files;
  input.value = ""; // The same file may be chosen again, once it is corrected.
  return file && upload(input, file);
});
on("click", "[data-send]", (button) => change(button, button.dataset.send));
on("change", "[data-choice] input", (input) => change(input, input.closest("[data-choice]").dataset.choice, { value: input.value }));
on("change", "[data-column]", (menu) => settle(menu, menu.value, menu.dataset.column));
on("click", "button[data-setting]", (button) => settle(button, button.dataset.setting, JSON.parse(button.dataset.value)));
on("change", "[data-setting]", (field) => settle(field, field.dataset.setting, field.type === "checkbox" ? field.checked : field.value));
on("submit", "[data-pairs]", (form, event) => {
  event.preventDefault();
  const pairs = all("[data-key]", form).map((field) => [field.dataset.key || form.elements.key.value, field.value || null]);
  return settle(one("button", form), form.dataset.pairs, Object.fromEntries(pairs));
});

// A file that misses its mark must not replace the app in this tab.
const dropZone = (event) => event.target.closest?.("[data-slot]") ?? one(".drop");
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    const [zone, file] = [dropZone(event), event.dataTransfer.files[0]];
    for (const each of all("[data-slot]")) each.classList.toggle("over", each === zone && type === "dragover");
    if (type === "drop" && zone && file) attempt(zone, () => upload(zone, file));
  });
}
