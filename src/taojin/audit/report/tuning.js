// The thresholds: a histogram of each signal, and sliders that decide the sample anew.
const sample = findings.sample;
const everyRow = sample.id.map((_, row) => row);
const limits = findings.limits.filter((limit) => Object.hasOwn(sample.signals, limit.column));
const moves = new Map(limits.map((limit) => [limit, new Map()]));  // by language, with "" for all
const BINS = 60, STOPS = 1000, WIDTH = 800, HEIGHT = 150;
let chosenLanguage = "", chosenColumn = null;

const inRun = (limit, language) => (Object.hasOwn(limit.by_language, language) ? limit.by_language[language] : limit.value);

function threshold(limit, language) {
  const moved = moves.get(limit);
  return moved.get(language) ?? (limit.pinned.includes(language) ? null : moved.get("")) ?? inRun(limit, language);
}

function breaks(limit, row, bound = threshold) {
  const value = sample.signals[limit.column][row], edge = bound(limit, sample.language[row]);
  return value !== null && edge !== null && (limit.is_min ? value < edge : value > edge);
}

const isKept = (row, bound) => !sample.vetoed[row] && !limits.some((limit) => breaks(limit, row, bound));
const keptInRun = everyRow.map((row) => isKept(row, inRun));
const weigh = (rows) => sum(rows.map((row) => sample.weight[row]));
const limitsOf = (column) => limits.filter((limit) => limit.column === column);

function measured(column) {
  return everyRow.filter((row) => sample.signals[column][row] !== null && (!chosenLanguage || sample.language[row] === chosenLanguage));
}

// From values to places between 0 and 1, and back. Counts that span orders of magnitude get a logarithmic axis.
function scaleOf(column, rows) {
  const values = rows.map((row) => sample.signals[column][row]).sort((a, b) => a - b);
  const at = (share) => values[Math.round(share * (values.length - 1))] ?? 0;
  const edges = limitsOf(column).flatMap((limit) => rows.map((row) => inRun(limit, sample.language[row]))).filter((edge) => edge !== null);
  const low = Math.min(at(0.002), ...new Set(edges)), high = Math.max(at(0.998), ...new Set(edges));
  const isLog = low >= 0 && high > 50 && high > 6 * at(0.5);
  const [to, from] = isLog ? [Math.log1p, Math.expm1] : [(value) => value, (value) => value];
  const span = (to(high) - to(low)) * 1.02 || 1;
  return {
    place: (value) => Math.min(Math.max((to(Math.max(value, low)) - to(low)) / span, 0), 1),
    value: (place) => from(to(low) + place * span),
    isWhole: high > 3 && values.every(Number.isInteger),
  };
}

function bars(column, rows, scale, kept, bins) {
  const kinds = ["kept", "elsewhere", "beyond"], own = limitsOf(column);
  const stacks = Array.from({ length: bins }, () => [0, 0, 0]);
  for (const row of rows) {
    const kind = kept[row] ? 0 : own.some((limit) => breaks(limit, row)) ? 2 : 1;
    stacks[Math.min(Math.floor(scale.place(sample.signals[column][row]) * bins), bins - 1)][kind] += sample.weight[row];
  }
  const tallest = Math.max(...stacks.map(sum)) || 1;
  return stacks.map((stack, bin) => {
    let y = HEIGHT;
    return stack.map((weight, kind) => {
      const height = weight && Math.max((HEIGHT * weight) / tallest, 2);
      return height > 0 && el("rect", { class: kinds[kind], x: (WIDTH * bin) / bins, width: WIDTH / bins - 1.5, y: (y -= height), height });
    });
  });
}

