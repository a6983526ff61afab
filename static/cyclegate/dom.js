// The two helpers that the other scripts share.
"use strict";

// It listens on the window, so it also hears the nodes that a live update brings in later.
function on(type, selector, handle) {
  addEventListener(type, (event) => {
    const node = event.target.closest?.(selector);
    if (node) handle(node, event);
  });
}

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}
