// Line icons, on a grid of 24.
import { svg } from "../core/dom.js";

const RING = "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0";
const PATHS = {
  ask: `${RING}M15.5 8.5l-2 5-5 2 2-5z`,
  records: "M5 4h14v16H5zM9 9h6M9 13h6M9 17h3",
  documents: "M6 3h8l4 4v14H6zM14 3v4h4M9 12h6M9 16h6",
  map: "M4 6a2 2 0 1 0 4 0a2 2 0 1 0-4 0M16 8a2 2 0 1 0 4 0a2 2 0 1 0-4 0M8 18a2 2 0 1 0 4 0a2 2 0 1 0-4 0M8 6.3l8 1.4M6.6 8l2.8 8M16.7 9.6l-5.4 6.8",
  review: "M12 4v16M8 20h8M5 7h14M5 7l-3 7h6zM19 7l-3 7h6z",
  keys: "M4 15a4 4 0 1 0 8 0a4 4 0 1 0-8 0M11 12l9-8M16 8l3 3",
  peers: "M8 8a4 4 0 1 0 8 0a4 4 0 1 0-8 0M5 21a7 6 0 0 1 14 0",
  groups:
    "M6 8a3 3 0 1 0 6 0a3 3 0 1 0-6 0M3 20a6 6 0 0 1 12 0M16 5a3 3 0 0 1 0 6M18 15a6 6 0 0 1 3 5",
  settings:
    "M4 7h9M17 7h3M4 17h3M11 17h9M13 7a2 2 0 1 0 4 0a2 2 0 1 0-4 0M7 17a2 2 0 1 0 4 0a2 2 0 1 0-4 0",
  health: "M3 12h4l3-7 4 14 3-7h4",
  private: "M6 11h12v9H6zM8 11V8a4 4 0 0 1 8 0v3",
  session: "M4 5h16v11H10l-4 4v-4H4z",
  workspace: `${RING}M3 12h18M12 3c-5 5-5 13 0 18M12 3c5 5 5 13 0 18`,
  eye: "M2 12c5-9 15-9 20 0c-5 9-15 9-20 0M9.5 12a2.5 2.5 0 1 0 5 0a2.5 2.5 0 1 0-5 0",
  pen: "M4 20l1-5L16 4l4 4L9 19zM13.5 6.5l4 4",
  check: "M5 13l4 4L19 7",
  alert: "M12 4l9 16H3zM12 10v4M12 17v.1",
  close: "M6 6l12 12M18 6L6 18",
  plus: "M12 5v14M5 12h14",
  system: "M3 5h18v11H3zM9 20h6M12 16v4",
  light:
    "M8 12a4 4 0 1 0 8 0a4 4 0 1 0-8 0M12 2v2M12 20v2M2 12h2M20 12h2M5 5l1 1M18 18l1 1M5 19l1-1M18 6l1-1",
  dark: "M20 14a8 8 0 1 1-10-10a7 7 0 0 0 10 10",
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
