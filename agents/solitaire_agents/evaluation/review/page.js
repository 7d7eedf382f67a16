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
const counted = (moves) => `${moves} move${moves === 1 ? "" : "s"}`;
const nameOf = (game) => game.deal || game.name;

/** The moves, frames and opinions of the game as played, or of its winning line. */
function line() {
  const { game, winning } = state;
  const joined = (key) => [...game.played[key].slice(0, game.fatal), ...game.better[key]];
  return winning ? Object.fromEntries(Object.keys(game.played).map((key) => [key, joined(key)])) : game.played;
}

/** The reserve's cards, with its free cells, and its heading. */
function reserveOf(letters) {
  if (data.reserve === "Stock") return [letters, "Stock: waste | talon. Grey cards are out of reach."];
  if (data.reserve === "Talon") return [letters, "Talon, from its next card"];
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
  byId("board").style.setProperty("--depth", Math.max(1, ...columns.map((one) => one.lastChild.children.length - 1)));
  byId("board").replaceChildren(
    element("div", "top", reserve, pile(foundations, "Foundations", "F", "foundations")),
    element("div", "columns", ...columns),
  );
}

function drawOpinion({ values, likeliest, moves }) {
  byId("opinion").hidden = !values.length;
  if (!values.length) return;
  const known = values.filter((value) => value !== null), low = Math.min(...known), high = Math.max(...known);
  const x = (at) => (600 * at) / moves.length, y = (value) => 95 - (90 * (value - low)) / (high - low || 1);
  const pen = (at) => (at && values[at - 1] !== null ? "L" : "M");  // a value that is no number leaves a gap
  byId("curve").setAttribute("d", values.map((value, at) => (value === null ? "" : `${pen(at)}${x(at)},${y(value)}`)).join(" "));
  byId("high").textContent = known.length ? high : "";
  byId("low").textContent = known.length ? low : "";
  for (const [id, at] of [["cursor", state.at], ["plot-fatal", state.game.fatal ?? -moves.length]]) {
    for (const end of ["x1", "x2"]) byId(id).setAttribute(end, x(at));
  }
  byId("value").textContent = values[state.at] ?? (state.at < moves.length ? "not a number" : "the game is over");
  byId("range").textContent = `Moves 1 to ${moves.length}.${state.game.fatal === null ? "" : " The dashed line is the fatal move."}`;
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
    byId("status").append(element("small", "", "The player could not have known: some cards were unseen, so this may have been its best guess."));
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
  reveal(game.row);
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
  if (!state.listed.includes(state.game)) return choose(state.listed[0]);
  go(state.at);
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
  if (game && "move" in given) go(parseInt(given.move) - 1 || 0, given.line === "winning" && "better" in game);
  if (given.game && !game) {
    byId("missing").hidden = false;
    byId("missing").textContent = `This page does not hold the game ${given.game}, so it shows another.`;
  }
}

function neighbour(step) {
  choose(state.listed[state.listed.indexOf(state.game) + step]);
  state.game.row.querySelector("button").focus({ preventScroll: true });
  if (matchMedia("(min-width: 861px)").matches) state.game.row.scrollIntoView({ block: "nearest" });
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
  game.row.onclick = () => {
    choose(game);
    byId("name").scrollIntoView({ block: "nearest" });
  };
});
for (const [id, action] of Object.entries(ACTIONS)) byId(id).onclick = action;
for (const button of document.querySelectorAll("[data-key]")) {
  button.onclick = () => {
    Object.assign(state, { key: button.dataset.key, sign: button.dataset.key === state.key ? -state.sign : 1 });
    list();
  };
}
byId("filter").oninput = byId("search").oninput = list;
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
window.onpageshow = (event) => event.persisted && recall(location.href);
recall(location.href);
