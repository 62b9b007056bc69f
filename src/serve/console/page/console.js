// Asks the node and fills the page. The address may end in #token=...&board=...&find=...

import { figures, histogram, lines, shares } from "./charts.js";
import { byId, bytes, compact, duration, html, note, row, table, whole } from "./dom.js";

const TIMEOUT_MILLIS = 30_000;
// Counting players is slow in a large game, so a panel rests this many times as long as it took.
const REST_FACTOR = 10;

const link = new URLSearchParams(location.hash.slice(1));
const search = byId("search").elements;
const view = { boards: [], board: undefined, find: link.get("find") ?? "", player: undefined };

async function ask(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value);
  const response = await fetch(`console/${path}?${new URLSearchParams(given)}`, {
    headers: { authorization: `Bearer ${sessionStorage.token}` },
    signal: AbortSignal.timeout(TIMEOUT_MILLIS),
  });
  if (response.status === 401) askForToken("The server does not accept that token.");
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function askForToken(problem) {
  sessionStorage.removeItem("token");
  document.querySelector("main").hidden = true;
  byId("sign-in").hidden = false;
  byId("sign-in-error").textContent = problem;
}

// Returns a function that fills a panel with what `draw` gives, unless a later call has begun.
function panel(id, draw) {
  let latest = 0;
  return async () => {
    const call = ++latest;
    const content = await draw().catch((error) => [note(error.message, "error")]);
    const drawn = html("div", {}, ...content);
    // Replacing equal content would drop the operator's selection.
    if (call === latest && drawn.innerHTML !== byId(id).innerHTML) byId(id).replaceChildren(...content);
  };
}

async function repeat(job, restMillis) {
  while (sessionStorage.token) {
    const started = performance.now();
    if (!document.hidden) await job();
    const rest = Math.max(restMillis, (performance.now() - started) * REST_FACTOR);
    await new Promise((resolve) => setTimeout(resolve, rest));
  }
}

function showHealth(trouble) {
  byId("health").textContent = trouble || "Healthy";
  byId("health").className = trouble ? "amber" : "green";
}

async function showOverview() {
  const overview = await ask("overview").catch((error) => showHealth(`No answer: ${error.message}`));
  if (!overview) return;
  if (document.querySelector("main").hidden) open(overview);
  const { points, trouble, has_redis } = overview;
  const now = points.at(-1);
  showHealth(trouble
    || (now?.frozen_players > 0 && `Frozen players: ${whole(now.frozen_players)}`)
    || (has_redis && now?.journal_up === false && "The journal is down"));
  if (now) showCharts(points, now);
  else for (const id of ["throughput", "latency", "lag"]) byId(id).replaceChildren(note("No metrics yet."));
}

function showCharts(points, now) {
  const all = (name) => points.map((point) => point[name]);
  const time = (seconds) => (seconds === null ? "-" : duration(seconds));
  byId("throughput").replaceChildren(
    figures([whole(now.updates_per_second), "updates/s", "blue"], [whole(now.loads_per_second), "loads/s", "green"]),
    ...lines({ blue: all("updates_per_second"), green: all("loads_per_second") }, compact));
  byId("latency").replaceChildren(
    figures([time(now.ack_median_seconds), "median", "blue"], [time(now.ack_p99_seconds), "p99", "violet"],
      [whole(now.in_flight), "in flight"]),
    ...lines({ violet: all("ack_p99_seconds"), blue: all("ack_median_seconds") }, duration));
  byId("lag").replaceChildren(
    figures([`${now.lag_seconds.toFixed(1)} s`, "behind", "amber"], [bytes(now.backlog_bytes), "waiting for SQL"]),
    ...lines({ amber: all("lag_seconds") }, duration));
}

const showTiers = panel("tiers", async () =>
  Object.entries(await ask("tiers")).map(([root, { online, active, inactive }]) =>
    html("div", { class: "tier" },
      figures([whole(online + active + inactive), `in ${root}`], [whole(online), "online", "green"],
        [whole(active), "active", "blue"], [whole(inactive), "inactive", "grey"]),
      shares([["green", online], ["blue", active], ["grey", inactive]]))));

