// Works out the dependency graph and where its boxes go. It draws nothing.

export const box = { width: 268, across: 316, gap: 12, letters: 31, lineHeight: 18, padding: 30 };

// connect returns a node for each resource, whose needs and users are other nodes.
export function connect(resources) {
  const byKey = new Map(resources.map((r) => [r.key, { ...r, users: [] }]));
  for (const node of byKey.values()) {
    node.needs = [...new Set(node.needs)].map((key) => byKey.get(key)).filter(Boolean);
    for (const need of node.needs) need.users.push(node);
  }
  return [...byKey.values()];
}

// columnsOf puts each node to the right of all that it needs. What a cycle holds
// back goes into a last column.
export function columnsOf(nodes) {
  const unmet = new Map(nodes.map((node) => [node, node.needs.length]));
  const columns = [];
  let column = nodes.filter((node) => node.needs.length === 0);
  while (column.length > 0) {
    columns.push(column);
    const next = [];
    for (const node of column) {
      unmet.delete(node);
      for (const user of node.users) {
        unmet.set(user, unmet.get(user) - 1);
        if (unmet.get(user) === 0) next.push(user);
      }
    }
    column = next;
  }
  return unmet.size > 0 ? [...columns, [...unmet.keys()]] : columns;
}

// reach returns the start nodes and all that they lead to, by "needs" or by "users".
function reach(start, side) {
  const found = new Set(start);
  for (const node of found) {
    for (const other of node[side]) found.add(other);
  }
  return found;
}

// relatives returns the keys of a resource, of all that it needs and of all that
// needs it. The resource comes first, and then its nearest.
export function relatives(nodes, key) {
  const start = nodes.filter((node) => node.key === key);
  const neighbours = start.flatMap((node) => [...node.needs, ...node.users]);
  const all = new Set([...start, ...neighbours, ...reach(start, "needs"), ...reach(start, "users")]);
  return [...all].map((node) => node.key);
}

// directNeeds leaves out what a node also needs by way of another.
function directNeeds(node) {
  const implied = reach(node.needs.flatMap((need) => need.needs), "needs");
  const inCycle = implied.has(node);
  return inCycle ? node.needs : node.needs.filter((need) => !implied.has(need));
}

// wrap breaks a key into lines that fit a box, after a slash or a hyphen where it can.
function wrap(key) {
  const lines = [""];
  for (const piece of key.match(new RegExp(`[^/-]{0,${box.letters - 1}}[/-]|[^/-]{1,${box.letters}}`, "gu"))) {
    if (lines.at(-1).length + piece.length > box.letters) lines.push("");
    lines[lines.length - 1] += piece;
  }
  return lines.filter(Boolean);
}

// placeColumn keeps each box near those that it needs, and returns where the column ends.
function placeColumn(column, x) {
  const level = (node) => node.needs.reduce((sum, need) => sum + (need.y ?? 0), 0) / (node.needs.length || 1);
  let free = 0;
  for (const node of column.sort((a, b) => level(a) - level(b))) {
    node.x = x;
    node.y = Math.max(free, level(node));
    free = node.y + node.height + box.gap;
  }
  return free;
}

function placeRows(nodes, top, perRow) {
  let y = top;
  for (let start = 0; start < nodes.length; start += perRow) {
    const row = nodes.slice(start, start + perRow);
    row.forEach((node, i) => Object.assign(node, { x: i * box.across, y }));
    y += Math.max(...row.map((node) => node.height)) + box.gap;
  }
}

// layOut returns the nodes without the edges that others imply, each with its x, y,
// height and lines of text. Those with no edge go below, in rows that fit width.
export function layOut(connected, width) {
  const nodes = connect(connected.map((node) => ({ ...node, needs: directNeeds(node).map((need) => need.key) })));
  for (const node of nodes) {
    node.lines = wrap(node.key);
    node.height = node.lines.length * box.lineHeight + box.padding;
  }
  const alone = (node) => node.needs.length + node.users.length === 0;
  const columns = columnsOf(nodes.filter((node) => !alone(node)));
  const bottom = Math.max(0, ...columns.map((column, i) => placeColumn(column, i * box.across) + box.gap));
  placeRows(nodes.filter(alone), bottom, Math.max(1, Math.floor((width - box.width) / box.across) + 1));
  return nodes.sort((a, b) => a.x - b.x || a.y - b.y);
}
