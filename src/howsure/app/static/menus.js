// Fill the Analyse page's menus from the columns of a table.

const NUMBERS = ["number", "yes/no"];

/** Keeps the choice that was made, if it is still there. */
function offer(select, values, { blank, first } = {}) {
  const before = select.value;
  const options = values.map((value) => new Option(value, value));
  select.replaceChildren(...(blank ? [new Option(blank, "")] : []), ...options);
  const chosen = [before, first].find((value) => values.includes(value));
  if (chosen !== undefined) select.value = chosen;
}

export function offerColumns({ elements: menus }, columns) {
  const names = (test) => columns.filter(test).map((column) => column.name);
  const numbers = names((column) => NUMBERS.includes(column.type));
  const categories = names((column) => column.type === "text" && column.labels.length);
  const groups = names((column) => column.labels.length > 1);
  offer(menus.column, numbers);
  offer(menus.other, numbers, { first: numbers[1] });
  offer(menus.category, categories);
  offer(menus.group, names(() => true), { blank: "No groups", first: [...categories, ...groups].find((name) => groups.includes(name)) });
  for (const name of ["by", "cluster", "pair", "strata"]) offer(menus[name], names(() => true), { blank: "None" });
  for (const name of ["weights", "counts"]) offer(menus[name], numbers, { blank: "None" });
  offer(menus.time, names((column) => ["number", "date"].includes(column.type)), { blank: "None" });
}

/** The menus whose entries depend on another's column. */
export function offerLabels({ elements: menus }, columns) {
  const labelsOf = (menu) => columns.find((column) => column.name === menu.value)?.labels ?? [];
  offer(menus.value, labelsOf(menus.category));
  offer(menus.baseline, labelsOf(menus.group), { blank: "Automatic" });
}
