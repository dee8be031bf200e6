// Fill the Analyse page's menus from a table. What the user chose stands; the rest is suggested.

import { all, choicesOf, element, fillForm, holds, one, valueOf } from "./page.js";

const SEPARATOR = "\0"; // Between the ticked entries of a list.
const namesIn = (value) => (value ? value.split(SEPARATOR) : []);

/** The control that an event came from, and its value. */
export function changeOf({ target }) {
  const list = target.closest(".ticks");
  if (!list) return { [target.name]: target.type === "checkbox" && !target.checked ? "" : target.value };
  return { [list.previousElementSibling.name]: all(":checked", list).map((box) => box.value).join(SEPARATOR) };
}

/** Set each control in turn, as what applies and what is offered depend on those before it. */
export function updateMenus(form, table, chosen) {
  fillForm(form, chosen);
  for (const control of all("select, [data-offers]", form)) {
    choicesOf(form);
    const entries = entriesFor(form, control, table);
    const suggested = !control.dataset.suggestWhen || holds(form, control.dataset.suggestWhen) ? table.suggested[control.name] : [];
    if (control.type === "hidden") tick(control, entries, chosen[control.name] ?? suggested?.[0].join(SEPARATOR));
    else {
      const taken = namesColumns(control) ? takenColumns(form, control, chosen) : [];
      offer(control, entries, [chosen[control.name], ...(suggested ?? []).filter((value) => !taken.includes(value))]);
    }
  }
  choicesOf(form);
}

/** A file's sheets and tables. Without `lists`, as after a refusal, each menu keeps what it had. */
export function offerParts(form, lists, chosen) {
  for (const select of all("select", form)) {
    const wish = chosen[select.name];
    const entries = lists?.[select.dataset.offers] ?? JSON.parse(select.shownEntries);
    offer(select, wish && !entries.length ? [[wish, wish]] : entries, [wish]);
    select.parentNode.hidden = select.length < 2;
  }
}

const namesColumns = ({ dataset }) => dataset.offers && !dataset.of;

/** Those that the user gave another role, or that an earlier control has. */
function takenColumns(form, control, chosen) {
  const controls = all("select[data-offers]", form).filter(namesColumns);
  const others = controls.filter((other, i) => other !== control && (other.name in chosen || i < controls.indexOf(control)));
  return others.map((other) => valueOf(form, other.name));
}

/** Pairs of a value and its text. */
function entriesFor(form, { dataset: { offers, of, without } }, table) {
  if (!offers) return [];
  const columnsOf = (controls = "") => controls.split(" ").flatMap((other) => (other ? namesIn(valueOf(form, other)) : []));
  if (of) {
    const lists = table.columns.filter((column) => columnsOf(of).includes(column.name)).flatMap((column) => column[offers]);
    return [...new Map(lists)];
  }
  const barred = columnsOf(without);
  return table.columns.filter((column) => column.kinds.includes(offers) && !barred.includes(column.name)).flatMap((column) => column.names);
}

/** Whether `node` already shows these entries. Rebuilding it would lose the keyboard's place. */
function shows(node, entries) {
  const before = node.shownEntries;
  return before === (node.shownEntries = JSON.stringify(entries));
}

function offer(select, entries, wishes) {
  if (select.dataset.offers && !shows(select, entries)) {
    select.fixed ??= [...select.options];
    select.replaceChildren(...select.fixed, ...entries.map(([value, text]) => new Option(text, value)));
  }
  const options = [...select.options];
  const usual = options.find((option) => option.defaultSelected) ?? options[0];
  select.value = wishes.find((wish) => options.some((option) => option.value === wish)) ?? usual?.value ?? "";
}

function tick(control, entries, value) {
  const list = one(".ticks", control.parentNode);
  if (!shows(list, entries)) {
    list.replaceChildren(...entries.map(([value, text]) => {
      const label = element("label", { className: "switch" });
      label.append(element("input", { type: "checkbox", value }), text);
      return label;
    }));
  }
  const wanted = namesIn(value);
  for (const box of all("input", list)) box.checked = wanted.includes(box.value);
  control.value = all(":checked", list).map((box) => box.value).join(SEPARATOR);
}
