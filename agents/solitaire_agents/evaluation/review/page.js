"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const SUITS = { C: "♣\ufe0e", S: "♠\ufe0e", H: "♥\ufe0e", D: "♦\ufe0e" };
const OUTCOMES = { thrown: "✕ thrown away", open: "? unexplained", unwinnable: "∅ unwinnable", won: "✓ won" };
const SORT_KEYS = {
  deal: (game) => BigInt(game.deal || game.number),
  kind: (game) => Object.keys(OUTCOMES).indexOf(game.kind),
  moves: (game) => game.played.moves.length,
  fatal: (game) => game.fatal ?? Infinity,
};
const state = { game: null, winning: false, at: 0, listed: [], key: "kind", sign: 1 };

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const cardText = (name) => name[0].replace("T", "10") + SUITS[name[1]];
const targetText = (target) => ({ R: `the ${data.reserve?.toLowerCase()}`, F: "its foundation" })[target] ?? `column ${target}`;
const moveText = (move) => `${cardText(move)} to ${targetText(move.slice(3))}`;
const nameOf = (game) => game.deal || `board ${game.number}`;

/** The moves, frames and opinions of the game as played, or of its winning line. */
function line() {
  const { game, winning } = state;
  const joined = (key) => [...game.played[key].slice(0, game.fatal), ...game.better[key]];
  return winning ? Object.fromEntries(Object.keys(game.played).map((key) => [key, joined(key)])) : game.played;
}

function drawBoard(frame, move) {
  const [foundations, ...piles] = frame.split(",");
  const card = (letter) => {
    const name = data.cards[letter];
    if (!name) return element("div", "card none");
    const classes = ["card", "HD".includes(name[1]) && "red", move?.startsWith(name) && "moving"];
    return element("div", classes.filter(Boolean).join(" "), cardText(name));
  };
  const pile = (letters, label, target, kind) =>
    element("div", `pile ${kind} ${move?.slice(3) === target ? "target" : ""}`,
      element("h3", "", label), element("div", "cards", ...[...(letters || "-")].map(card)));
  const reserve = data.reserve ? pile(piles[data.columns], data.reserve, "R", "reserve") : element("div", "");
  const columns = piles.slice(0, data.columns).map((letters, index) => pile(letters, `${index + 1}`, `${index + 1}`, ""));
  byId("board").style.setProperty("--places", Math.max(data.columns, 9));
  byId("board").replaceChildren(
    element("div", "top", reserve, pile(foundations, "Foundations", "F", "foundations")),
    element("div", "columns", ...columns),
  );
}

function drawOpinion({ values, likeliest, moves }) {
  byId("opinion").hidden = !values.length;
  if (!values.length) return;
  const low = Math.min(...values), high = Math.max(...values);
  const x = (at) => (600 * at) / moves.length, y = (value) => 95 - (90 * (value - low)) / (high - low || 1);
  byId("curve").setAttribute("points", values.map((value, at) => `${x(at)},${y(value)}`).join(" "));
  for (const [id, at] of [["cursor", state.at], ["plot-fatal", state.game.fatal ?? -moves.length]]) {
    for (const end of ["x1", "x2"]) byId(id).setAttribute(end, x(at));
  }
  byId("value").textContent = values[state.at] ?? "the game is over";
  byId("range").textContent = `From ${low} to ${high}.${state.game.fatal === null ? "" : " The dashed line is the fatal move."}`;
  const choices = (likeliest[state.at]?.split(" ") ?? []).map((choice) => {
    const [move, share] = choice.split(":");
    const item = element("li", "", `${cardText(move)} → ${move.slice(3)}, ${share}${move === moves[state.at] ? " (played)" : ""}`);
    item.style.setProperty("--share", share);
    return item;
  });
  byId("likeliest").replaceChildren(...choices);
}

function story({ kind, verdict, fatal, played, better }) {
  if (kind === "won") return `Won in ${played.moves.length} moves.`;
  if (kind === "unwinnable") return "No play wins this one, as the solver has proved.";
  if (kind === "thrown") {
    return `Move ${fatal + 1}, ${moveText(played.moves[fatal])}, threw the game away. ` +
      `${moveText(better.moves[0])} wins in ${better.moves.length} moves.`;
  }
  return verdict === "winnable" ? "It could be won, but no move was proved fatal." : "Whether it could be won is not known.";
}

function go(at, winning = state.winning) {
  state.winning = winning;
  const shown = line(), length = shown.moves.length, { game } = state;
  state.at = Math.max(0, Math.min(at, length));
  const move = shown.moves[state.at], isFatal = !winning && state.at === game.fatal;
  const ending = winning || game.kind === "won" ? "The game is won." : "The game ends here, lost.";
  const lead = isFatal ? "✕ Fatal move" : winning && state.at >= game.fatal ? "Winning line, move" : "Move";
  byId("status").textContent = move ? `${lead} ${state.at + 1} of ${length}: ${moveText(move)}` : ending;
  byId("status").className = isFatal ? "thrown" : "";
  Object.assign(byId("slider"), { max: length, value: state.at });
  byId("line").setAttribute("aria-pressed", winning);
  byId("mark").hidden = byId("fatal").disabled = byId("line").disabled = game.fatal === null;
  byId("mark").style.left = `calc(8px + (100% - 16px) * ${game.fatal / length})`;
  drawBoard(shown.frames[state.at], move);
  drawOpinion(shown);
}

function choose(game) {
  if (!game) return;
  state.game?.row.removeAttribute("aria-current");
  game.row.setAttribute("aria-current", true);
  state.game = game;
  byId("name").textContent = game.deal ? `Deal ${game.deal}` : `Board ${game.number}`;
  byId("story").textContent = story(game);
  go(game.fatal ?? 0, false);
}

function list() {
  const kind = byId("filter").value, typed = byId("search").value.trim(), key = SORT_KEYS[state.key];
  state.listed = data.games
    .filter((game) => (!kind || game.kind === kind) && nameOf(game).includes(typed))
    .sort((a, b) => state.sign * ((key(a) > key(b)) - (key(a) < key(b))));
  byId("rows").replaceChildren(...state.listed.map((game) => game.row));
  byId("count").textContent = `${state.listed.length} listed.`;
  for (const button of document.querySelectorAll("[data-key]")) {
    const order = state.sign > 0 ? "ascending" : "descending";
    button.parentNode.setAttribute("aria-sort", button.dataset.key === state.key ? order : "none");
  }
}

const neighbour = (step) => choose(state.listed[state.listed.indexOf(state.game) + step]);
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

data.games.forEach((game, index) => {
  game.number = index + 1;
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
  if (!action || event.altKey || event.ctrlKey || event.metaKey || event.target.matches("select, #search")) return;
  event.preventDefault();
  action();
};
list();
choose(state.listed[0]);
