"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const SUITS = { C: "♣\ufe0e", S: "♠\ufe0e", H: "♥\ufe0e", D: "♦\ufe0e" };
const OUTCOMES = { thrown: "✕ thrown away", open: "? unexplained", unwinnable: "∅ unwinnable", won: "✓ won" };
const SORT_KEYS = {
  deal: (game) => game.deal || game.name,
  kind: (game) => Object.keys(OUTCOMES).indexOf(game.kind),
  moves: (game) => game.played.moves.length,
  fatal: (game) => game.fatal,
};
const collator = new Intl.Collator("en", { numeric: true });
const state = { game: null, winning: false, at: 0, listed: [], key: "kind", sign: 1 };
const address = { times: [], timer: null };
const isWide = matchMedia("(min-width: 861px)");
// In pixels. With less of a card showing than `leastStep`, the tail of a Q is covered.
const COLUMN = { leastStep: 18, mostStep: 24, lastCard: 44, leastHeight: 230, footRoom: 12 };
const DOUBLE_CLICK_MS = 500;
let scrollTimer = null;

/** The chart's one scale, for every line of every game. It has 0 on it. */
const scale = { low: 0, high: 0 };
for (const value of data.games.flatMap((game) => [...game.played.values, ...(game.better?.values ?? [])])) {
  scale.low = Math.min(scale.low, value);
  scale.high = Math.max(scale.high, value);
}

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const cardText = (name) => name[0].replace("T", "10") + SUITS[name[1]];
const targetText = (target) => ({ R: `the ${data.reserve?.toLowerCase()}`, F: "its foundation" })[target] ?? `column ${target}`;
/** A move is "deal", or a card and a target, with its column first where cards have copies. */
const parts = (move) => move?.match(/^(?:(?<source>\d+):)?(?<name>..)-(?<target>.+)$/)?.groups ?? {};
function moveText(move) {
  const { source, name, target } = parts(move);
  return name ? `${cardText(name)}${source ? ` from column ${source}` : ""} to ${targetText(target)}` : "Deal";
}
const counted = (count, thing = "move") => `${count} ${thing}${count === 1 ? "" : "s"}`;
const nameOf = (game) => game.deal || game.name;

/** The moves, frames and opinions of the game as played, or of its winning line. */
function line() {
  const { game, winning } = state;
  const joined = (key) => [...game.played[key].slice(0, game.fatal), ...game.better[key]];
  return winning ? Object.fromEntries(Object.keys(game.played).map((key) => [key, joined(key)])) : game.played;
}

/** The reserve's cards, with its free cells, and its heading. */
function reserveOf(letters) {
  if (data.reserve === "Stock") return [letters, "Stock: waste | talon"];
  if (data.reserve === "Talon") {
    const cards = letters.replaceAll(".", "").length;
    return [letters, `Talon: ${counted(cards, "card")}, in ${counted(Math.ceil(cards / data.columns), "deal")}, from the next`];
  }
  const free = Math.max(data.room - letters.length, 0);
  if (data.reserve === "Cells") return [letters + "-".repeat(free), `Cells: ${free} free`];
  const top = letters && `${cardText(data.cards[letters.at(-1)])} on top, `;
  return [letters, `Reserve: ${top}room for ${free} more`];
}

function drawBoard(frame, move) {
  const [foundations, ...piles] = frame.split(",");
  const moved = parts(move);
  const card = (letter, isMoving) => {
    if (letter === "|") return element("div", "bar-between");
    const name = data.cards[letter.at(-1)];
    if (!name) return element("div", "card none");
    const classes = ["card", letter[0] === "." && "held-back", "HD".includes(name[1]) && "red", isMoving && "moving"];
    return element("div", classes.filter(Boolean).join(" "), cardText(name));
  };
  const pile = (letters, label, target, kind) => {
    const cards = (letters || "-").match(/\.?[^.]/g);
    const moving = (moved.source ?? target) === target ? cards.findLastIndex((one) => moved.name && data.cards[one.at(-1)] === moved.name) : -1;
    return element("div", `pile ${kind} ${moved.target === target ? "target" : ""}`,
      element("h3", "", label), element("div", "cards", ...cards.map((one, at) => card(one, at === moving))));
  };
  const reserve = data.reserve ? pile(...reserveOf(piles[data.columns]), "R", "reserve") : element("div", "");
  const columns = piles.slice(0, data.columns).map((letters, index) => pile(letters, `${index + 1}`, `${index + 1}`, ""));
  byId("board").style.setProperty("--places", Math.max(data.columns, 9));
  if (data.reserve === "Talon") groupInDeals(reserve);
  byId("board").replaceChildren(
    element("div", "top", reserve, pile(foundations, "Foundations", "F", "foundations")),
    element("div", "columns", ...columns),
  );
  fitColumns(columns.map((one) => one.lastChild));
}

