// Numbers as text, and elements. A user's text only ever becomes a text node, never markup.

const withMinus = (text) => text.replaceAll("-", "−");
const whole = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const capitalized = (text) => text[0].toUpperCase() + text.slice(1);
const fixed = (value) => (Number.isFinite(value) ? withMinus(value.toFixed(2).replace("-0.00", "0.00")) : "–");

function digits(value, count = 3) {
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  if (size >= 100 && size < 1e7) return withMinus(whole(Math.round(value)));
  return withMinus(size > 0 && size < 9.95e-4 ? value.toExponential(count - 1) : value.toPrecision(count));
}

const pValue = (value) => digits(value, 2);

// Long names often differ only at one of their ends.
const shortened = (text, most) =>
  text.length > most ? `${text.slice(0, most - 8)}…${text.slice(-7)}` : text;

const range = (length) => Array.from({ length }, (_, index) => index);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const button = (onclick, ...children) => element("button", { type: "button", onclick }, ...children);
const dot = (colour) => element("i", { className: "dot", style: `background: ${colour}` });
