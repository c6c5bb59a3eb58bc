// Draws a tree of plain objects, and changes only what differs from the last one.
// A string only ever becomes a text node or an attribute, so no text can be read as HTML.

const SVG = "http://www.w3.org/2000/svg";

/** `h("a.button", {href}, "Text")`. Children that are false or null are left out. */
export function h(name, props, ...children) {
  const [tag, ...classes] = name.split(".");
  const className = [...classes, props?.class].filter(Boolean).join(" ");
  return { tag, props: { ...props, class: className || null }, children: flattened(children) };
}

export function draw(parent, ...children) {
  patchChildren(parent, flattened(children));
}

function flattened(children) {
  return children.flat(Infinity).filter((each) => each || each === 0);
}

function patchChildren(parent, children) {
  const keys = new Set(children.map((each) => each.props?.key));
  const byKey = new Map();
  for (const node of [...parent.childNodes]) {
    const key = node.drawn?.props.key;
    if (key === undefined) continue;
    if (keys.has(key)) byKey.set(key, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const child of children) {
    const key = child.props?.key;
    const old = key === undefined ? next : byKey.get(key);
    const node = fits(old, child) ? old : create(parent, child);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    patch(node, child);
  }
  while (next) {
    const gone = next;
    next = next.nextSibling;
    gone.remove();
  }
}

function fits(node, child) {
  if (!node || !child.tag) return node instanceof Text;
  return node.drawn?.tag === child.tag && node.drawn.props.key === child.props.key;
}

function create(parent, { tag }) {
  if (!tag) return new Text();
  const isSvg = tag === "svg" || parent.namespaceURI === SVG;
  return isSvg ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

function patch(node, child) {
  if (!child.tag) {
    if (node.data !== String(child)) node.data = child;
    return;
  }
  if (node.drawn === child) return;
  const before = node.drawn?.props ?? {};
  for (const name of Object.keys({ ...before, ...child.props })) {
    const value = child.props[name];
    if (value === before[name] || name === "key") continue;
    if (name === "style") restyle(node, value);
    else if (name.startsWith("on") || name === "value" || name === "checked") {
      if (node[name] !== value) node[name] = value ?? null; // or the caret would jump
    } else if (value === false || value == null) node.removeAttribute(name);
    else node.setAttribute(name, value === true ? "" : value);
  }
  // A browser heeds `autofocus` only once for each page, or in a dialog.
  if (!node.drawn && child.props.autofocus) queueMicrotask(() => node.focus());
  node.drawn = child;
  patchChildren(node, child.children);
}

/** The page's policy forbids the `style` attribute, so `style` is an object of CSS properties. */
function restyle(node, style) {
  node.style.cssText = "";
  for (const [name, value] of Object.entries(style ?? {})) node.style.setProperty(name, value);
}

const remembered = new WeakMap();

/** Builds a tree once for each object, so that drawing skips it until the object is replaced. */
export function once(object, build) {
  if (!remembered.has(object)) remembered.set(object, build(object));
  return remembered.get(object);
}