function histogram(column, rows, scale, kept) {
  const lines = (bound, kind) =>
    limitsOf(column)
      .flatMap((limit) => [...new Set(rows.map((row) => bound(limit, sample.language[row])))])
      .filter((edge) => edge !== null)
      .map((edge) => el("line", { class: kind, x1: WIDTH * scale.place(edge), x2: WIDTH * scale.place(edge), y1: -4, y2: HEIGHT }));
  const ticks = [0, 0.2, 0.4, 0.6, 0.8, 1].map((place) => {
    const anchor = place === 0 ? "start" : place === 1 ? "end" : "middle";
    return el("text", { x: WIDTH * place, y: HEIGHT + 15, "text-anchor": anchor }, short(scale.value(place)));
  });
  const attributes = { viewBox: `0 -6 ${WIDTH} ${HEIGHT + 26}`, role: "img", "aria-label": column };
  return el("svg", attributes, bars(column, rows, scale, kept, BINS), lines(inRun, "was"), lines(threshold, "now"), ticks);
}

function commonThresholds(limit, rows) {
  const counts = new Map();
  for (const edge of rows.map((row) => threshold(limit, sample.language[row]))) counts.set(edge, (counts.get(edge) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]).map(([edge]) => edge);
}

// The slider itself outlives a redraw, so that dragging goes on.
function slider(limit, rows, scale, redraw) {
  const label = el("div", "between"), edge = commonThresholds(limit, rows)[0] ?? null;
  const start = edge === null ? +!limit.is_min : scale.place(edge);
  const input = el("input", { type: "range", min: 0, max: STOPS, value: Math.round(STOPS * start), "aria-label": `${limit.step}.${limit.option}` });
  input.addEventListener("input", () => {
    const value = scale.value(input.value / STOPS);
    const scope = limit.option.includes(".") ? "" : chosenLanguage;  // a category's limit is one for all languages
    moves.get(limit).set(scope, scale.isWhole ? Math.round(value) : +value.toPrecision(3));
    redraw();
  });
  const describe = () => {
    const edges = commonThresholds(limit, rows).map((each) => (each === null ? say("off") : short(each)));
    const values = edges.slice(0, 4).join(" / ") + (edges.length > 1 ? ` (${say("varies")})` : "");
    label.replaceChildren(
      el("span", {}, el("code", {}, `${limit.step}.${limit.option}`), " ", el("span", "soft", meaning(limit.reason, limit.meaning, limit))),
      el("span", {}, edges[0] === say("off") ? "" : `${say(limit.is_min ? "at_least" : "at_most")} `, el("b", {}, values)),
    );
  };
  return { node: el("div", {}, input, label), describe };
}

function outcome(kept) {
  const settings = limits.flatMap((limit) =>
    [...moves.get(limit)].map(([language, value]) => `--set ${limit.step}.${language && `by_language.${language}.`}${limit.option}=${value}`),
  );
  if (!settings.length) return [el("span", "soft", say("unmoved"))];
  const scale = (summary.read - summary.errors - (summary.steps.find((step) => step.name === "read")?.dropped ?? 0)) / weigh(everyRow);
  const gained = scale * weigh(everyRow.filter((row) => kept[row] && !keptInRun[row]));
  const lost = scale * weigh(everyRow.filter((row) => !kept[row] && keptInRun[row]));
  const after = Math.min(Math.max(summary.kept + gained - lost, 0), summary.read);
  const reset = () => {
    moves.forEach((moved) => moved.clear());
    drawTuning();
  };
  const sentence = say("moved", whole(gained), whole(lost), percent(summary.kept, summary.read), percent(after, summary.read));
  return [el("div", "between", el("b", {}, sentence), el("button", { click: reset }, say("reset"))), el("code", {}, settings.join(" "))];
}