function groupInDeals(talon) {
  const cards = [...talon.lastChild.children], deals = [];
  while (cards.length) deals.push(element("div", "deal", ...cards.splice(0, data.columns)));
  talon.classList.add("talon");
  talon.lastChild.replaceChildren(...deals);
}

/** On a wide screen the board ends within the window: a column that is too deep goes on in a second strip. */
function fitColumns(columns) {
  const top = columns[0].getBoundingClientRect().top + scrollY;
  const height = isWide.matches ? Math.max(innerHeight - top - COLUMN.footRoom, COLUMN.leastHeight) : Infinity;
  const room = height - COLUMN.lastCard;
  const mostRows = Math.floor(room / COLUMN.leastStep) + 1;
  for (const column of columns) {
    const cards = column.children.length;
    const rows = cards > 2 * mostRows ? Math.ceil(cards / 2) : Math.min(cards, mostRows);
    const step = Math.min(room / Math.max(rows - 1, 1), isWide.matches ? COLUMN.mostStep : COLUMN.leastStep);
    column.style.setProperty("--rows", rows);
    column.style.setProperty("--step", `${step}px`);
    column.classList.toggle("split", cards > rows);
  }
  byId("board").style.setProperty("--last-card", `${COLUMN.lastCard}px`);
}

function drawOpinion({ values, likeliest, moves }) {
  byId("opinion").hidden = !data.hasOpinions;
  if (!data.hasOpinions) return;
  const x = (at) => (600 * at) / (moves.length || 1);
  const y = (value) => 95 - (90 * (value - scale.low)) / (scale.high - scale.low || 1);
  const pen = (at) => (at && values[at - 1] !== null ? "L" : "M");  // a value that is no number leaves a gap
  byId("curve").setAttribute("d", values.map((value, at) => (value === null ? "" : `${pen(at)}${x(at)},${y(value)}`)).join(" "));
  byId("high").textContent = scale.high;
  byId("low").textContent = scale.low;
  for (const end of ["y1", "y2"]) byId("zero").setAttribute(end, y(0));
  for (const [id, at] of [["cursor", state.at], ["plot-fatal", state.game.fatal ?? -moves.length - 1]]) {
    for (const end of ["x1", "x2"]) byId(id).setAttribute(end, x(at));
  }
  byId("value").textContent = values[state.at] ?? (state.at < moves.length ? "not a number" : "game over");
  byId("range").textContent = `${counted(moves.length)}. Dotted: 0.${state.game.fatal === null ? "" : " Dashed: the fatal move."}`;
  const whose = state.winning && state.at >= state.game.fatal ? " (the solver's)" : " (played)";
  const choices = (likeliest[state.at]?.split(" ") ?? []).map((choice) => {
    const [move, share] = choice.split("=");
    const item = element("li", "", `${moveText(move)}, ${share}${move === moves[state.at] ? whose : ""}`);
    item.style.setProperty("--share", share);
    return item;
  });
  byId("likeliest").replaceChildren(...choices);
}

function story(game) {
  const made = game.played.moves.length;
  return game.kind === "won" ? `Won in ${counted(made)}.` : `Lost after ${counted(made)}: ${game.ending}. ${cause(game)}`;
}

function cause({ kind, verdict, fatal, played, better }) {
  if (kind === "unwinnable") return "No play wins this one, as the solver has proved.";
  if (kind === "thrown") {
    const total = fatal + better.moves.length;
    return `Move ${fatal + 1}, ${moveText(played.moves[fatal])}, threw the game away. ` +
      `${moveText(better.moves[0])} wins in ${counted(better.moves.length)}.` +
      (total > data.moveLimit ? ` That makes ${total} in all, which is past the limit of ${data.moveLimit}.` : "");
  }
  return verdict === "winnable" ? "It could be won, but no move was proved fatal." : "Whether it could be won is not known.";
}

