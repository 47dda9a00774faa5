// Adds up the tallies of explorer.py into the table that the reader chooses. It groups variants as
// inference/slices.py does, and estimates nothing: a standard error comes as finished text.
"use strict";

const study = JSON.parse(document.getElementById("explorer:content").textContent);
const root = document.getElementById("explorer:main");
const find = (selector) => root.querySelector(selector);
const MOST_CELLS = 8000;
const MAX_NAMES = 6;
const COUNTS = ["total", "n", "failed", "omitted", "notApplicable"];
const MARK = "†";
const INCOMPLETE =
  "Data sets that only some of the methods, criteria or tests have seen are left out here. " +
  "The command simstudy table uses them where it can, and so may give other means.";

const range = (length) => Array.from({ length }, (_, i) => i);
const isVaried = (items) => items.some((item) => item !== items[0]);
const sectionsOf = (value) => ["data", "perturbations", ...value.competing];

function entry(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

// Adding up

function besideFactors(axis, names) {
  const factor = names.find((other) => Object.hasOwn(axis.beside, other));
  return factor ? { ...axis, ...axis.beside[factor] } : axis;
}

/** The axes of the rows and of the columns. */
function axesOf(view) {
  const [rows, columns] = [view.rows, view.columns].map((side) => side?.axes ?? []);
  const axis = (name) => besideFactors(study.axes[name], [...rows, ...columns]);
  return [rows.map(axis), columns.map(axis)];
}

/** The indices of a section's variants that pass the filters. */
function selectVariants(section, filters) {
  let variants = range(study.sizes[section]);
  for (const filter of filters.filter((own) => own.axis.section === section)) {
    const passing = new Set(filter.variants);
    variants = variants.filter((variant) => passing.has(variant));
  }
  return variants;
}

/** The axes at which a variant of the section needs a level to be in the table. */
function getRequiredAxes(section, axes) {
  const own = axes.filter((axis) => axis.section === section);
  return own.some((axis) => axis.isOwn) ? [] : own;
}

const hasLevel = (axis, variant) => axis.names[axis.places[variant]] !== null;

/** A section's variants that pass the filters, in groups that share a mean. */
function groupsOf(section, axes, filters) {
  const own = axes.filter((axis) => axis.section === section);
  const required = getRequiredAxes(section, axes);
  const variants = selectVariants(section, filters).filter((variant) =>
    required.every((axis) => hasLevel(axis, variant)),
  );
  const groups = new Map();
  for (const variant of variants) {
    entry(groups, own.map((axis) => axis.places[variant]).join(), () => []).push(variant);
  }
  return [...groups.values()];
}

/** Data with one cluster answer another question than the rest, and never share a mean. */
function alike(kind, data) {
  const nulls = data.filter((d) => study.trueK[d] === 1);
  const others = data.filter((d) => study.trueK[d] !== 1);
  if (kind === "false_discovery_rate") return nulls;
  if (kind === "time" || kind === "rejection_rate") return data;
  return others.length ? others : nulls;
}

function sizeOrPower(data, test) {
  if (!study.trueK[data]) return "";
  return study.trueK[data] <= study.modes[test] ? "size" : "power";
}

function* product([first, ...rest]) {
  if (!first) return yield [];
  for (const item of first) for (const others of product(rest)) yield [item, ...others];
}

/** One cell of the table, from a group of variants for each section. */
function added(tallies, sections, groups, compared, mixOf) {
  const cell = { total: 0, n: 0, failed: 0, omitted: 0, notApplicable: 0, parts: 0 };
  Object.assign(cell, { applies: new Map(), mix: new Set(), attemptedData: new Set() });
  for (const variants of product(groups)) {
    const at = variants.reduce((sum, variant, s) => sum * study.sizes[sections[s]] + variant, 0);
    // A count that is the same everywhere is given once.
    const get = (name) => (Array.isArray(tallies[name]) ? tallies[name][at] : tallies[name]);
    for (const name of COUNTS) cell[name] += get(name);
    if (get("n") || get("failed") || get("notApplicable")) cell.attemptedData.add(variants[0]);
    cell.alone = ++cell.parts === 1 ? get("alone") : "";
    const place = variants.filter((_, s) => s !== compared).join();
    if (get("n") || get("failed")) {
      entry(cell.applies, variants[compared], () => []).push(place);
      cell.mix.add(mixOf(variants));
    }
  }
  return { ...cell, mean: cell.total / cell.n };
}

/** A ranking would drop fits unless all who take part apply in the same places. */
function isUneven(rivals) {
  return isVaried(rivals.flatMap((cell) => [...cell.applies.values()].map((own) => own.join(";"))));
}

function remark(kind, groups) {
  if (kind === "rejection_rate") return sizeOrPower(groups[0][0], groups.at(-1)[0]);
  return groups[0].every((data) => study.trueK[data] === 1) ? "one cluster" : "";
}

/** The cells of a view and the facts about them, or a reason why there are none. */
function tabulate(view) {
  const { value, filters } = view;
  const [sections, sides] = [sectionsOf(value), axesOf(view)];
  const axes = sides.flat();
  const groups = sections.map((section) => groupsOf(section, axes, filters));
  const selectedData = groups[0].flat();
  groups[0] = groups[0].map((data) => alike(value.kind, data)).filter((data) => data.length);
  if (value.kind === "rejection_rate") {
    const roles = (pair) => [...product(pair)].map(([data, test]) => sizeOrPower(data, test));
    if ([...product([groups[0], groups.at(-1)])].some((pair) => isVaried(roles(pair)))) {
      const remedy = "Tell them apart by test and true_k, or filter for one.";
      return { reason: `This would average a test's size with its power. ${remedy}` };
    }
  }
  const usual = value.competing.at(-1);
  const section = value.competing.findLast((s) => axes.some((a) => a.section === s)) ?? usual;
  const compared = sections.indexOf(section);
  const tallies = value.cells[section] ?? value.cells[usual];
  const isAveraged = (axis) =>
    groups[sections.indexOf(axis.section)]?.some((own) => isVaried(own.map((v) => axis.places[v])));
  const averaged = Object.values(study.axes).filter((a) => a !== study.axes.true_k && isAveraged(a));
  // As in inference/balance.py: what a mean is over, apart from what the table tells apart.
  const names = [view.rows, view.columns].flatMap((side) => side?.axes ?? []);
  const mixed = averaged
    .filter((axis) => !axes.some((own) => own.isOwn && own.section === axis.section))
    .map((axis) => besideFactors(axis, names));
  const mixOf = (variants) => mixed.map((a) => a.places[variants[sections.indexOf(a.section)]]).join();
  const cells = [];
  for (const scope of product(groups.filter((_, s) => s !== compared))) {
    const rivals = groups[compared].map((group) => {
      const own = [...scope.slice(0, compared), group, ...scope.slice(compared)];
      const place = (axis) => axis.places[own[sections.indexOf(axis.section)][0]];
      const [row, column] = sides.map((side) => side.map(place));
      const cell = added(tallies, sections, own, compared, mixOf);
      return { ...cell, row, column, remark: remark(value.kind, own) };
    });
    const isMarked = value.isIncomplete || (value.isRanked && isUneven(rivals));
    for (const cell of rivals.filter((own) => own.n + own.failed + own.notApplicable)) {
      cells.push({ ...cell, isMarked: isMarked && cell.n > 0 });
    }
  }
  if (!cells.length && value.isIncomplete) return { reason: INCOMPLETE };
  if (!cells.length) return { reason: "The study has no such values." };
  const whole = new Set(cells.flatMap((cell) => [...cell.mix]));
  for (const cell of cells) cell.isMarked ||= cell.n > 0 && cell.mix.size < whole.size;
  const omissions = [
    ...describeUnvaried(view, axes),
    ...describeOmittedData(view, selectedData, groups, cells),
  ];
  return { cells, sides, omissions, averaged };
}

// Naming what is left out, as inference/omissions.py does

/** A sentence that names the variants, or only an entry's label if all of its are listed. */
function describeOmission(section, indices, reason) {
  if (!indices.length) return "";
  const [variants, listed] = [study.variants[section], new Set(indices)];
  const partial = new Set(variants.filter((_, i) => !listed.has(i)).map(([label]) => label));
  const getName = ([label, name]) => (partial.has(label) ? name : label);
  const names = [...new Set(indices.map((index) => getName(variants[index])))];
  const rest = names.length > MAX_NAMES ? ` and ${names.length - MAX_NAMES} more` : "";
  return `Left out ${reason}: ${names.slice(0, MAX_NAMES).join(", ")}${rest}.`;
}

function describeUnvaried({ value, filters }, axes) {
  return sectionsOf(value).flatMap((section) =>
    getRequiredAxes(section, axes).map((axis) => {
      const indices = selectVariants(section, filters).filter((index) => !hasLevel(axis, index));
      const verb = axis === study.axes.true_k ? "having a" : "varying";
      return describeOmission(section, indices, `for not ${verb} ${axis.heading}`);
    }),
  );
}

function* describeOmittedData({ value }, selectedData, groups, cells) {
  const [data, perturbations] = groups.map((own) => own.flat());
  const grouped = new Set(data);
  if (value.kind !== "false_discovery_rate") {
    const nulls = selectedData.filter((index) => !grouped.has(index));
    yield describeOmission("data", nulls, study.oneCluster);
  }
  const countMissing = (index) =>
    perturbations.reduce((sum, perturbation) => sum + study.missingData[index][perturbation], 0);
  const attempted = new Set(cells.flatMap((cell) => [...cell.attemptedData]));
  const absent = data.filter((index) => !attempted.has(index) && !countMissing(index));
  for (const [reason, indices] of Map.groupBy(absent, (index) => getAbsenceReason(value, index))) {
    yield describeOmission("data", indices, reason);
  }
  const count = data.reduce((sum, index) => sum + countMissing(index), 0);
  const noun = count === 1 ? "data set" : "data sets";
  if (count) yield `Left out since the generator or perturbation failed: ${count} ${noun}.`;
}

function getAbsenceReason(value, dataIndex) {
  return value.absenceReasons[value.absenceIndices[dataIndex]];
}

// Showing

/** Strings among the children become text nodes, never markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function figure(mean, isMinute) {
  if (isMinute || Math.abs(mean) >= 1e5) return Number(mean.toPrecision(3)).toExponential();
  // Only odd sixteenths lie exactly halfway, and Python rounds them to even.
  const rounded = Math.abs((mean * 16) % 2) === 1 ? Math.round(mean * 500) / 500 : mean;
  return rounded.toFixed(3).replace("-0.000", "0.000");
}

/** The distinct rows or columns in order, each with its name and its cells. */
function linesOf(cells, side, axes, otherwise) {
  const lines = new Map();
  for (const cell of cells) {
    const [places, key] = [cell[side], cell[side].join()];
    const line = entry(lines, key, () => ({ key, places, cells: new Map() }));
    line.cells.set(cell.column.join(), cell);
  }
  const label = (axis, place) => {
    const name = axis.names[place];
    if (name === null) return "";
    const isBare = axis.isOwn || (side === "row" && axes.length === 1);
    return isBare ? name : `${axis.heading}\u00a0=\u00a0${name}`;
  };
  for (const line of lines.values()) {
    line.name = axes.map((axis, i) => label(axis, line.places[i])).filter(Boolean).join(", ");
    line.name ||= axes.length ? study.nothing : otherwise;
  }
  const order = (a, b) => a.places.map((place, i) => place - b.places[i]).find(Boolean) ?? 0;
  return [...lines.values()].sort(order);
}

/** The count and the rule, as report/failures.py gives them. */
function formatFailures({ failed, omitted }, tag) {
  if (!failed) return "";
  if (omitted === failed) return `${failed} failed, omitted`;
  if (omitted) return `${failed} failed, ${failed - omitted} ${tag}, ${omitted} omitted`;
  return `${failed} failed, ${tag}`;
}

function cellMaker(cells, { direction, failureTag }) {
  const extent = (means) =>
    [Math.min, Math.max].map((pick) => means.reduce((a, b) => pick(a, b), means[0]));
  const valued = cells.filter((cell) => cell.n);
  // A mean that omits failures is never shaded as the best.
  const isShaded = (cell) => !cell.isMarked && !(direction && cell.omitted);
  const [low, high] = extent(valued.filter(isShaded).map((cell) => cell.mean));
  const [, largest] = extent(valued.map((cell) => Math.abs(cell.mean)));
  return (cell) => {
    const made = element("td", { className: "number" });
    if (!cell?.n) {
      made.append(!cell ? study.nothing : cell.failed ? `${cell.failed} failed` : "n/a");
      return made;
    }
    const text = cell.alone || figure(cell.mean, largest < 0.005 && cell.mean !== 0);
    const facts = [`n = ${cell.n}`, formatFailures(cell, failureTag), cell.remark];
    made.append(
      element("data", { value: cell.mean }, text),
      cell.isMarked ? MARK : "",
      element("small", {}, facts.filter(Boolean).join(", ")),
    );
    made.classList.toggle("marked", cell.isMarked);
    if (isShaded(cell) && high - low > 1e-8 * largest) {
      const share = (direction < 0 ? high - cell.mean : cell.mean - low) / (high - low);
      made.style.backgroundColor = `rgb(0 114 200 / ${0.5 * share})`;
    }
    return made;
  };
}

function notesOn({ value }, { cells, averaged, omissions }) {
  const better = `${value.direction < 0 ? "Smaller" : "Larger"} is better, and darker.`;
  return [
    cells.some((cell) => cell.alone) ? "Mean (standard error, for a single condition)." : "Mean.",
    "n counts the values averaged.",
    value.direction ? better : "Larger is darker.",
    "Shades span this table's means, and do not say which differences are real.",
    averaged.length && `Averaged over ${averaged.map((axis) => axis.heading).join(", ")}.`,
    value.note,
    ...omissions,
    cells.some((cell) => cell.failed) && value.failureNote,
    cells.some((cell) => cell.notApplicable) && "Fits that do not apply (n/a) are left out.",
    ...study.notes,
    "A column's heading sorts the rows.",
  ];
}

function markNote(value, cells) {
  if (value.isIncomplete) return `${MARK} Do not compare or quote these means. ${INCOMPLETE}`;
  if (!cells.some((cell) => cell.isMarked)) return "";
  return (
    `${MARK} Do not compare or quote these means. Those compared or averaged do not all apply ` +
    "to the same conditions, and each mean here is over its own. Filter for conditions that they " +
    "share. The command below keeps those compared to such, and so may give other means."
  );
}

function commandFor({ value, rows, columns, filters }) {
  const sides = [rows && `--rows=${rows.word}`, columns && `--columns=${columns.word}`];
  const options = [...value.options, ...sides, ...filters.map((filter) => filter.option)];
  return ["simstudy table .", ...options.filter(Boolean)].join(" ");
}

/** `sorting` is the key of a column, and 1 or -1. */
function draw(view, table, sorting) {
  const { cells, sides } = table;
  const rows = linesOf(cells, "row", sides[0], "all");
  const columns = linesOf(cells, "column", sides[1], view.value.title);
  if (sorting) {
    const rank = (row) => {
      const cell = row.cells.get(sorting.key);
      return cell?.n ? sorting.sign * cell.mean : Number.MAX_VALUE;
    };
    rows.sort((a, b) => rank(a) - rank(b));
  }
  const heading = (column, j) => {
    const sign = sorting?.key === column.key ? sorting.sign : 0;
    const onclick = () => {
      draw(view, table, sign < 0 ? null : { key: column.key, sign: sign ? -1 : 1 });
      root.querySelectorAll("th button")[j].focus({ preventScroll: true });
    };
    const button = element("button", { onclick }, column.name);
    const made = element("th", { scope: "col", className: "number" }, button);
    if (sign) made.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    return made;
  };
  const name = (scope, text) => element("th", { scope, className: "name" }, text);
  const [cell, corner] = [cellMaker(cells, view.value), view.rows?.name ?? ""];
  const line = (row) =>
    element("tr", {}, name("row", row.name), ...columns.map(({ key }) => cell(row.cells.get(key))));
  const shown = rows.slice(0, Math.ceil(MOST_CELLS / columns.length));
  const longest = Math.max(corner.length, ...shown.map((row) => row.name.length));
  find("table").style.setProperty("--longest", longest + 3);
  find("table").replaceChildren(
    element("thead", {}, element("tr", {}, name("col", corner), ...columns.map(heading))),
    element("tbody", {}, ...shown.map(line)),
  );
  const by = [view.rows, view.columns].filter(Boolean).map((side) => side.name).join(" and ");
  const only = view.filters.map((filter) => `${filter.axis.heading} = ${filter.name}`).join(", ");
  const cut = `The first ${shown.length} of ${rows.length} rows: sort or filter to see others.`;
  find("[role=status]").textContent =
    `${view.value.title}${by && ` by ${by}`}${only && `, for ${only}`}` +
    (shown.length < rows.length ? `. ${cut}` : "");
  find(".uneven").textContent = markNote(view.value, cells);
  find(".notes").textContent = notesOn(view, table).filter(Boolean).join(" ");
  find(".command").textContent = commandFor(view);
}

// Controls

const [valueMenu, rowMenu, columnMenu] = root.querySelectorAll("select");
const filterMenus = new Map();
const sideOf = (menu) => study.sides[menu.value];
const chosenValue = () => study.values[valueMenu.value];
const isOffered = (axis) => sectionsOf(chosenValue()).includes(axis.section);
const suits = (side) => side.axes.every((name) => isOffered(study.axes[name]));
const overlap = (a, b) => a && b && a.axes.some((name) => b.axes.includes(name));

function fill(menu, names, blank) {
  if (blank) menu.add(new Option(blank, ""));
  names.forEach((name, i) => menu.add(new Option(name, i)));
}

/** The place among the sides of the methods, criteria or tests that the value is mainly of. */
function competitors() {
  const section = chosenValue().competing.at(-1);
  const isWanted = (axis) => axis.isOwn && axis.section === section;
  return study.sides.findIndex((side) => isWanted(study.axes[side.axes[0]]));
}

function update() {
  for (const menu of [rowMenu, columnMenu]) {
    study.sides.forEach((side, i) => (menu.options[i + 1].disabled = !suits(side)));
    if (sideOf(menu) && !suits(sideOf(menu))) menu.value = competitors();
  }
  const [rows, columns] = [rowMenu, columnMenu].map(sideOf);
  const filters = [];
  for (const [axis, menu] of filterMenus) {
    menu.parentElement.hidden = !isOffered(axis);
    if (isOffered(axis) && menu.value) filters.push({ axis, ...axis.filters[menu.value] });
  }
  const view = { value: chosenValue(), rows, columns, filters };
  // A clash resets neither menu, so that the arrow keys can pass over it without loss.
  const clash = { reason: "The rows and the columns have a factor in common. Change one of them." };
  const table = overlap(rows, columns) ? clash : tabulate(view);
  find(".result").hidden = Boolean(table.reason);
  if (table.reason) find("[role=status]").textContent = table.reason;
  else draw(view, table, null);
}

fill(valueMenu, study.values.map((value) => value.title));
for (const menu of [rowMenu, columnMenu]) {
  fill(menu, study.sides.map((side) => side.name), "(none)");
}
for (const axis of Object.values(study.axes).filter((own) => own.filters.length)) {
  const menu = element("select", {});
  fill(menu, axis.filters.map((filter) => filter.name), "(all)");
  find(".filters").append(element("label", {}, axis.heading, menu));
  filterMenus.set(axis, menu);
}
find(".filters").hidden = !filterMenus.size;
valueMenu.value = study.opening;
rowMenu.value = 0;
columnMenu.value = competitors();
// Criteria open on one method's fits, so that each cell is a single condition.
if (chosenValue().competing.length > 1 && filterMenus.has(study.axes.method)) {
  filterMenus.get(study.axes.method).value = 0;
}
root.addEventListener("change", update);
update();
root.hidden = false;
