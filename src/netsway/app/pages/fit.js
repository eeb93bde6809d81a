// Fit: follow the work until it ends. The server answers a few times a second.

async function followFit(bar) {
  const stage = one("#stage");
  for (;;) {
    const news = await ask("GET fit");
    if (!bar.isConnected) return;
    if (!news.running) break;
    if (stage.textContent !== news.stage) stage.textContent = news.stage;
    if (news.share > 0 && news.share < 1) bar.value = news.share;
    else bar.removeAttribute("value");
  }
  await draw("fit");
  const slot = one("[data-concerns]")?.dataset.concerns;
  if (slot) await go("start", [`${slot}-error`]);
}

// Charts take a while, so they are drawn when they are first looked at.
on("click", "#evidence-more > summary", async () => {
  const place = one("[data-part=evidence]:empty");
  if (place) place.innerHTML = (await busy(place, ask("GET evidence"))).html;
});