function examples(column, rows) {
  const values = sample.signals[column];
  const list = (heading, chosen) => {
    const shown = chosen.slice(0, 3).map((row) => {
      const fate = sample.step[row] ? `${sample.step[row]}: ${sample.reason[row]}` : say("kept_here");
      return example(short(values[row]), [fate, sample.language[row], sample.id[row]].filter(Boolean).join(" · "), sample.text[row]);
    });
    return el("div", {}, el("h3", {}, heading), shown.length ? shown : el("p", "soft", say("none")));
  };
  const sides = limitsOf(column).flatMap((limit) => {
    const distance = (row) => Math.abs(values[row] - threshold(limit, sample.language[row]));
    const near = rows.filter((row) => threshold(limit, sample.language[row]) !== null).sort((a, b) => distance(a) - distance(b));
    if (!near.length) return [];
    const pair = [
      list(say("failing", limit.option), near.filter((row) => breaks(limit, row))),
      list(say("passing", limit.option), near.filter((row) => !breaks(limit, row))),
    ];
    return limit.is_min ? pair : pair.reverse();
  });
  const sorted = [...rows].sort((a, b) => values[a] - values[b]);
  return sides.length ? sides : [list(say("lowest"), sorted), list(say("highest"), [...sorted].reverse())];
}

function signalList(kept) {
  const entries = Object.keys(sample.signals).map((column) => {
    const rows = measured(column), own = limitsOf(column);
    const beyond = (bound) => weigh(rows.filter((row) => own.some((limit) => breaks(limit, row, bound))));
    return { column, rows, beyond: beyond(threshold), order: beyond(inRun) + Math.min(own.length, 1) * 1e-9 };
  });
  const shown = entries.filter((entry) => entry.rows.length).sort((a, b) => b.order - a.order);
  if (!shown.some((entry) => entry.column === chosenColumn)) chosenColumn = shown[0]?.column;
  return shown.map(({ column, rows, beyond }) => {
    const picture = el("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, height: 16, preserveAspectRatio: "none" }, bars(column, rows, scaleOf(column, rows), kept, 20));
    const choose = () => {
      chosenColumn = column;
      drawTuning();
    };
    const share = el("span", beyond ? "number bad" : "number soft", beyond ? percent(beyond, weigh(rows)) : "–");
    return el("button", { "aria-pressed": column === chosenColumn, title: column, click: choose }, el("span", "mono", column), picture, share);
  });
}

const signalsNode = el("div", "signals"), detailNode = el("div", {});

function drawTuning() {
  const keptNow = () => everyRow.map((row) => isKept(row, threshold));
  const drawList = () => signalsNode.replaceChildren(...signalList(keptNow()));
  drawList();
  if (!chosenColumn) return detailNode.replaceChildren(el("p", "soft", say("none")));
  const column = chosenColumn, rows = measured(column), scale = scaleOf(column, rows);
  const chart = el("div", {}), result = el("div", { class: "outcome", "aria-live": "polite" }), sides = el("div", "sides");
  const sliders = limitsOf(column).map((limit) => slider(limit, rows, scale, redraw));
  function redraw() {
    const kept = keptNow();
    chart.replaceChildren(histogram(column, rows, scale, kept));
    result.replaceChildren(...outcome(kept));
    sides.replaceChildren(...examples(column, rows));
    sliders.forEach((each) => each.describe());
  }
  const key = (kind, phrase) => el("span", {}, el("svg", { viewBox: "0 0 1 1" }, el("rect", { class: kind, width: 1, height: 1 })), say(phrase));
  const legend = el("div", "legend", key("kept", "kept_here"), key("elsewhere", "elsewhere"), key("beyond", "beyond"));
  const controls = el("div", { change: drawList }, sliders.map((each) => each.node));
  detailNode.replaceChildren(el("div", "between", el("h3", {}, column), legend), chart, controls, result, sides);
  redraw();
}

function tuningSection() {
  const sampled = Object.keys(summary.languages).filter((tag) => sample.language.includes(tag));
  const options = ["", ...sampled].map((tag) => el("option", { value: tag }, tag ? languageName(tag) : say("all_languages")));
  const select = el("select", { "aria-label": say("languages") }, options);
  select.value = chosenLanguage;
  select.addEventListener("change", () => {
    chosenLanguage = select.value;
    drawTuning();
  });
  drawTuning();
  const lead = el("div", "between", el("p", "soft", say("sample", whole(everyRow.length))), select);
  return section("thresholds", lead, el("div", "tuning", signalsNode, detailNode));
}
