// Keeps each part of the page that has `data-live` as the server has it, and leaves the reader's place alone.

const LOOK_MS = 200;
const PING_MS = 500;
const STALL_MS = 2000;

const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
const isElement = (node) => node.nodeType === Node.ELEMENT_NODE;
const keyOf = (element) => `${element.nodeName} ${element.getAttribute("id") ?? element.dataset.key ?? ""}`;

let isHolding = false;
let isLost = false;
/** How far the last scroll has missed the landmark's place. A page scrolls by whole pixels, and the misses would add up. */
let slip = 0;

/** Whether the reader has selected some of `node`, or has the keys in it. */
function isInUse(node) {
  if ((isElement(node) ? node : node.parentElement).closest("[data-never-held]")) return false;
  const selection = getSelection();
  const focus = document.activeElement;
  const isSelected = !selection.isCollapsed && selection.getRangeAt(0).intersectsNode(node);
  return isSelected || (node.contains(focus) && !focus.matches("button, summary"));
}

function updateText(old, fresh) {
  if (old.data === fresh.data) return;
  if (fresh.data.startsWith(old.data)) old.appendData(fresh.data.slice(old.length));
  else if (isInUse(old)) isHolding = true;
  else old.data = fresh.data;
}

function updateElement(old, fresh) {
  if (old.hasAttribute("data-keep")) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  if (!old.hasAttribute("data-live")) updateChildren(old, fresh);
}

/** Elements are matched by their keys, and stay where they are if they can, since a move loses their state. */
function updateChildren(parent, fresh) {
  const waiting = Map.groupBy(parent.children, keyOf);
  const pairs = [...fresh.childNodes].map((node) => [node, isElement(node) && waiting.get(keyOf(node))?.shift()]);
  const staying = new Set(pairs.map(([, old]) => old));
  let next = parent.firstChild;
  const dropWhile = (isUnwanted) => {
    while (next && !staying.has(next) && isUnwanted(next)) {
      const gone = next;
      next = gone.nextSibling;
      if (isInUse(gone)) isHolding = true;
      else gone.remove();
    }
  };
  for (const [node, old] of pairs) {
    if (old) {
      dropWhile(() => true);
      if (next !== old && isInUse(old)) {
        const passed = [];
        for (; next !== old; next = next.nextSibling) passed.push(next);
        old.after(...passed);
      }
      if (next === old) next = old.nextSibling;
      else parent.insertBefore(old, next);
      updateElement(old, node);
    } else if (!isElement(node) && next && !isElement(next)) {
      updateText(next, node);
      next = next.nextSibling;
    } else {
      parent.insertBefore(document.importNode(node, true), next);
    }
  }
  dropWhile(() => true);
}

/** What the reader has selected or is typing in, if it is in sight. The browser keeps any other place itself. */
function landmark() {
  const selection = getSelection();
  const mark = selection.isCollapsed ? document.activeElement.closest("main *") : selection.getRangeAt(0);
  const top = mark?.getBoundingClientRect().top;
  return top >= 0 && top < innerHeight ? { mark, top } : null;
}

/** Scrolls until `mark` is at `top` again. */
function returnTo({ mark, top }) {
  const miss = () => mark.getBoundingClientRect().top - top + slip;
  scrollBy(0, Math.round(miss()));
  slip = Math.abs(miss()) < 1 ? miss() : 0;
}

function update(region, page) {
  const place = landmark();
  const focus = document.activeElement;
  const root = document.documentElement;
  const isAtEnd = scrollY > 0 && scrollY + innerHeight >= root.scrollHeight - 2 && document.querySelector("[data-grows]");
  isHolding = false;
  updateChildren(region, page.querySelector("main"));
  if (focus.isConnected && focus !== document.activeElement) focus.focus({ preventScroll: true });
  if (place?.mark.getBoundingClientRect().height) returnTo(place);
  else if (isAtEnd) scrollTo(scrollX, root.scrollHeight);
  if (region.matches("main")) document.title = page.title;
  return isHolding;
}

const followed = new WeakSet();
const held = new Set();

/** A page that is slow to make is asked for less often. */
async function follow(region) {
  let known = { address: "", version: "", page: null };
  while (region.isConnected && region.hasAttribute("data-live")) {
    const start = performance.now();
    const address = region.dataset.live || location.pathname + location.search;
    try {
      if (!document.hidden && !isLost) {
        const headers = address === known.address ? { "If-None-Match": known.version } : {};
        const reply = await fetch(address, { headers, signal: AbortSignal.timeout(120_000) });
        const isNew = reply.status !== 304 && reply.headers.get("Content-Type").startsWith("text/html");
        if (isNew) {
          const page = new DOMParser().parseFromString(await reply.text(), "text/html");
          known = { address, version: reply.headers.get("ETag") ?? "", page };
        }
        if (isNew || held.delete(region)) held[update(region, known.page) ? "add" : "delete"](region);
        followAll();
      }
    } catch {
      // The pings tell the reader of a lost connection.
    }
    const rest = performance.now() + Math.max(LOOK_MS, 2 * (performance.now() - start));
    const isSame = () => region.dataset.live || address === location.pathname + location.search;
    do await sleep(LOOK_MS / 2);
    while (performance.now() < rest - 10 && isSame());
  }
  followed.delete(region);
  held.delete(region);
}

function followAll() {
  for (const region of document.querySelectorAll("[data-live]")) {
    if (followed.has(region)) continue;
    followed.add(region);
    follow(region);
  }
}

/** Why the server cannot be reached, or nothing. */
async function fault() {
  try {
    const reply = await fetch(`${document.body.dataset.base}ping`, { signal: AbortSignal.timeout(STALL_MS) });
    return reply.ok ? "" : "The server was started again, with a new address. Open the one that it printed.";
  } catch (error) {
    const cause = error.name === "TimeoutError" ? "The server does not answer." : "There is no connection.";
    return `${cause} Check the tunnel and \`inquest web\`. Campaigns go on, and this page recovers by itself.`;
  }
}

function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

async function watchConnection() {
  const banner = document.getElementById("lost");
  let heard = new Date();
  for (;;) {
    if (!document.hidden) {
      const found = await fault();
      isLost = found !== "";
      if (!isLost) heard = new Date();
      banner.hidden = !isLost;
      say(banner, isLost ? `Not live since ${heard.toLocaleTimeString()}. ${found}` : "");
      say(document.getElementById("link"), isLost ? "not live" : held.size ? "live, but for what you have selected" : "live");
      document.body.classList.toggle("lost", isLost);
    }
    await sleep(PING_MS);
  }
}

/** A search changes the address, which the page then follows. */
let typing;
for (const kind of ["input", "submit"]) {
  document.addEventListener(kind, (event) => {
    const form = event.target.closest("form[data-search]");
    if (!form) return;
    event.preventDefault();
    clearTimeout(typing);
    const filled = [...new FormData(form)].filter(([, value]) => value !== "");
    typing = setTimeout(() => history.replaceState(null, "", `?${new URLSearchParams(filled)}`), kind === "input" ? 250 : 0);
  });
}

followAll();
watchConnection();
