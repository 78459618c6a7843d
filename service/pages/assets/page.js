// Conveniences only: every page works without them.

// A chosen or dropped file goes at once, unless its reading options are being set.
document.querySelector(".upload [type=file]")?.addEventListener("change", ({ target }) => {
  if (!target.form.querySelector("details").open) target.form.requestSubmit();
});

document.addEventListener("click", ({ target }) => {
  if (target.matches(".tick")) {
    const boxes = target.closest("fieldset").querySelectorAll("[type=checkbox]");
    for (const box of boxes) box.checked = target.value === "all";
  } else if (target.matches(".copy")) {
    target.previousElementSibling.select();
    // navigator.clipboard is missing on plain HTTP, which is how many teams run this.
    if (document.execCommand("copy")) target.textContent = "Copied";
    setTimeout(() => (target.textContent = "Copy"), 2000);
  }
});

// Swaps parts in place: a reload would take the focus, and break off a click on its way.
async function follow(progress) {
  const html = await fetch(progress.dataset.address, { headers: { Accept: "text/html" } })
    .then((answer) => (answer.status < 500 ? answer.text() : null))
    .catch(() => null);
  if (html === null) return setTimeout(follow, 2000, progress); // the server may be restarting
  const fresh = new DOMParser().parseFromString(html, "text/html");
  document.title = fresh.title;
  const next = fresh.getElementById("progress");
  if (!next) return document.querySelector("main").replaceWith(fresh.querySelector("main"));
  progress.replaceWith(next);
  setTimeout(follow, 100, next);
}

const progress = document.getElementById("progress");
if (progress) follow(progress);
