// Keeps the page up to date in place, and says so when it cannot. daemon/pages.py answers its polls.
(() => {
  "use strict";
  if (!location.protocol.startsWith("http")) return; // a saved copy

  const SECOND = 1000;
  const SILENCE = 5 * SECOND; // the daemon answers within a second, even while it renders
  const SLOW_RENDER = 30 * SECOND;
  const AWAY = 7 * SECOND;
  const DOUBTS = {
    away: "Checking with the daemon.",
    silent: "The daemon cannot be reached.",
    slow: "The daemon is taking long to make this page.",
    failed: "The daemon could not make this page. Its log says why.",
    signedOut: "You are no longer signed in. Reload to sign in.",
    intercepted: "Something other than the daemon answered. You may have to reload and sign in.",
  };

  const root = document.documentElement;
  const warning = document.getElementById("not-current");
  const scrolled = new Set();
  const edited = new WeakSet();
  let title = document.title;
  let tag = "none";
  let madeAt = Date.now();
  let confirmedAt = madeAt;
  let doubt = null;
  let inUse = [];
  let polling, nextPoll;

  // Asking the daemon

  async function poll() {
    clearTimeout(nextPoll);
    polling?.abort();
    const mine = (polling = new AbortController());
    const askedAt = Date.now();
    const answer = await ask(mine).catch(() => null);
    if (polling !== mine) return;
    try {
      doubt = answer ? take(answer, askedAt) : DOUBTS.silent;
    } catch (error) {
      doubt = "This page could not be updated.";
      console.error(error);
    }
    showDoubt();
    const seconds = document.hidden ? 5 : document.querySelector("[data-pending]") ? 1 : 2;
    nextPoll = setTimeout(poll, seconds * SECOND);
  }

  // Time out only on silence, so that a long page still arrives over a slow connection.
  async function ask(controller) {
    let deadline;
    const extend = () => {
      clearTimeout(deadline);
      deadline = setTimeout(() => controller.abort(), SILENCE);
    };
    extend();
    const { status, headers, body } = await fetch(location.origin + location.pathname + location.search, {
      headers: { "Recallwatch-Shown": tag },
      cache: "no-store",
      signal: controller.signal,
    });
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    let html = "";
    for (let piece; reader && !(piece = await reader.read()).done; extend()) html += piece.value;
    clearTimeout(deadline);
    return { status, html, tag: headers.get("Recallwatch-Page"), age: Number(headers.get("Recallwatch-Age")) };
  }

  // Returns the reason to doubt the page, if one remains.
  function take(answer, askedAt) {
    if (answer.tag === null) {
      if (answer.status === 401 || answer.status === 403) return DOUBTS.signedOut;
      return answer.status < 400 ? DOUBTS.intercepted : `The daemon is not available (HTTP ${answer.status}).`;
    }
    if (answer.status === 202) return doubt || askedAt - confirmedAt > SLOW_RENDER ? DOUBTS.slow : null;
    if (answer.status >= 400) return DOUBTS.failed;
    if (answer.status === 200) update(new DOMParser().parseFromString(answer.html, "text/html"));
    tag = answer.tag;
    madeAt = askedAt - answer.age * SECOND;
    confirmedAt = askedAt;
    return null;
  }

  // Saying that the page is not current

  function showDoubt() {
    const state = doubt ? "not-current" : "current";
    if (root.dataset.live !== state) root.dataset.live = state;
    const shownTitle = doubt ? `NOT CURRENT: ${title.replace(/^[A-Z ]+: /, "")}` : title;
    if (document.title !== shownTitle) document.title = shownTitle;
    say(warning.querySelector("b"), doubt ?? "");
    say(warning.querySelector("span"), doubt ? `What you see is ${duration(Date.now() - madeAt)} old.` : "");
  }

  // Write only changed text, or a screen reader would repeat it.
  function say(element, text) {
    if (element.textContent !== text) element.textContent = text;
  }

  function duration(elapsed) {
    const seconds = Math.max(Math.round(elapsed / SECOND), 1);
    const [unit, size] = [["day", 86400], ["hour", 3600], ["minute", 60]].find(([, size]) => seconds >= 2 * size) ?? ["second", 1];
    return new Intl.NumberFormat("en", { style: "unit", unit, unitDisplay: "long" }).format(Math.floor(seconds / size));
  }

  function suspend() {
    doubt ??= DOUBTS.away;
    showDoubt();
  }

  function comeBack() {
    if (Math.abs(Date.now() - confirmedAt) > AWAY) suspend();
    poll();
  }

  // Updating in place. Nodes that stay are kept, and with them what the reader has done to them.

  function update(page) {
    page.querySelectorAll("noscript").forEach((element) => element.remove()); // once parsed here, its meta refresh would reload the page
    addCopyButtons(page);
    const focused = document.activeElement;
    inUse = [focused, getSelection().anchorNode];
    const offsets = [...scrolled].map((box) => [box, box.scrollLeft, box.scrollTop]);
    title = page.title;
    patchChildren(document.head, page.head);
    patchChildren(document.body, page.body);
    // A node that has moved loses these.
    if (document.activeElement !== focused) focused?.focus({ preventScroll: true });
    for (const [box, left, top] of offsets) {
      if (!box.isConnected) scrolled.delete(box);
      else if (box.scrollLeft !== left || box.scrollTop !== top) box.scrollTo(left, top);
    }
  }

  function patch(node, wanted) {
    if (node === warning || node.isEqualNode(wanted)) return;
    if (node.nodeType !== Node.ELEMENT_NODE) return patchText(node, wanted.data);
    if (edited.has(node) || node.matches("input:focus, select:focus, textarea:focus")) return;
    if (node.localName === "details") wanted.open = node.open;
    for (const name of node.getAttributeNames()) if (!wanted.hasAttribute(name)) node.removeAttribute(name);
    for (const { name, value } of wanted.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
    patchChildren(node, wanted);
  }

  // Only the part that differs, so that a selection in the rest stays.
  function patchText(node, text) {
    const old = node.data;
    if (old === text) return;
    const shorter = Math.min(old.length, text.length);
    let start = 0;
    let end = 0;
    while (start < shorter && old[start] === text[start]) start++;
    while (start + end < shorter && old.at(-1 - end) === text.at(-1 - end)) end++;
    node.replaceData(start, old.length - start - end, text.slice(start, text.length - end));
  }

  function patchChildren(parent, wantedParent) {
    const wanted = [...wantedParent.childNodes];
    const spare = new Set(parent.childNodes);
    const partners = new Map();
    for (const key of [identity, kind]) {
      const candidates = new Map();
      for (const node of [...spare].reverse()) {
        const name = key(node);
        if (!candidates.has(name)) candidates.set(name, []);
        candidates.get(name).push(node);
      }
      for (const node of wanted.filter((one) => !partners.has(one))) {
        const partner = candidates.get(key(node))?.pop();
        if (spare.delete(partner)) partners.set(node, partner);
      }
    }
    spare.forEach((node) => node.remove());
    // What holds the focus or the selection stays put, and the rest moves around it.
    let place = parent.firstChild;
    const staysPut = (node) =>
      inUse.some((used) => node.contains(used)) && place?.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING;
    for (const node of wanted) {
      const partner = partners.get(node) ?? node;
      if (partner === place || staysPut(partner)) place = partner.nextSibling;
      else parent.insertBefore(partner, place);
      if (partner !== node) patch(partner, node);
    }
  }

  function kind(node) {
    return `${node.nodeName} ${node.getAttribute?.("id") ?? ""} ${node.getAttribute?.("name") ?? ""}`;
  }

  // What identifies a node among others of its kind: its heading, its link or else its text.
  function identity(node) {
    const heading = node.querySelector?.("h1, h2, h3, summary, caption, th");
    return `${kind(node)} ${node.classList?.[0]} ${node.getAttribute?.("href") ?? (heading ?? node).textContent}`;
  }

  // Copying commands

  function addCopyButtons(page) {
    for (const command of page.querySelectorAll("[data-copy]")) {
      command.insertAdjacentHTML("afterend", '<button type="button" class="copy">Copy</button>');
    }
  }

  // Not navigator.clipboard, which a page without TLS does not have.
  function copy(button) {
    const command = button.previousElementSibling;
    const fill = (event) => {
      event.clipboardData.setData("text/plain", command.dataset.copy || command.textContent.trim());
      event.preventDefault();
    };
    getSelection().selectAllChildren(command);
    document.addEventListener("copy", fill);
    if (document.execCommand("copy")) button.textContent = "Copied";
    document.removeEventListener("copy", fill);
    setTimeout(() => (button.textContent = "Copy"), 2 * SECOND);
  }

  // Starting

  document.addEventListener("scroll", ({ target }) => target !== document && scrolled.add(target), true);
  document.addEventListener("input", ({ target }) => edited.add(target));
  document.addEventListener("click", ({ target }) => target.matches("button.copy") && copy(target));
  warning.querySelector("button").addEventListener("click", () => location.reload());

  document.addEventListener("visibilitychange", () => document.hidden || comeBack());
  document.addEventListener("freeze", suspend);
  document.addEventListener("resume", comeBack);
  addEventListener("pagehide", (event) => event.persisted && suspend());
  addEventListener("pageshow", (event) => event.persisted && comeBack());
  addEventListener("online", comeBack);

  let tickedAt = Date.now();
  setInterval(() => {
    // A machine that slept may send no event. Timers of hidden tabs are late anyway.
    if (Date.now() - tickedAt > AWAY && !document.hidden) comeBack();
    tickedAt = Date.now();
    if (doubt) showDoubt();
  }, SECOND);

  document.querySelectorAll("noscript").forEach((element) => element.remove());
  addCopyButtons(document);
  showDoubt();
  poll();
})();