const soughtRank = () => view.find.match(/^#(\d+)$/)?.[1];

const showPlayer = panel("player", async () => {
  const find = view.find;
  if (!find || soughtRank()) return [note("Search for a player, or pick one from a board.")];
  const { id, tier, tables } = await ask("player", { root: search.root.value, find });
  if (find === view.find) view.player = id;
  const [profile, ...others] = tables;
  return [
    figures([id, tier, { online: "green", active: "blue" }[tier] ?? "grey"]),
    html("table", { class: "profile" }, ...profile.columns.map((name, at) => row([name, profile.rows[0][at]]))),
    ...others.flatMap(({ name, columns, rows, total }) => [
      html("h3", {}, `${name} (${rows.length < total ? `${rows.length} of ` : ""}${whole(total)})`),
      ...(total > 0 ? [table(columns, rows.map(row))] : []),
    ]),
  ];
});

const showBoard = panel("board", async () => {
  if (!view.board) return [note("The settings have no boards.")];
  const { name, root } = view.board;
  const around = root === search.root.value ? view.player : undefined;
  const { season, total, entries, bands, buckets, redis_error } =
    await ask("board", { name, around, rank: soughtRank(), division: search.division.value });
  const rows = entries.map(({ rank, id, nickname, score, grade }) => {
    const player = html("button", { class: "link", "data-find": id }, id);
    const line = row([whole(rank), nickname, player, score.toLocaleString("en", { maximumFractionDigits: 20 }), grade ?? ""]);
    line.classList.toggle("found", id === around);
    return line;
  });
  const sizes = buckets.map((size, index) => [`bucket ${index + 1}`, size]);
  const none = redis_error ? note(redis_error, "error") : note("None: without zsets, the board is ranked in memory alone.");
  return [
    html("div", {}, html("h3", {}, `${whole(total)} players, season ${season}`),
      table(["Rank", "Nickname", "Id", "Score", "Grade"], rows),
      ...(around && !entries.some(({ id }) => id === around) ? [note(`${around} is not on this board.`)] : [])),
    html("div", { class: "histograms" }, html("h3", {}, "Scores"),
      ...histogram("blue", bands.map(({ from, players }) => [`from ${compact(from)}`, players])),
      html("h3", {}, `Buckets in Redis (${buckets.length})`),
      ...(buckets.length > 0 ? histogram("violet", sizes) : [none])),
  ];
});

async function showSearch() {
  await showPlayer();
  await showBoard();
}

function find(text) {
  view.find = search.find.value = text.trim();
  view.player = undefined;
  showSearch();
}

function choose(board) {
  view.board = board;
  for (const tab of byId("boards").children) tab.setAttribute("aria-pressed", tab.value === board?.name);
  search.division.hidden = !board?.divided;
  if (board) search.root.value = board.root;
}

function open({ realm, roots, boards }) {
  view.boards = boards;
  byId("realm").textContent = `realm ${realm}`;
  byId("boards").replaceChildren(...boards.map(({ name }) => html("button", { value: name }, name)));
  search.root.replaceChildren(...roots.map((root) => html("option", {}, root)));
  search.root.hidden = roots.length < 2;
  search.find.value = view.find;
  choose(boards.find(({ name }) => name === link.get("board")) ?? boards[0]);
  document.querySelector("main").hidden = false;
  repeat(showTiers, 3000);
  repeat(showSearch, 2000);
}

byId("boards").addEventListener("click", ({ target }) => {
  choose(view.boards.find(({ name }) => name === target.value) ?? view.board);
  find(view.find);
});
byId("board").addEventListener("click", ({ target }) => {
  if (!target.dataset.find) return;
  choose(view.board);
  find(target.dataset.find);
});
byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  find(search.find.value);
});
byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.token = event.target.elements.token.value.trim();
  location.reload();
});

if (link.has("token")) {
  // A browser sends no fragment to the server. This also takes the token out of the address bar.
  sessionStorage.token = link.get("token");
  link.delete("token");
  history.replaceState(null, "", `#${link}`);
}
if (sessionStorage.token) repeat(showOverview, 1000);
else askForToken("");
