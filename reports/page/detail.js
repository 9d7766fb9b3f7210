
const statuses = ["passed", "failed", "unsupported", "errored", "not-run"];
const badge = (status, text = status) => html("span", { class: `status ${statuses.includes(status) ? status : "errored"}` }, text);

// fold builds its content when first opened: a step may touch thousands of fields.
function fold(kind, summary, open, content) {
  const node = html("details", { class: kind, open: open && "" }, html("summary", {}, summary));
  const build = () => fill(node, {}, [html("div", {}, content())]);
  if (open) build();
  else node.addEventListener("toggle", build, { once: true });
  return node;
}

const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// path may wrap before any of its segments.
const path = (text) => html("code", {}, text.split(/(?=[.[])/).map((segment) => [html("wbr", {}), segment]));

function mismatchView(mismatch) {
  return html("div", { class: "mismatch" },
    html("p", {}, html("b", {}, mismatch.check), " ", mismatch.object, " ", mismatch.path && path(mismatch.path), mismatch.line > 0 && html("small", {}, `line ${mismatch.line}`)),
    html("dl", {},
      html("dt", {}, "expected"), html("dd", { class: "added" }, mismatch.expected),
      html("dt", {}, "actual"), html("dd", { class: "removed" }, mismatch.actual)));
}

function refusalView(refusal) {
  const fields = [...(refusal.fields ?? []).map((field) => [path(field)]), ...(refusal.conflicts ?? []).map((c) => [path(c.field), " held by ", managerChip(c.manager)])];
  return html("div", { class: "refusal" },
    html("p", {}, html("b", {}, `refused: ${refusal.class}`), " ", refusal.object),
    html("pre", {}, refusal.message),
    fields.map((field) => html("p", {}, field)));
}

function waitView(wait) {
  return html("div", { class: "wait" },
    html("p", {}, badge(wait.grade === "right" ? "passed" : "failed", wait.grade),
      ` The waiter reported ${wait.verdict} at ${formatSeconds(wait.seconds)}, when the actual state was ${wait.truth}.`),
    wait.reason && html("pre", {}, wait.reason),
    (wait.rollouts ?? []).filter((rollout) => rollout.samples?.length).map((rollout) => rolloutChart(rollout, wait)));
}

// valueView lays a long struct or list out in lines, and in any other long value marks
// the part that differs from the other side.
function valueView(text, other = "") {
  if (text.length <= 48) return text;
  if (/^[{[]/.test(text)) return indented(text);
  if (!other) return text;
  const [own, others] = [[...text], [...other]];
  const shortest = Math.min(own.length, others.length);
  let [head, tail] = [0, 0];
  while (head < shortest && own[head] === others[head]) head++;
  while (head + tail < shortest && own.at(-1 - tail) === others.at(-1 - tail)) tail++;
  const part = (from, to) => own.slice(from, to).join("");
  return [head > 40 && "…", part(Math.max(0, head - 40), head), html("mark", {}, part(head, own.length - tail)), part(own.length - tail, own.length - tail + 40), tail > 40 && "…"];
}

// indented works on the text, since parsing would round large integers.
function indented(json) {
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.max(0, depth) + 1)}`;
  return json.replace(/"(?:[^"\\]|\\.)*"|\{\}|\[\]|[{}[\],:]/g, (token) => {
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") depth--;
    if (token.length > 1) return token;
    if (token === ":") return ": ";
    return "}]".includes(token) ? newLine() + token : token + newLine();
  });
}

function diffView(fields) {
  return html("table", { class: "diff" }, fields.map((field) => html("tr", {},
    html("td", {}, path(field.path)),
    html("td", {},
      field.before && html("del", { class: "removed" }, valueView(field.before, field.after)),
      field.after && html("ins", { class: "added" }, valueView(field.after, field.before))))));
}

// A manager keeps its colour throughout the page.
const managerColours = new Map();
function managerChip(name) {
  if (!managerColours.has(name)) managerColours.set(name, managerColours.size % 6);
  return html("span", { class: `manager colour-${managerColours.get(name)}` }, name);
}

function ownersView(owners) {
  return html("table", { class: "owners" }, owners.map((field) =>
    html("tr", {}, html("td", {}, path(field.path)), html("td", {}, (field.managers ?? []).map(managerChip)))));
}

function changeView(change) {
  const { fields = [], owners = [] } = change;
  const managers = [...new Set(owners.flatMap((field) => field.managers ?? []))].sort();
  const isShortEdit = fields.length <= 12 && !fields.some((field) => field.path === ".metadata.name");
  return [
    fields.length > 0 && fold("part", ["Changes to ", html("code", {}, change.object), html("small", {}, plural(fields.length, "field"))], isShortEdit, () => diffView(fields)),
    owners.length > 0 && fold("part", ["Owners of ", html("code", {}, change.object), " ", managers.map(managerChip)], false, () => ownersView(owners)),
  ];
}

function requestsView(requests) {
  return html("table", { class: "requests" }, requests.map((request) => html("tr", {},
    html("td", {}, html("b", {}, request.verb)),
    html("td", {}, html("code", {}, request.path),
      request.dryRun && html("span", { class: "tag" }, "dry run"),
      request.fault && html("span", { class: "tag fault" }, `fault: ${request.fault}`),
      request.count > 1 && html("small", {}, `×${request.count}`)),
    html("td", { class: request.code >= 200 && request.code < 300 ? "accepted" : "rejected" }, request.code || "no reply"))));
}

function stepView(step, index, open) {
  const { mismatches = [], errors = [], changes = [], requests = [], outcomes = {} } = step;
  const summary = [html("span", { class: "number" }, index + 1), html("span", { class: "verb" }, step.verb),
    html("span", { class: "name" }, step.name), html("small", {}, `line ${step.line}`), badge(step.status)];
  const hasContent = Boolean(step.wait) || [mismatches, errors, changes, requests, Object.keys(outcomes)].some((list) => list.length > 0);
  return fold("step", summary, open && hasContent, () => [
    mismatches.map(mismatchView),
    Object.entries(outcomes).map(([object, outcome]) => html("p", {}, html("code", {}, object), " ", html("span", { class: "tag" }, outcome))),
    errors.map(refusalView),
    step.wait && waitView(step.wait),
    step.output && html("div", { class: "refusal" }, html("p", {}, html("b", {}, "output")), html("pre", {}, step.output)),
    changes.map((position) => changeView(stored(`change-${position}`))),
    requests.length > 0 && fold("part", plural(requests.reduce((sum, r) => sum + Math.max(1, r.count), 0), "request"), false, () => requestsView(requests)),
  ]);
}

function commandView(command) {
  const text = html("code", {}, command);
  const copy = async (event) => {
    getSelection().selectAllChildren(text);
    const copied = await navigator.clipboard?.writeText(command).then(() => true, () => false);
    event.target.textContent = copied ? "Copied" : "Selected";
  };
  return html("div", { class: "command" }, text, html("button", { type: "button", onclick: copy }, "Copy"));
}

function incidentView(address) {
  const linked = /^https?:\/\//i.test(address);
  return html("p", { class: "facts" }, "Replays ", linked ? html("a", { href: address, target: "_blank", rel: "noopener noreferrer" }, address) : address);
}

function detailView(result, close) {
  const facts = [[result.subject, result.subjectVersion].join(" ").trim(), result.strategy, result.backend, result.optional ? "optional" : "required", formatSeconds(result.wallSeconds), result.timeoutUnchecked && "timeout not checked"];
  const failing = result.steps.some((step) => step.status === "failed" || step.status === "errored");
  return [
    html("header", {},
      html("h2", {}, result.scenario, " ", badge(result.status), result.standing && html("span", { class: "tag" }, result.standing)),
      html("button", { type: "button", id: "close", onclick: close }, "Close")),
    html("p", { class: "facts" }, facts.filter(Boolean).map((fact) => html("span", {}, fact))),
    result.about && html("p", {}, result.about),
    html("p", { class: "facts" }, result.file && html("code", {}, result.file), (result.tags ?? []).map((tag) => html("i", { class: "tag" }, tag))),
    (result.incidents ?? []).map(incidentView),
    result.reason && html("pre", { class: "reason" }, result.reason),
    result.command && commandView(result.command),
    result.steps.map((step, i) => stepView(step, i, failing ? step.status !== "passed" : result.steps.length <= 20)),
  ];
}
