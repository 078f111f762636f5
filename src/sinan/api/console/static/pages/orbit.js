// One entity at the centre of a compass dial, with the peers who wrote of it around it.
import { svg } from "../core/dom.js";
import { list, number, t } from "../core/i18n.js";
import { hueOf } from "../parts/badges.js";

const MOST_PEERS = 8;
const TICKS = 48;

const at = (turn, radius) => ({
  x: Math.sin(turn * 2 * Math.PI) * radius,
  y: -Math.cos(turn * 2 * Math.PI) * radius,
});

function tick(_, place) {
  const [from, to] = [at(place / TICKS, place % 6 ? 136 : 130), at(place / TICKS, 141)];
  return svg("line.tick", { x1: from.x, y1: from.y, x2: to.x, y2: to.y });
}

export function orbit({ name, count, peers }) {
  const shown = peers.slice(0, MOST_PEERS);
  const satellite = ({ id, records }, place) => {
    const { x, y } = at(place / shown.length, 84);
    const share = records / shown[0].records;
    const r = 11 + 7 * share;
    return svg(
      "g.satellite",
      { "--hue": hueOf(id) },
      svg("line", { x2: x, y2: y, "stroke-width": 1 + 4 * share }),
      svg("circle", { cx: x, cy: y, r }),
      svg("text.count", { x, y }, number(records)),
      svg("text", { x, y: y + (y > -1 ? r + 11 : -r - 10) }, id.replace(/^(.{12}).{2,}/, "$1…")),
    );
  };
  const label = t("map.orbit", { name, peers: list(shown.map(({ id }) => id)) });
  return svg(
    "svg.orbit",
    { viewBox: "-145 -145 290 290", role: "img", "aria-label": label },
    Array.from({ length: TICKS }, tick),
    svg("circle.tick", { r: 84 }),
    shown.map(satellite),
    svg("circle.centre", { r: 25 }),
    svg("text.total", number(count)),
  );
}