function go(at, winning = state.winning) {
  state.winning = winning;
  const shown = line(), length = shown.moves.length, { game } = state;
  state.at = Math.max(0, Math.min(at, length));
  const move = shown.moves[state.at], isFatal = !winning && state.at === game.fatal;
  const ending = winning || game.kind === "won" ? "The game is won." : `The game ends here, lost: ${game.ending}.`;
  const lead = isFatal ? "✕ Fatal move" : winning && state.at >= game.fatal ? "The solver's move" : "Move";
  byId("status").textContent = move ? `${lead} ${state.at + 1} of ${length}: ${moveText(move)}` : ending;
  if (isFatal && data.hasUnseen && shown.frames[state.at].split(",", data.columns + 1 + (data.reserve === "Talon")).join().includes(".")) {
    byId("status").append(element("small", "", "The player may not have known: some cards were unseen, so this may have been its best guess."));
  }
  byId("status").className = isFatal ? "thrown" : "";
  Object.assign(byId("slider"), { max: length, value: state.at });
  byId("line").setAttribute("aria-pressed", winning);
  byId("mark").hidden = byId("fatal").disabled = byId("line").disabled = game.fatal === null;
  byId("mark").style.left = `calc(8px + (100% - 16px) * ${game.fatal / length})`;
  drawBoard(shown.frames[state.at], move);
  drawOpinion(shown);
  remember();
}

function choose(game) {
  if (!game) return;
  state.game?.row.removeAttribute("aria-current");
  game.row.setAttribute("aria-current", true);
  state.game = game;
  byId("name").textContent = game.name;
  byId("story").textContent = story(game);
  byId("missing").hidden = true;
  go(game.fatal ?? 0, false);
}

/** The row stays under the pointer, so that a double click opens this game and no other. */
function chooseByClick(game) {
  const top = game.row.getBoundingClientRect().top;
  choose(game);
  scrollBy(0, game.row.getBoundingClientRect().top - top);
  clearTimeout(scrollTimer);
  if (!isWide.matches) scrollTimer = setTimeout(() => byId("name").scrollIntoView({ block: "nearest" }), DOUBLE_CLICK_MS);
}

function warn(message) {
  byId("missing").hidden = false;
  byId("missing").textContent = message;
}

function reveal(row) {
  const box = byId("scroll"), top = row.offsetTop, height = row.offsetHeight;
  box.scrollTop = Math.max(Math.min(box.scrollTop, top - 2 * height), top + height - box.clientHeight);
}

function compare(a, b) {
  const [first, second] = [a, b].map(SORT_KEYS[state.key]);
  if (first === null || second === null) return (first === null) - (second === null);  // blanks last, either way
  return state.sign * collator.compare(first, second);
}

function list() {
  const kind = byId("filter").value, typed = byId("search").value.trim().toLowerCase();
  state.listed = data.games
    .filter((game) => (!kind || game.kind === kind) && game.name.toLowerCase().includes(typed))
    .sort(compare);
  byId("rows").replaceChildren(...state.listed.map((game) => game.row));
  byId("count").textContent = `${state.listed.length} listed.`;
  for (const button of document.querySelectorAll("[data-key]")) {
    const order = state.sign > 0 ? "ascending" : "descending";
    button.parentNode.setAttribute("aria-sort", button.dataset.key === state.key ? order : "none");
  }
  byId("game").hidden = byId("opinion").hidden = !state.listed.length;
  byId("nothing").hidden = state.listed.length > 0;
  if (!state.listed.length) return;
  if (state.listed.includes(state.game)) go(state.at);
  else choose(state.listed[0]);
  reveal(state.game.row);
}

/** The address holds all that is shown, so it can be copied, reloaded and come back to. */
function remember() {
  // Browsers ignore a page that changes its address too often, so after a burst only the last counts.
  clearTimeout(address.timer);
  address.times = address.times.filter((time) => time > performance.now() - 10000);
  if (address.times.length < 50) writeAddress();
  else address.timer = setTimeout(writeAddress, address.times.length < 90 ? 50 : 250);
}

