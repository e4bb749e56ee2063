// Makes elements, and brings those on the page up to date. Nothing here parses
// markup: every name and value becomes a text node.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") {
      // The page's security policy allows a style to be set, but not as an attribute.
      for (const [property, setting] of Object.entries(value)) node.style.setProperty(property, setting);
    } else if (value != null && value !== false) {
      node.setAttribute(name, value);
    }
  }
  for (const child of children.flat(Infinity)) {
    if (child) node.append(child);
  }
  return node;
}

// el and svg leave out each child that is false, missing, zero or empty.
export const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// patch makes what is inside shown look like what is inside wanted, and touches only
// what differs. A node that stays keeps its focus, selection, scroll position and
// typed text. Siblings that come and go should have an id or a data-key.
export function patch(shown, wanted) {
  const before = byIdentity(shown.childNodes);
  const after = byIdentity(wanted.childNodes);
  for (const [identity, node] of before) {
    if (!after.has(identity)) node.remove();
  }
  let next = shown.firstChild;
  for (const [identity, fresh] of after) {
    const node = before.get(identity) ?? fresh;
    if (node !== fresh) update(node, fresh);
    if (node === next) next = next.nextSibling;
    else shown.insertBefore(node, next);
  }
}

// byIdentity names each node by its tag, its key and how many like it come before it.
function byIdentity(nodes) {
  const counts = new Map();
  const named = new Map();
  for (const node of nodes) {
    const kind = `${node.nodeName} ${node.id || node.dataset?.key || node.classList?.[0] || ""}`;
    const count = (counts.get(kind) ?? 0) + 1;
    counts.set(kind, count);
    named.set(`${count} ${kind}`, node);
  }
  return named;
}

function update(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeType === Node.TEXT_NODE) {
    node.data = fresh.data;
    return;
  }
  for (const name of node.getAttributeNames()) {
    const setByReader = name === "open";
    if (!fresh.hasAttribute(name) && !setByReader) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) === value) continue;
    if (name === "style") node.style.cssText = fresh.style.cssText;
    else node.setAttribute(name, value);
  }
  patch(node, fresh);
}
