// What the images hold, with a picture of each channel of one of them to choose from.

import { request } from "../api.js";
import { counted, el, fill, refill, repeating, sentence } from "../dom.js";
import { choiceField, shownWhen, textField } from "./settings.js";

const MOST_PICTURES = 8;

const numbered = (names) => names.map((name, at) => [String(at + 1), name ? `${at + 1}: ${name}` : String(at + 1)]);
// A name finds its channel in files that hold them in another order.
const choices = (names) => numbered(names).map(([number, label], at) => [isOwn(names, at) ? names[at] : number, label]);
const isOwn = (names, at) => /\D/.test(names[at]) && names.filter((name) => name === names[at]).length === 1;
const richest = (images, what) => images.reduce((most, kind) => (kind[what].length > most[what].length ? kind : most), images[0]);

export function imagesCard(form) {
  const bound = (key) => [() => form.setting("reading", key), (value) => form.set("reading", key, value)];
  const [kinds, pictures] = [el("ul.points"), el("div.pictures")];
  const several = (what, first = []) => ({ images }) => [["", "(choose)"], ...first, ...choices(richest(images, what)?.[what] ?? [])];
  const has = (what) => ({ images }) => images.some((kind) => kind[what].length > 1);
  const size = textField(form, "Pixel size in µm", ...bound("pixel_size"), { hint: "For a stack, x y z, as in 0.5 0.5 2." });

  form.onShow(({ images }) => {
    if (!images.length) return;
    refill(kinds, images, () => images.map(({ files, summary }) => el("li", `${counted(files, "file")}: ${summary}`)));
    size.querySelector("input").placeholder = images.every((kind) => kind.pixel_size) ? "as the files state" : "not stated: type it here";
    const { example, channels, series } = richest(images, "channels");
    const [chosenSeries, time, axes] = ["series", "time", "axes"].map((key) => form.setting("reading", key));
    const query = { file: example, series: series.length > 1 && chosenSeries !== "all" && chosenSeries, time, axes };
    refill(pictures, [query, channels], () =>
      channels.length > 1
        ? choices(channels).slice(0, MOST_PICTURES).map(([channel, label]) =>
            repeating([picture(form, { ...query, channel }), label], () => form.set("reading", "channel", channel), { value: channel }),
          )
        : el("figure", picture(form, query), el("figcaption.quiet", example)),
    );
    for (const one of pictures.querySelectorAll("button")) one.ariaPressed = String(one.value === form.setting("reading", "channel"));
  });

  const card = el(
    "section.card",
    el("h3", "Images"),
    kinds,
    pictures,
    shownWhen(form, has("channels"), choiceField(form, "Channel that shows the cells", several("channels"), ...bound("channel"))),
    shownWhen(form, has("series"), choiceField(form, "Series", several("series", [["all", "all of them"]]), ...bound("series"))),
    shownWhen(form, ({ images }) => images.some((kind) => kind.time_points > 1), textField(form, "Time point", ...bound("time"))),
    size,
  );
  return shownWhen(form, ({ images }) => images.length > 0, card);
}

// Fetched, so that a file that cannot be shown says why.
function picture(form, query) {
  const holder = el("span.quiet", "Reading the image…");
  const address = `jobs/${form.job.id}/picture?${new URLSearchParams(Object.entries(query).filter(([, value]) => value))}`;
  request("GET", address)
    .then((response) => response.blob())
    .then(
      (blob) => fill(holder, el("img", { alt: "", src: URL.createObjectURL(blob), onload: (event) => URL.revokeObjectURL(event.target.src) })),
      (error) => fill(holder, sentence(error.message)),
    );
  return holder;
}
