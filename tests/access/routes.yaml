# Who may use each route that changes something, or that is not a read surface. Any other caller is
# refused with 403, or with 404 if the thing is `hidden` from it, and the store stays as it was.
#
# A route has one case, or a list of them. `{name}` is a thing that `Things` in route_cases.py makes.
# Every record but `teammates` is alice's, and is for the members of `room`.
#
#   may      the callers that succeed, or get `status`. The first must change the store, unless `idle`
#   tool     the MCP tool that must decide the same
#   given    things that the request acts on without naming them

# The rights of each key but `admin` and `app`, a workspace key.
keys:
  shy: {require_audience: bot}
  viewer: {read_only: true}
  alice: {peer: alice}
  alice-viewing: {peer: alice, read_only: true, create_sessions: true}
  bob: {peer: bob}
  eve: {peer: eve}
  guest: {peer: guest}
  quarantined: {peer: quarantined}
  maker: {peer: maker, create_sessions: true}
  rival: {peer: rival, create_sessions: true}
  relay: {peer: relay, speaks_for: [alice]}
limits: {guest: {guest: true}, quarantined: {quarantined: true}}
# Of `room`, which `maker` made. `lobby` is another session of alice's.
members: [alice, bob, guest, quarantined, rival, relay]

# A caller is `KEY [as PEER] [in AUDIENCE]`. A list within a list is spread out.
sets:
  - &managers [admin, app]
  - &workspace_keys [*managers, app as bob, shy]
  - &alice_in_sight [alice, alice in room]
  - &alice [*alice_in_sight, alice in lobby]
  - &teammates [bob, guest, maker, rival, relay]
  - &members [*alice, *teammates, quarantined]
  - &peers [*members, app as bob, eve]
  - &read_only [viewer, alice-viewing]
  - &creators [*workspace_keys, maker, rival]
  - &room_managers [*workspace_keys, maker]
  - &owners [*managers, *alice_in_sight]
  - &editors [*alice_in_sight, *teammates, app as bob]
  - &outside [eve, alice in lobby]
  - &reading_managers [*managers, viewer]
  - &insiders [*workspace_keys, *members, *read_only]
callers: &everyone [*workspace_keys, *peers, *read_only]