function writeAddress() {
  const { game, winning, at, key, sign } = state;
  const shown = { game: nameOf(game), line: winning ? "winning" : "played", move: at + 1, sort: key, sign };
  address.times.push(performance.now());
  history.replaceState(null, "", `#${new URLSearchParams({ ...shown, show: byId("filter").value, find: byId("search").value })}`);
}

function recall(url) {
  const given = Object.fromEntries(new URLSearchParams(new URL(url).hash.slice(1)));
  byId("filter").value = Object.hasOwn(OUTCOMES, given.show) ? given.show : "";
  byId("search").value = given.find ?? "";
  Object.assign(state, { key: Object.hasOwn(SORT_KEYS, given.sort) ? given.sort : "kind", sign: given.sign === "-1" ? -1 : 1 });
  const game = data.games.find((one) => nameOf(one) === given.game);
  list();
  if (game && !state.listed.includes(game)) {
    byId("filter").value = byId("search").value = "";
    list();
  }
  choose(game);
  if (!state.listed.length) return;
  reveal(state.game.row);
  if (given.game && !game) return warn(`This page does not hold the game ${given.game}, so it shows another.`);
  const wantsWin = given.line === "winning", hasWin = "better" in state.game;
  go("move" in given ? parseInt(given.move) - 1 || 0 : state.at, wantsWin && hasWin);
  if (wantsWin && !hasWin) {
    warn("This game has no winning line, so the page shows it as it was played.");
  } else if ("move" in given && Number(given.move) !== state.at + 1) {
    const shown = state.at < line().moves.length ? `move ${state.at + 1}` : "its end";
    warn(`This game has no move ${given.move}, so the page shows ${shown}.`);
  }
  if (!byId("missing").hidden) go(state.at);  // the message has taken some of the board's room
}

function neighbour(step) {
  choose(state.listed[state.listed.indexOf(state.game) + step]);
  state.game.row.querySelector("button").focus({ preventScroll: true });
  reveal(state.game.row);
  if (isWide.matches) state.game.row.scrollIntoView({ block: "nearest" });
}

const ACTIONS = {
  first: () => go(0),
  back: () => go(state.at - 1),
  forward: () => go(state.at + 1),
  last: () => go(Infinity),
  fatal: () => state.game.better && go(state.game.fatal, false),
  line: () => state.game.better && go(state.game.fatal, !state.winning),
};
const KEYS = {
  home: ACTIONS.first, arrowleft: ACTIONS.back, arrowright: ACTIONS.forward, end: ACTIONS.last,
  f: ACTIONS.fatal, w: ACTIONS.line, n: () => neighbour(1), p: () => neighbour(-1),
};

data.games.forEach((game) => {
  const cells = [element("button", "", nameOf(game)), OUTCOMES[game.kind], game.played.moves.length, game.fatal === null ? "" : game.fatal + 1];
  game.row = element("tr", game.kind, ...cells.map((cell) => element("td", "", cell)));
  game.row.onclick = () => chooseByClick(game);
});
for (const [id, action] of Object.entries(ACTIONS)) byId(id).onclick = action;
for (const button of document.querySelectorAll("[data-key]")) {
  button.onclick = () => {
    Object.assign(state, { key: button.dataset.key, sign: button.dataset.key === state.key ? -state.sign : 1 });
    list();
  };
}
byId("filter").oninput = byId("search").oninput = list;
byId("search").onkeydown = (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  if (state.listed.length) state.game.row.querySelector("button").focus();
  else event.target.blur();
};
byId("rows").addEventListener("focusin", (event) => event.target.matches(":focus-visible") && reveal(event.target.closest("tr")));
byId("slider").oninput = (event) => go(Number(event.target.value));
byId("plot").onclick = (event) => {
  const box = byId("plot").getBoundingClientRect();
  go(Math.round(((event.clientX - box.left) / box.width) * line().moves.length));
};
document.onkeydown = (event) => {
  const action = KEYS[event.key.toLowerCase()];
  const isTyping = event.target.matches("#search") || (event.target.matches("select") && event.key.length > 1);
  if (!action || isTyping || event.altKey || event.ctrlKey || event.metaKey || !state.listed.length) return;
  event.preventDefault();
  action();
};
window.onhashchange = (event) => recall(event.newURL);  // a late `writeAddress` may have replaced it by now
window.onresize = () => state.listed.length && go(state.at);
window.onpageshow = (event) => event.persisted && recall(location.href);
recall(location.href);
