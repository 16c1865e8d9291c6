// A tracing over its image, as SVG, and zooming into it.

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter(Boolean));
  return element;
}

// `view` is a tile or a close-up, as the API gives them.
export function drawing({ box, center, dendrites, axons, others, picture }) {
  const [x, y, width, height] = picture?.box ?? [];
  const path = (name, d) => d && shape("path", { class: name, d });
  return shape(
    "svg",
    { viewBox: box.join(" "), class: "drawing" },
    picture && shape("image", { href: picture.url, x, y, width, height, preserveAspectRatio: "none" }),
    shape("g", { class: "tracing" }, path("others", others), path("dendrites", dendrites), path("axons", axons), path("center", `M${center.join(" ")}h0`)),
  );
}

// Wheel or pinch to zoom, and drag to move. Returns a function that zooms about the middle, or with 0 fits the cell.
export function zoomable(svg, view, onScale) {
  let box = [...view.box];
  const pointers = new Map();
  const toDrawing = ({ clientX, clientY }) => new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse());

  function show() {
    svg.setAttribute("viewBox", box.join(" "));
    onScale(svg.getScreenCTM().a / view.microns);
  }

  function zoom(factor, { x, y } = { x: box[0] + box[2] / 2, y: box[1] + box[3] / 2 }) {
    const side = Math.min(Math.max(box[2] / factor, view.box[2] / 60), 3 * view.box[2]);
    const by = side / box[2];
    box = factor ? [x - (x - box[0]) * by, y - (y - box[1]) * by, side, side] : [...view.box];
    show();
  }

  svg.onwheel = (event) => {
    event.preventDefault();
    zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), toDrawing(event));
  };
  svg.onpointerdown = (event) => {
    svg.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
  };
  svg.onpointerup = svg.onpointercancel = (event) => pointers.delete(event.pointerId);
  svg.onpointermove = (event) => {
    const before = pointers.get(event.pointerId);
    if (!before) return;
    pointers.set(event.pointerId, event);
    const other = [...pointers.values()].find(({ pointerId }) => pointerId !== event.pointerId);
    const apart = (one) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) || 1;
    if (other) return zoom(apart(event) / apart(before), toDrawing(other));
    const [from, to] = [toDrawing(before), toDrawing(event)];
    box = [box[0] + from.x - to.x, box[1] + from.y - to.y, box[2], box[3]];
    show();
  };
  show();
  return zoom;
}
