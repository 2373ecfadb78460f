// All that a view shows is in its address, so that it can be reloaded and shared.
// How far its lists are opened and scrolled is in the browser's history, so that Back returns there.
"use strict";

function route() {
  const [path, query = ""] = location.hash.slice(1).split(/\?(.*)/s);
  const choices = new URLSearchParams(query);
  try {
    return { parts: path.split("/").map(decodeURIComponent), choices };
  } catch {
    return { parts: [], choices };
  }
}

function address(parts, choices = {}) {
  const query = new URLSearchParams(Object.entries(choices).filter(([, value]) => value)).toString();
  return `#${parts.map(encodeURIComponent).join("/")}${query && `?${query}`}`;
}

function replaceEntry(state, hash = location.hash) {
  try {
    history.replaceState(state, "", hash || location.href);
  } catch {
    // Safari allows only so many in a row. The next one will do.
  }
}

// An empty value takes a choice out. Back passes over these, to the view before.
function choose(changes) {
  const { parts, choices } = route();
  replaceEntry(history.state, address(parts[0] ? parts : ["events"], { ...Object.fromEntries(choices), ...changes }));
}

const remembered = (name) => history.state?.[name];
const remember = (name, value) => replaceEntry({ ...history.state, [name]: value });
