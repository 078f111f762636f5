// The main job, through a generated TypeScript client. `run` beside this makes one and runs it.

import assert from "node:assert/strict";
import createClient from "openapi-fetch";
import type { components, paths } from "./sinan.js";

type Schemas = components["schemas"];

const W = "/v1/workspaces/{workspace}";
const V3 = "/v3/workspaces/{workspace}";
const path = { workspace: "typescript" };
const params = { path };

function clientWith(key: string | undefined) {
  const headers = { Authorization: `Bearer ${key}` };
  return createClient<paths>({ baseUrl: process.env.SINAN_URL, headers });
}
type Client = ReturnType<typeof clientWith>;

async function ok<T>(request: Promise<{ data?: T; error?: Schemas["ErrorResponse"] }>) {
  const { data, error } = await request;
  assert.ok(data, JSON.stringify(error));
  return data;
}

const admin = clientWith(process.env.SINAN_ADMIN_KEY);
async function enrol(peer: string) {
  return clientWith((await ok(admin.POST(`${W}/keys`, { params, body: { peer } }))).key);
}
const alice = await enrol("alice");
const bob = await enrol("bob");

// One question gets each peer what it may read.
const peers = { alice: { observe_me: true }, bob: {} };
await ok(admin.POST(`${V3}/sessions`, { params, body: { id: "standup", peers } }));
const metadata = { visibility: "private", allowed_peers: ["hr"] };
const [, secret] = await ok(
  alice.POST(`${V3}/sessions/{session}/messages`, {
    params: { path: { ...path, session: "standup" } },
    body: {
      messages: [
        { peer_id: "alice", content: "Salary reviews are in March." },
        { peer_id: "alice", content: "My salary is 90k.", metadata },
      ],
    },
  }),
);

async function told(client: Client, peer?: string) {
  const context = await ok(
    client.POST(`${W}/context`, {
      params: { path, header: { "Sinan-Peer": peer } },
      body: { query: "salary" },
    }),
  );
  return context.blocks.map((block) => block.text).sort();
}
assert.deepEqual(await told(alice), ["My salary is 90k.", "Salary reviews are in March."]);
assert.deepEqual(await told(bob), ["Salary reviews are in March."]);
assert.deepEqual(await told(admin, "hr"), ["My salary is 90k."]);

const hidden = await bob.GET(`${W}/records/{record}`, {
  params: { path: { ...path, record: secret.id } },
});
assert.deepEqual([hidden.response.status, typeof hidden.error?.detail], [404, "string"]);

// A memory that Bob relied on is corrected, and he learns of it.
function share(summary: string) {
  return ok(alice.POST(`${W}/memories`, { params, body: { summary, allowed_peers: ["bob"] } }));
}
async function verdict(claim: string): Promise<Schemas["Verdict"]> {
  return (await ok(bob.POST(`${W}/verify`, { params, body: { claim } }))).verdict;
}

await share("Heron deadline -> 3 March");
const { hits } = await ok(bob.POST(`${W}/recall`, { params, body: { query: "Heron deadline" } }));
assert.ok(hits[0].type === "memory"); // which narrows it to a type that has `summary`
assert.equal(await verdict(hits[0].summary), "substantiated");

const { cursor } = await ok(bob.GET(`${W}/inbox`, { params }));
const stream = await ok(
  bob.GET(`${W}/inbox/stream`, {
    params: { path, header: { "Last-Event-ID": cursor } },
    parseAs: "stream",
  }),
);
await share("Heron deadline -> 10 March");
let received = "";
let data: RegExpExecArray | null = null;
for await (const chunk of stream.pipeThrough(new TextDecoderStream())) {
  received += chunk;
  if ((data = /^data: (.*)\n/m.exec(received))) break;
}
const event: Schemas["InboxEvent"] = JSON.parse(data![1]);
assert.deepEqual([event.type, event.text], ["corrected", "Heron deadline -> 10 March"]);
assert.equal(await verdict(hits[0].summary), "contradicted");

const refused = await alice.POST(`${W}/memories`, {
  params,
  // @ts-expect-error: the types know the valid values
  body: { summary: "tea", visibility: "public" },
});
assert.equal(refused.response.status, 422);

console.log("The TypeScript client did the main job.");
