// Which part of the graph is in view, and the mouse, touch and keys that change it.

const [LEAST_SCALE, MOST_SCALE, READABLE_SCALE] = [0.03, 2, 0.85];
const MARGIN = 32;
const PAN_STEP = 96;
// A pointer that moves less than this has clicked.
const DRAG_PIXELS = 5;

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  // Until a person moves it, it shows the whole graph, however that or the window changes.
  isMoved = false;
  // What it was last pointed at. Its screen points it anew when that changes.
  subject = null;
  #pointers = new Map();
  #dragged = 0;
  #followed = null;
  #resizes = new ResizeObserver(() => this.#apply());

  /** Call this after each drawing. `whole` is the graph's `[x, y, width, height]`. */
  attach(svg, whole) {
    if (svg !== this.svg) {
      this.#resizes.disconnect();
      this.#resizes.observe(svg);
      this.#listen(svg);
    }
    Object.assign(this, { svg, whole });
    this.#apply();
  }

  /** Whether the latest click only ended a drag. */
  get hasDragged() {
    return this.#dragged > DRAG_PIXELS;
  }

  /** Whether text is too small to be drawn. */
  get isFar() {
    return this.scale < 0.4;
  }

  showAll() {
    this.isMoved = false;
    this.#apply();
  }

  /** Shows all of `box` if its text can then be read, and otherwise centres `core`. */
  show(box, core) {
    const scale = this.#scaleFor(box);
    this.#centre(scale < READABLE_SCALE ? core : box, Math.max(scale, READABLE_SCALE));
    this.pan(0, 0);
  }

  /** Moves as little as it takes to bring the box into view. */
  reveal(box) {
    if (this.scale < READABLE_SCALE) return this.show(box, box);
    const [x, y, width, height] = box.map((each) => each * this.scale);
    const shift = (start, size, room) => clamp(start, MARGIN, room - size - MARGIN) - start;
    const { clientWidth, clientHeight } = this.svg;
    this.pan(shift(this.x + x, width, clientWidth), shift(this.y + y, height, clientHeight));
  }

  /** When a new layout moves the chosen node, this keeps it at its place on the screen. */
  follow(node) {
    const before = this.#followed;
    this.#followed = node;
    if (!this.isMoved || !node || node.key !== before?.key) return;
    this.pan(...node.at.map((now, axis) => (before.at[axis] - now) * this.scale));
  }

  pan(right, down) {
    Object.assign(this, { x: this.x + right, y: this.y + down, isMoved: true });
    this.#apply();
  }

  step([right, down]) {
    this.pan(-right * PAN_STEP, -down * PAN_STEP);
  }

  /** The point `x, y` of the view stays where it is. */
  zoom(factor, x = this.svg.clientWidth / 2, y = this.svg.clientHeight / 2) {
    const before = this.scale;
    this.scale = clamp(before * factor, LEAST_SCALE, MOST_SCALE);
    const grown = this.scale / before - 1;
    this.pan((this.x - x) * grown, (this.y - y) * grown);
  }

  #scaleFor([, , width, height]) {
    const { clientWidth, clientHeight } = this.svg;
    const scales = [(clientWidth - 2 * MARGIN) / width, (clientHeight - 2 * MARGIN) / height];
    return clamp(Math.min(...scales), LEAST_SCALE, 1);
  }

  #centre([x, y, width, height], scale) {
    this.x = this.svg.clientWidth / 2 - (x + width / 2) * scale;
    this.y = this.svg.clientHeight / 2 - (y + height / 2) * scale;
    this.scale = scale;
  }

  /** Sets the transform itself, so that a drag draws nothing again. */
  #apply() {
    if (!this.svg.isConnected) return;
    if (!this.isMoved) this.#centre(this.whole, this.#scaleFor(this.whole));
    const transform = `translate(${this.x} ${this.y}) scale(${this.scale})`;
    this.svg.querySelector(".scene").setAttribute("transform", transform);
    this.svg.toggleAttribute("data-far", this.isFar);
  }

  #listen(svg) {
    const inView = ({ clientX, clientY }) => {
      const { left, top } = svg.getBoundingClientRect();
      return [clientX - left, clientY - top];
    };
    svg.onwheel = (event) => {
      event.preventDefault();
      // A pinch on a touchpad comes with `ctrlKey`, in small steps. Other modes count lines.
      const speed = event.deltaMode ? 0.05 : event.ctrlKey ? 0.01 : 0.002;
      this.zoom(Math.exp(-event.deltaY * speed), ...inView(event));
    };
    svg.onpointerdown = (event) => {
      if (event.isPrimary) [this.#pointers, this.#dragged] = [new Map(), 0];
      if (event.button === 0) this.#pointers.set(event.pointerId, inView(event));
    };
    svg.onpointermove = (event) => {
      if (!event.buttons || !this.#pointers.has(event.pointerId)) return;
      const before = grip(this.#pointers);
      const now = grip(this.#pointers.set(event.pointerId, inView(event)));
      this.#dragged += Math.hypot(now.x - before.x, now.y - before.y);
      if (!this.hasDragged) return;
      svg.setPointerCapture(event.pointerId);
      this.pan(now.x - before.x, now.y - before.y);
      if (before.spread) this.zoom(now.spread / before.spread, now.x, now.y);
    };
    svg.onpointerup = svg.onpointercancel = (event) => this.#pointers.delete(event.pointerId);
  }
}

/** The middle of one or two pointers, and the distance between them. */
function grip(pointers) {
  const [[x1, y1], [x2, y2] = [x1, y1]] = pointers.values();
  return { x: (x1 + x2) / 2, y: (y1 + y2) / 2, spread: Math.hypot(x2 - x1, y2 - y1) };
}
