// Draws the page from its state. A view describes nodes with `h`, and `redraw` changes the page to
// match. Nothing else writes to the page, and users' text only ever becomes text nodes.

const SVG_TAGS = new Set(["svg", "path"]);
const HOOKS = new Set(["key", "oncreate", "onseen"]);

class Description {
  constructor(tag, props, children) {
    Object.assign(this, { tag, props, children });
  }
}

// h("a.button.primary", { href }, "Text", [more, children], condition && child)
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const props = content[0]?.constructor === Object ? content.shift() : {};
  const names = [classes, props.class].flat().filter(Boolean).join(" ");
  return new Description(tag, { ...props, class: names || null }, keyed(content));
}

// A child without a key is known by its place, which stays when a neighbour is left out.
function keyed(content, path = "", children = new Map()) {
  content.forEach((child, place) => {
    if (Array.isArray(child)) keyed(child, `${path}${place}.`, children);
    else if (child instanceof Node) children.set(child, child);
    else if (child instanceof Description) {
      const { key } = child.props;
      children.set(`${path}${key === undefined ? place : `#${key}`}:${child.tag}`, child);
    } else if (child || child === 0) children.set(`${path}${place}`, String(child));
  });
  return children;
}

const drawn = new WeakMap(); // an element's props and child nodes, as last drawn

const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) drawn.get(target).props.onseen?.();
    }
  },
  { rootMargin: "200px" },
);

function handle(event) {
  if (event.type === "submit") event.preventDefault();
  drawn.get(this).props[`on${event.type}`]?.(event);
  redraw();
}

function setProp(element, name, value, old) {
  if (name === "value" && element.matches("input, select")) {
    if (element.value !== String(value)) element.value = value;
  } else if (name === "style") {
    for (const property in { ...old, ...value }) {
      const wanted = value?.[property] ?? "";
      if (wanted !== old?.[property]) element.style.setProperty(property, wanted);
    }
  } else if (value === old || HOOKS.has(name)) return;
  else if (name.startsWith("on")) element.addEventListener(name.slice(2), handle);
  else if (value == null || (value === false && !name.startsWith("aria-"))) {
    element.removeAttribute(name);
  } else element.setAttribute(name, value);
}

function create(child) {
  if (typeof child === "string") return new Text();
  if (child instanceof Node) return child;
  const element = SVG_TAGS.has(child.tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", child.tag)
    : document.createElement(child.tag);
  if (child.props.onseen) watcher.observe(element);
  if (child.props.oncreate) queueMicrotask(() => child.props.oncreate(element));
  return element;
}

function patch(element, { props, children }) {
  const old = drawn.get(element) ?? { props: {}, nodes: new Map() };
  for (const [key, node] of old.nodes) {
    if (!children.has(key) && node.parentNode === element) node.remove();
  }
  const nodes = new Map();
  let next = element.firstChild;
  for (const [key, child] of children) {
    const node = old.nodes.get(key) ?? create(child);
    if (child instanceof Description) patch(node, child);
    else if (typeof child === "string" && node.data !== child) node.data = child;
    // Moving a node would take the keyboard's focus from it.
    if (node === next) next = next.nextSibling;
    else element.insertBefore(node, next);
    nodes.set(key, node);
  }
  for (const name in { ...old.props, ...props }) {
    setProp(element, name, props[name], old.props[name]);
  }
  drawn.set(element, { props, nodes });
}

let draw = () => {};
let due = false;

export function mount(root, view) {
  draw = () => patch(root, { props: {}, children: keyed([view()]) });
  redraw();
}

// Event handlers need not call this. Whatever else changes the state does.
export function redraw() {
  if (due) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    draw();
  });
}

export function afterDrawing(work) {
  redraw();
  queueMicrotask(work);
}

let lastId = 0;
export const newId = () => `n${++lastId}`;
