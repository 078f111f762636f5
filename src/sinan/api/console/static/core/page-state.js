// What a page was showing. It outlasts Back and a reload, but not the sign-in or the workspace.
// Questions and searches may be secret, so it stays in the tab, out of the address and the history.

const PREFIX = "sinan.page.";

let states = new Map();

/** Gives a function that gives the state. Whatever is assigned to its fields is kept. */
export const pageState = (name, defaults) => () => {
  const own = states;
  const set = (state, field, value) => {
    state[field] = value;
    if (own === states) sessionStorage.setItem(PREFIX + name, JSON.stringify(state));
    return true;
  };
  if (!own.has(name)) {
    const saved = JSON.parse(sessionStorage.getItem(PREFIX + name));
    own.set(name, new Proxy({ ...defaults, ...saved }, { set }));
  }
  return own.get(name);
};

export function forgetPages() {
  states = new Map();
  for (const name of Object.keys(sessionStorage)) {
    if (name.startsWith(PREFIX)) sessionStorage.removeItem(name);
  }
}
