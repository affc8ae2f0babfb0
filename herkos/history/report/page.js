"use strict";
// The table of calls. Text from a log reaches the page only through textContent.
const PAGE_ROWS = 100;
const DECISION = 3;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const kindTexts = data.kinds.map((kind) => kind.join("\n").toLowerCase());
const remarkTexts = data.remarks.map((remark) => remark.toLowerCase());
let matches = [];

function rowFor(at) {
  const [client, server, tool, decision, rule, outcome, marks] = data.kinds[data.kind[at]];
  const time = new Date(data.second[at] * 1000).toISOString().slice(0, 19).replace("T", " ");
  const remarks = [marks && `[${marks}]`, data.remarks[data.remark[at]]].join(" ").trim();
  const row = document.createElement("tr");
  for (const text of [time, client, server, tool, decision, rule, outcome, data.ms[at]?.toFixed(1)]) {
    row.insertCell().textContent = text || "-";
  }
  row.insertCell().textContent = remarks;
  row.cells[4].className = decision;
  row.cells[7].className = "number";
  return row;
}

function showMore() {
  const body = byId("calls");
  body.append(...matches.slice(body.rows.length, body.rows.length + PAGE_ROWS).map(rowFor));
  byId("more").hidden = body.rows.length === matches.length;
}

function applyFilter() {
  const decision = byId("decision").value;
  const words = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  // Each distinct text is searched once, however many calls share it.
  const found = words.map((word) => ({
    inKind: kindTexts.map((text) => text.includes(word)),
    inRemark: remarkTexts.map((text) => text.includes(word)),
  }));
  matches = [];
  for (let at = data.kind.length - 1; at >= 0; at--) {
    const kind = data.kind[at];
    if (decision && data.kinds[kind][DECISION] !== decision) continue;
    if (found.every((word) => word.inKind[kind] || word.inRemark[data.remark[at]])) matches.push(at);
  }
  const number = (count) => count.toLocaleString("en");
  byId("count").textContent = `${number(matches.length)} of ${number(data.kind.length)} calls`;
  byId("calls").replaceChildren();
  showMore();
}

byId("filter").addEventListener("input", applyFilter);
byId("decision").addEventListener("change", applyFilter);
byId("more").addEventListener("click", showMore);
applyFilter();