writes:
  POST V1/keys: {body: {peer: bob}, may: *managers}
  DELETE V1/keys/{key}: {may: *managers}
  PUT V1/groups/{group}: {body: {members: [bob]}, may: *managers}
  DELETE V1/groups/{group}: {may: *managers}
  PUT V1/peers/{peer}/access: {peer: "{leaver}", body: {guest: true}, may: *managers}
  POST V1/peers/{peer}/erase:
    - {peer: "{leaver}", body: {dry_run: false}, may: *managers}
    - {body: {dry_run: true}, idle: true, may: *reading_managers}
  PUT V1/entities/{name:path}: {body: {aliases: ["{new}"]}, may: *managers}
  DELETE V1/entities/{name:path}: {may: *managers}
  PATCH V1/settings: {body: {digest_limit: 7}, may: *managers}
  POST V1/honcho/retry: {idle: true, may: *managers}
  POST V1/learning/backfill:
    - {body: {}, idle: true, may: *managers, status: 409} # learning is off
    - {body: {dry_run: true}, idle: true, may: *reading_managers}

  POST V1/subscriptions: {tool: memory_subscribe, body: {entities: ["{new}"]}, may: *peers}
  DELETE V1/subscriptions/{subscription}:
    {tool: memory_unsubscribe, may: [alice], hidden: *peers} # it was made with no audience
  POST V1/webhooks/retry: {idle: true, may: *peers}

  DELETE V1/records/{record}:
    - {may: *owners, hidden: *outside}
    - {record: "{editable}", may: *owners, hidden: *outside}
    - {record: "{section}", may: *owners, hidden: *outside}
  PUT V1/records/{record}/access:
    - &sharing {tool: memory_share, body: {visibility: private}, may: *owners, hidden: *outside}
    - {<<: *sharing, record: "{editable}"}
    - {<<: *sharing, record: "{section}"}

  PUT V1/documents/{name:path}:
    - &putting {tool: memory_put_document, name: "{new}", body: {text: "{new}"}, may: *peers}
    - <<: *putting # a name is each peer's own, so the others make one beside it
      name: "{document}"
      body: {text: "{new}", visibility: private}
    - <<: *putting
      body: {text: "{new}", visibility: session, session: "{session}"}
      may: [*members, app as bob]
  DELETE V1/documents/{name:path}:
    {tool: memory_delete_document, name: "{document}", may: *owners, hidden: *outside}

  # placements.yaml says where a memory goes.
  POST V1/memories:
    - {tool: memory_remember, body: {summary: "{new}"}, may: *peers}
    - tool: memory_remember
      body: {summary: "{new}", supersedes: ["{memory}"]}
      may: *alice_in_sight
      hidden: *outside
    - tool: memory_remember
      body: {summary: "{new}", retracts: ["{editable}"]}
      may: *editors
      hidden: *outside
  POST V1/memories/batch:
    body: {memories: [{summary: "{new}"}, {summary: "{new} too", supersedes: "{editable}"}]}
    may: *editors
    hidden: *outside
  POST V1/memories/{memory}/settle:
    - &settling {tool: memory_settle, body: {replaces: []}, may: *owners, hidden: *outside}
    - {<<: *settling, memory: "{editable}"}
    - {<<: *settling, body: {replaces: ["{editable}"]}}
    - {<<: *settling, body: {replaces: ["{teammates}"]}}
  POST V1/memories/{memory}/restore:
    - &restoring {tool: memory_restore, memory: "{retracted}", may: *owners, hidden: *outside}
    - {<<: *restoring, memory: "{retracted_editable}", may: [*managers, *editors]}
    - {<<: *restoring, memory: "{folded}"}

  # `chat` is a closed session of alice and bob, either of whom may mend what is only for the two.
  DELETE V1/peers/{peer}/profile/{item}:
    - &forgetting {tool: memory_edit_profile, may: *owners, hidden: *outside}
    - {<<: *forgetting, peer: bob, item: "{about_bob}"}
    - &forgetting_in_chat
      tool: memory_edit_profile
      item: "{item_in_chat}"
      may: [alice, bob, app as bob, *managers]
      hidden: [*members, eve]
    - {<<: *forgetting_in_chat, peer: bob, item: "{about_bob_in_chat}"}
  PUT V1/peers/{peer}/profile/{item}: # it stores a memory, which takes a peer
    - &mending {<<: *forgetting, body: {text: "{new}"}, may: *alice_in_sight}
    - {<<: *mending, peer: bob, item: "{about_bob}"}
    - &mending_in_chat {<<: *forgetting_in_chat, body: {text: "{new}"}, may: [bob, alice, app as bob]}
    - {<<: *mending_in_chat, peer: bob, item: "{about_bob_in_chat}"}

  POST V1/maintain/merge:
    - &tidying
      tool: memory_maintain
      body: {ids: ["{editable}", "{memory}"], dry_run: false}
      may: *alice_in_sight
      hidden: *outside
    - <<: *tidying
      body: {ids: ["{editable}", "{memory}"], dry_run: true}
      idle: true
      may: [*alice_in_sight, alice-viewing]
  POST V1/maintain/compress:
    - {<<: *tidying, body: {ids: "{episodes}", summary: "{new}"}}
    - <<: *tidying
      body: {ids: "{episodes}", summary: "{new}", dry_run: true}
      idle: true
      may: [*alice_in_sight, alice-viewing]
  POST V1/maintain/undemote: {<<: *tidying, body: {ids: ["{folded}"]}}
  POST V1/maintain/delete: {<<: *tidying, body: {id: "{editable}"}, may: *owners}
  # These three act on whatever is the caller's own.
  POST V1/maintain/consolidate:
    - {tool: memory_maintain, given: used, body: {min_uses: 1}, may: *peers}
    - {given: used, body: {min_uses: 1, dry_run: true}, idle: true, may: [*peers, alice-viewing]}
  POST V1/maintain/forget:
    - {tool: memory_maintain, given: faded, body: {dry_run: false}, may: *peers}
    - {given: faded, body: {dry_run: true}, idle: true, may: [*peers, alice-viewing]}
  POST V1/maintain/prune: {tool: memory_maintain, given: used_up, may: [*peers, *managers]}

  POST /v3/workspaces:
    - {body: {id: "{new}"}, may: [admin]}
    - {body: {id: "{workspace}", metadata: {a: "{new}"}}, idle: true, may: *everyone}
  PUT V3: {body: {metadata: {a: "{new}"}}, may: *workspace_keys}
  DELETE V3: {idle: true, may: *workspace_keys, status: 409} # it still has a session
  POST V3/peers:
    - {body: {id: "{new}"}, may: *creators}
    - {body: {id: alice, metadata: {a: "{new}"}}, may: [*workspace_keys, *alice]}
    - {body: {id: alice}, idle: true, may: *everyone}
  PUT V3/peers/{peer}: {body: {metadata: {a: "{new}"}}, may: [*workspace_keys, *alice]}
  POST V3/sessions:
    - {body: {id: "{new}"}, may: *creators}
    - {body: {id: "{session}", metadata: {closed: true}}, may: *room_managers}
    - {body: {id: "{session}", peers: {eve: {}}}, may: *room_managers}
    - {body: {id: "{session}", scopes: ["{new}"]}, may: *managers}
    - {body: {id: "{session}"}, idle: true, may: *everyone}
    # As in Honcho, a member keeps its configuration.
    - {body: {id: "{session}", peers: {bob: {observe_me: false}}}, idle: true, may: *insiders}
  POST V3/scopes:
    - {body: {id: "{new}"}, may: *managers}
    - {body: {id: "{scope}", metadata: {a: "{new}"}}, may: *managers}
    - {body: {id: "{scope}"}, idle: true, may: *reading_managers}
  POST V3/scopes/{scope}/sessions: {body: {session_ids: [lobby]}, may: *managers}
  DELETE V3/scopes/{scope}/sessions/{session}: {may: *managers}
  PUT V3/sessions/{session}: {body: {metadata: {closed: true}}, may: *room_managers}
  DELETE V3/sessions/{session}: {may: *workspace_keys}
  POST V3/sessions/{session}/clone: {may: *creators}
  POST V3/sessions/{session}/peers: {body: {eve: {}}, may: *room_managers}
  PUT V3/sessions/{session}/peers: {body: {maker: {}, eve: {}}, may: *room_managers}
  DELETE V3/sessions/{session}/peers: {body: [alice], may: [*room_managers, *alice]}
  PUT V3/sessions/{session}/peers/{peer}/config:
    {body: {observe_me: false}, may: [*room_managers, *alice]}
  POST V3/sessions/{session}/messages:
    - {body: {messages: [{peer_id: alice, content: hi}]}, may: [*workspace_keys, *alice, relay]}
    - {body: {messages: [{peer_id: guest, content: hi}]}, may: [*workspace_keys, guest]}
    - {body: {messages: [{peer_id: quarantined, content: hi}]}, may: [*workspace_keys, quarantined]}
    - {body: {messages: [{peer_id: eve, content: hi}]}, may: *workspace_keys}
  POST V3/sessions/{session}/messages/upload:
    {form: {peer_id: alice}, may: [*workspace_keys, *alice, relay]}
  PUT V3/sessions/{session}/messages/{message}:
    {body: {metadata: {a: 1}}, may: [*owners, shy], hidden: *outside}

