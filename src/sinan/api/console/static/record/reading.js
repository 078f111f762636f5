// Reads a record, and reads it again before a change, which must be of what the page showed.
import { changedSince, unless } from "../core/api.js";
import { t } from "../core/i18n.js";
import { call, callWithHeaders, isManager, session } from "../core/session.js";

export const pathOf = ({ id }) => `/records/${encodeURIComponent(id)}`;

export const documentPath = (name) =>
  `/documents/${name.split("/").map(encodeURIComponent).join("/")}`;

/** Only a peer writes memories, so a workspace key writes as the owner. */
export const writerFor = (memory) => (isManager() ? memory.owner_peer : session.me.peer);

/** Null if it is gone. A memory is read through its chain, which does not count as serving it. */
export async function read({ id, type }, peer) {
  try {
    if (type !== "memory") return { peer, record: await call("GET", pathOf({ id }), { peer }) };
    const { items } = await call("GET", `${pathOf({ id })}/chain`, { peer });
    return { peer, record: items.findLast((version) => version.id === id), chain: items };
  } catch (error) {
    if (error.status === 404) return null;
    throw error;
  }
}

/** A record of any type by its id, or null. */
export const readAny = async (id, peer) =>
  await call("GET", pathOf({ id }), { peer }).catch(unless(404));

// Not by its number: each reader counts only the versions that it may read.
export const isSameVersion = (one, other) =>
  ["id", "created_at", "text"].every((name) => one[name] === other[name]);

const ruleOf = (record) =>
  JSON.stringify([record.visibility, record.allowed_peers, record.allowed_groups]);

const isAsShown = (now, shown) => isSameVersion(now, shown) && ruleOf(now) === ruleOf(shown);

/** The `if_versions` of a write to current memories, numbered as the `writer` sees them. */
export async function versionsOf(memories, writer) {
  const entry = async (shown) => {
    const found = await read(shown, writer);
    if (!found && writer !== session.peer && (await read(shown, session.peer))) {
      throw new Error(t("record.unseen", { peer: writer ?? t("viewer.nobody") }));
    }
    if (found?.record.state !== "current" || !isAsShown(found.record, shown)) throw changedSince();
    return [shown.id, found.record.version];
  };
  return Object.fromEntries(await Promise.all(memories.map(entry)));
}

/**
 * What a dialog needs to change a record: the `record` and its `chain` as the acting `peer` reads
 * them, the `linked` memories, and `condition(sender)`, which gives the If-Match for a request that
 * names that peer, or none. Both throw a conflict if what was shown no longer holds.
 */
export async function inspect(shown, viewer) {
  const views = await viewsOf(shown, viewer);
  const holds = (memory) => memory.state === "current";
  const { peer, chain } = views.find(({ record }) => holds(record) === holds(shown));
  const { body: record, headers } = await callWithHeaders("GET", pathOf(shown), { peer });
  if (!isAsShown(record, shown)) throw changedSince();
  const linked = chain ? await linkedTo(record, views, peer) : [];

  const tag = headers.get("ETag");

  // The tag does not cover the rest of a lineage.
  const step = (memory) => [memory.id, memory.version, memory.state, ruleOf(memory)];
  const history = (found) => JSON.stringify(found.map((view) => view.chain?.map(step)));
  const condition = async (sender) => {
    const sent = chain && isManager() && !sender ? await tagForNoPeer(record, tag) : tag;
    if (history(await viewsOf(shown, viewer)) !== history(views)) throw changedSince();
    return sent;
  };
  return { peer, record, chain, linked, condition };
}

// A tag covers a memory's state as its caller sees that, and one that is hidden counts as current.
// So a workspace key can get none for a retired private memory, and relies on the comparison alone.
async function tagForNoPeer(memory, readersTag) {
  const own =
    memory.visibility !== "private" &&
    (await callWithHeaders("GET", pathOf(memory)).catch(unless(404)));
  if (own) return own.headers.get("ETag");
  return memory.state === "current" ? readersTag : "*";
}

// A workspace key changes more of a lineage than its viewer may read, so it reads as the owner too.
async function viewsOf(shown, viewer) {
  const asOwner = shown.type === "memory" && writerFor(shown) !== viewer;
  const [owners, own] = await Promise.all([
    asOwner && read(shown, writerFor(shown)).catch(unless(403)),
    read(shown, viewer),
  ]);
  if (!own || own.record.state !== shown.state) throw changedSince();
  return [owners, own].filter(Boolean);
}

// Each has `follows`: whether it is erased and narrowed with the record, whatever is asked.
async function linkedTo(record, views, peer) {
  const latest = new Map(views.flatMap(({ chain }) => chain).map((each) => [each.id, each]));
  const unlisted = record.sources.filter((id) => !latest.has(id));
  for (const source of await Promise.all(unlisted.map((id) => read({ ...record, id }, peer)))) {
    for (const each of source?.chain ?? []) latest.set(each.id, each);
  }
  // A duplicate follows its survivor, and a summary its episodes. Both are folds.
  const following = new Set([record.id]);
  const episodes = [...record.sources];
  if (record.state === "folded" && record.successor) {
    const { sources } = await call("GET", pathOf({ id: record.successor }), { peer });
    if (sources.includes(record.id)) following.add(record.successor);
    episodes.push(...sources);
  }
  for (const id of following) {
    for (const each of latest.values()) {
      const merged = each.state === "folded" && !episodes.includes(each.id);
      if (merged && each.successor === id) following.add(each.id);
    }
  }
  latest.delete(record.id);
  return [...latest.values()].map((each) => ({ ...each, follows: following.has(each.id) }));
}
