// The widget's JSON and its history. Python checks the text before any of it is read here.
const VERSION = 1;
const sizeOf = (picture) => picture.split(":")[0];

export class Strokes {
  pages = [];
  past = [];
  future = [];

  constructor(text = "") {
    this.text = text;
  }

  open(picture) {
    if (picture === this.picture) return;
    this.picture = picture;
    this.pages = this.text.trim() ? JSON.parse(this.text).pages : [];
    this.past = [];
    this.future = [];
  }

  get current() {
    return this.pages.find((page) => page.picture === this.picture)?.strokes ?? [];
  }

  get aside() {
    return this.pages.filter((page) => page.picture !== this.picture);
  }

  // Strokes from another picture fit this one only if it has the same size.
  get adoptable() {
    return this.aside.findLast((page) => sizeOf(page.picture) === sizeOf(this.picture));
  }

  write(pages) {
    this.pages = pages;
    this.text = pages.length ? JSON.stringify({ version: VERSION, pages }) : "";
  }

  replace(strokes, aside = this.aside) {
    this.past.push(this.pages);
    this.future = [];
    this.write([...aside, { picture: this.picture, strokes }].filter((page) => page.strokes.length));
  }

  adopt() {
    const page = this.adoptable;
    this.replace(
      [...page.strokes, ...this.current],
      this.aside.filter((one) => one !== page),
    );
  }

  // History is not saved with a workflow. Past its start, undo takes back the last stroke.
  undo() {
    const { pages, future, current } = this;
    if (this.past.length) this.write(this.past.pop());
    else if (current.length) {
      this.replace(current.slice(0, -1));
      this.past = [];
    } else return;
    this.future = [...future, pages];
  }

  redo() {
    if (!this.future.length) return;
    this.past.push(this.pages);
    this.write(this.future.pop());
  }
}
