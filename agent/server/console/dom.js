// Views describe the page with `h`, and each draw changes only what differs. So focus, selection and
// scrolling survive live updates. A string always becomes a text node, and never markup.

/** @typedef {Record<string, any>} Props */
/** @typedef {{ tag: string, props: Props, children: Child[] }} Sketch */
/** @typedef {Sketch | string | number | boolean | null | undefined | Child[]} Child */
/** @typedef {{ sketch: Sketch | string, dom: Element | Text, inside: Map<string, Mounted> }} Mounted */

const SVG = "http://www.w3.org/2000/svg";

/**
 * @param {string} selector a tag, and any classes after dots
 * @param {Props | null} props attributes, `on…` handlers, `style` as an object, and a `key` that
 *   tells apart the items of a list
 * @param {Child[]} children
 * @returns {Sketch}
 */
export function h(selector, props = null, ...children) {
  const [tag, ...classes] = selector.split(".");
  const all = [...classes, props?.class].filter(Boolean).join(" ");
  return { tag, props: { ...props, class: all || null }, children };
}

/**
 * A child that is left out keeps its place in the count, so those after it keep their keys.
 * @param {Child[]} children
 * @param {string} prefix
 * @param {Map<string, Sketch | string>} into
 */
function flatten(children, prefix = "", into = new Map()) {
  children.forEach((child, index) => {
    if (child === null || child === undefined || typeof child === "boolean" || child === "") return;
    if (Array.isArray(child)) flatten(child, `${prefix}${index}/`, into);
    else if (typeof child !== "object") into.set(`${prefix}${index}`, String(child));
    else into.set(`${prefix}${child.tag}:${child.props.key ?? `#${index}`}`, child);
  });
  return into;
}

/** @param {any} element @param {string} name @param {any} value @param {any} old */
function setProp(element, name, value, old) {
  if (name === "key") return;
  if (name === "value" || name === "checked") {
    if (element[name] !== value) element[name] = value;
  } else if (name === "style") {
    for (const key in { ...old, ...value })
      if (value?.[key] !== old?.[key]) element.style.setProperty(key, value?.[key] ?? "");
  } else if (name.startsWith("on")) {
    element[name] =
      value &&
      ((/** @type {Event} */ event) => {
        value(event);
        redraw();
      });
  } else if (value !== old) {
    const spelled = name.startsWith("aria-") || typeof value !== "boolean";
    if (value === null || value === undefined || (!spelled && !value))
      element.removeAttribute(name);
    else element.setAttribute(name, spelled ? value : "");
  }
}

/** @param {Element} parent @param {Sketch | string} sketch @param {Mounted} [old] @returns {Mounted} */
function patch(parent, sketch, old) {
  if (old?.sketch === sketch) return old;
  if (typeof sketch === "string") {
    const dom = old?.dom ?? document.createTextNode("");
    dom.nodeValue = sketch;
    return { sketch, dom, inside: new Map() };
  }
  const space = sketch.tag === "svg" ? SVG : parent.namespaceURI;
  const dom = /** @type {Element} */ (old?.dom ?? document.createElementNS(space, sketch.tag));
  const inside = patchChildren(dom, sketch.children, old?.inside ?? new Map());
  const before = typeof old?.sketch === "object" ? old.sketch.props : {};
  for (const name in { ...before, ...sketch.props })
    setProp(dom, name, sketch.props[name], before[name]);
  return { sketch, dom, inside };
}

/** @param {Element} parent @param {Child[]} children @param {Map<string, Mounted>} old */
function patchChildren(parent, children, old) {
  const wanted = flatten(children);
  for (const [key, { dom }] of old) if (!wanted.has(key)) dom.remove();
  /** @type {Map<string, Mounted>} */
  const mounted = new Map();
  let next = parent.firstChild;
  for (const [key, sketch] of wanted) {
    const child = patch(parent, sketch, old.get(key));
    if (child.dom === next) next = next.nextSibling;
    else parent.insertBefore(child.dom, next);
    mounted.set(key, child);
  }
  return mounted;
}

let draw = () => {};
let isDue = false;
/** @type {(() => void)[]} */
const afterwards = [];

/** Draws soon, once for any number of calls. Handlers given to `h` need not call it.
 * @param {() => void} [then] runs once the page is up to date */
export function redraw(then) {
  if (then) afterwards.push(then);
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    draw();
    for (const step of afterwards.splice(0)) step();
  });
}

/** @param {Element} root @param {() => Child} view */
export function mount(root, view) {
  let mounted = new Map();
  draw = () => {
    const focused = document.activeElement;
    mounted = patchChildren(root, [view()], mounted);
    if (!(focused instanceof HTMLElement) || focused === document.activeElement) return;
    // An element loses focus when it moves. If it has gone, the keyboard starts at the heading.
    const heir = focused.isConnected ? focused : root.querySelector("h1");
    heir?.focus({ preventScroll: true });
  };
  redraw();
}

/** @param {string} id */
export function focusSoon(id) {
  redraw(() => document.getElementById(id)?.focus());
}
