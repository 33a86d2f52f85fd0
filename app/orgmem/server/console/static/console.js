// Comforts only: every page does its job without this script.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const announce = (text) => (document.getElementById("announcer").textContent = text);
const parsed = (html) => new DOMParser().parseFromString(html, "text/html");
const localTime = new Intl.DateTimeFormat(undefined, {
  year: "numeric", month: "short", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short",
});

function enhance() {
  for (const time of all("time:not([title])")) {
    time.title = time.textContent;
    time.textContent = localTime.format(new Date(time.dateTime));
  }
  for (const each of all("[data-without-script]")) each.hidden = true;
  for (const each of all("[data-untick]")) each.hidden = false;
  for (const each of all("[data-copy]")) each.hidden = !navigator.clipboard;
  all("[data-max-bytes]").forEach(showSize);
  countTicks();
}

function showSize(box) {
  const size = new TextEncoder().encode(box.value).length;
  const most = Number(box.dataset.maxBytes);
  if (!box.nextElementSibling) box.after(Object.assign(document.createElement("p"), { className: "hint" }));
  box.nextElementSibling.hidden = size < most / 2;
  box.nextElementSibling.textContent = `${size.toLocaleString()} of ${most.toLocaleString()} bytes`;
}

function countTicks() {
  for (const output of all("[data-tick-count]")) {
    output.value = `${all("[type=checkbox]:checked", output.form).length.toLocaleString()} ticked`;
  }
}

// The value is carried as JSON, because HTML would change its line ends.
async function copy(button) {
  await navigator.clipboard.writeText(JSON.parse(button.dataset.copy));
  const label = (button.dataset.label ??= button.textContent);
  button.textContent = announce("Copied");
  setTimeout(() => (button.textContent = label), 1500);
}

let search = new AbortController();

// Anything but results, such as an ended sign-in, is shown as a whole page.
async function showResults(form) {
  search.abort();
  const { signal } = (search = new AbortController());
  await new Promise((resume) => setTimeout(resume, 120));
  const url = new URL(form.action);
  url.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  try {
    const page = parsed(await (await fetch(url, { signal })).text());
    const results = page.getElementById(form.dataset.live);
    if (!results) return location.assign(url);
    document.getElementById(form.dataset.live).replaceWith(results);
    history.replaceState(null, "", results.dataset.address);
    announce(results.dataset.says);
    enhance();
  } catch {
    if (!signal.aborted) location.assign(url);
  }
}

function showProgress(form, label) {
  const bar = Object.assign(document.createElement("progress"), { ariaLabel: announce(label) });
  (all(".actions", form).at(-1) ?? form).append(bar);
  return bar;
}

// The chosen file stays in its field, so that other columns can be tried without choosing it again.
function upload(form) {
  const bar = showProgress(form, "Reading the file…");
  const request = new XMLHttpRequest();
  request.upload.onprogress = ({ loaded, total }) => (bar.value = loaded / total);
  request.upload.onload = () => bar.removeAttribute("value");
  request.onerror = () => form.submit();
  request.onload = () => {
    const [file, answer] = [form.elements.file, parsed(request.responseText).querySelector("main")];
    if (!answer) return form.submit();
    document.querySelector("main").replaceWith(answer);
    document.getElementById("file")?.replaceWith(file);
    const news = answer.querySelector(".problem, #preview h2") ?? answer;
    news.tabIndex = -1;
    news.focus();
    enhance();
  };
  request.open("POST", form.action);
  request.send(new FormData(form));
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  if (form.dataset.slow) showProgress(form, form.dataset.slow);
  if ("upload" in form.dataset) {
    event.preventDefault();
    upload(form);
  }
});

// Back can bring a page back just as it was left, in the middle of sending.
addEventListener("pageshow", () => {
  for (const form of all("form[aria-busy]")) form.ariaBusy = null;
  for (const bar of all("progress")) bar.remove();
});

document.addEventListener("input", ({ target }) => {
  if (target.form?.dataset.live) showResults(target.form);
  if (target.dataset.maxBytes) showSize(target);
  countTicks();
});

document.addEventListener("reset", () => setTimeout(countTicks));

document.addEventListener("click", ({ target }) => {
  for (const open of all(".asks[open]")) open.open = open.contains(target);
  if (target.dataset.copy) copy(target);
  if ("untick" in target.dataset) {
    for (const box of all("[type=checkbox]", target.form)) box.checked = false;
    countTicks();
  }
});

document.addEventListener("keydown", (event) => {
  const field = document.getElementById("q");
  if (event.key === "/" && field && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    field.focus();
  }
  if (event.key === "Escape") {
    event.target.closest(".asks")?.querySelector("summary").focus();
    for (const open of all(".asks[open]")) open.open = false;
  }
});

enhance();