reads:
  GET /v1/me: {may: *everyone}
  GET V1/keys: {may: *reading_managers}
  GET V1/groups: {may: *reading_managers}
  GET V1/groups/{group}: {may: *reading_managers}
  POST V3/scopes/list: {may: *reading_managers}
  GET V3/scopes/{scope}: {may: *reading_managers}
  GET V3/scopes/{scope}/status: {may: *reading_managers}
  POST V3/scopes/{scope}/sessions/list: {may: *reading_managers}
  GET V1/peers/{peer}/access: {may: *reading_managers}
  GET V1/audit: {may: *reading_managers}
  GET V1/export: {may: *reading_managers}
  GET V1/status: {may: *reading_managers}
  GET V1/learning: {may: *reading_managers}
  GET V1/subscriptions: {may: [*peers, alice-viewing]}
  GET V1/settings: {may: *everyone}
  POST /v3/workspaces/list: {may: *everyone}
  GET V3/queue/status: {may: *everyone} # a constant, with no upstream
  POST V3/peers/{peer}/sessions: {may: [*managers, *peers, *read_only]}
  GET V3/sessions/{session}/peers: {may: *insiders}
  GET V3/sessions/{session}/peers/{peer}/config: {may: *insiders}

# These two kinds answer 501 with no upstream. tests/derived runs them with one. What mixes sessions
# is not for an audience.
derived_writes:
  PUT V3/peers/{peer}/card: {body: {peer_card: ["{new}"]}, may: &as_alice [*managers, alice]}
  POST V3/conclusions:
    body: {conclusions: [{content: "{new}", observer_id: alice, observed_id: bob}]}
    may: *as_alice
  DELETE V3/conclusions/{conclusion}:
    {may: *as_alice, hidden: &others [*teammates, quarantined, app as bob, eve]}
  POST V3/schedule_dream: {body: {observer: alice, dream_type: omni}, idle: true, may: *as_alice}

derived_reads:
  POST V3/peers/{peer}/chat:
    - {body: {query: tea}, may: [*as_alice, *read_only]}
    - {body: {query: tea, scope: ["{scope}"]}, may: [*managers, viewer]}
  POST V3/chat: {body: {query: tea}, may: [*managers, viewer]}
  GET V3/conclusions/{conclusion}: {may: [*as_alice, *read_only], hidden: *others}
  POST V3/peers/{peer}/representation: {body: {}, may: [*as_alice, *read_only]}
  GET V3/peers/{peer}/card: {may: [*as_alice, *read_only]}
  GET V3/peers/{peer}/context: {may: [*as_alice, *read_only]}
  GET V3/sessions/{session}/summaries: {may: *insiders}
  POST V3/conclusions/list: # each from its own perspective
    {may: [*as_alice, *others, *read_only]}
  POST V3/conclusions/query:
    body: {query: tea, filters: {observer_id: alice, observed_id: bob}}
    may: [*as_alice, *read_only]

# Not in a workspace: tests/test_operating.py says who may.
apart: [GET /metrics]

keyless: [GET /console, "GET /console/{file:path}", GET /discipline, GET /docs, "GET /docs/{file}", GET /health, GET /ready, GET /openapi.json, HEAD /openapi.json]

# These answer 501 to everyone. One that comes to be served needs a surface or a row above.
not_served:
  - POST /v3/keys
  - POST V3/webhooks
  - GET V3/webhooks
  - DELETE V3/webhooks/{webhook}
  - GET V3/webhooks/test
