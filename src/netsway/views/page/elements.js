// Making elements. Names reach the page as text nodes alone, so none can become markup.

function assign(element, attributes) {
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return element;
}

function make(tag, attributes, ...children) {
  const element = assign(document.createElement(tag), attributes);
  element.append(...children);
  return element;
}

function shape(tag, attributes, ...children) {
  const element = assign(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
  element.append(...children);
  return element;
}

const count = (number) => number.toLocaleString("en");
const people = (number) => `${count(number)} ${number === 1 ? "person" : "people"}`;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
