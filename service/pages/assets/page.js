// Conveniences only: every page works without them.

// A chosen or dropped file goes at once, unless its reading options are being set. That is taken
// to be so when a file that was just refused is chosen again.
document.addEventListener("change", ({ target }) => {
  if (!target.matches(".upload [type=file]") || !target.files.length) return;
  const options = target.form.querySelector("details");
  const hasOptions = [...options.querySelectorAll("[name]")].some((field) => field.value);
  const advice = document.getElementById("advice");
  const file = `${target.files[0].size} ${target.files[0].name}`;
  const isMended = advice && !hasOptions && file !== sessionStorage.lastFile;
  sessionStorage.lastFile = file;
  if (!options.open || isMended) return target.form.requestSubmit();
  if (!advice) return;
  document.querySelector("[role=alert]")?.classList.replace("alert", "notice");
  advice.textContent = "That was the last attempt. Set the options, then press “Read the file”.";
});

// A form's token makes a second click harmless. After Back, the same form means a new job.
addEventListener("pageshow", () => {
  for (const field of document.getElementsByName("token")) field.value = Math.random();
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
  const options = { headers: { Accept: "text/html" }, signal: AbortSignal.timeout(10_000) };
  const html = await fetch(progress.dataset.address, options)
    .then((answer) => (answer.status < 500 ? answer.text() : null))
    .catch(() => null);
  document.getElementById("outage").hidden = html !== null;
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
