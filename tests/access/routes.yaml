# Who may use each route that is not just a read surface. Every other caller is refused with 403,
# or with 404 where the route is about a record that is hidden from it.
#
# Session `room` was made by `maker` and holds every peer but eve. The record is alice's.
#
#   admin, app     the admin key and a workspace key
#   app as bob     a workspace key with Sinan-Peer
#   shy            a workspace key with require_audience, and no Sinan-Audience header
#   alice, bob     members' own keys;  eve: a peer outside the session
#   maker, rival   keys with create_sessions; rival is a member too, but did not make `room`
#   relay          a key that speaks for alice

callers: &everyone [admin, app, app as bob, shy, alice, bob, eve, maker, rival, relay]
sets:
  - &managers [admin, app]
  - &workspace_keys [admin, app, app as bob, shy]
  - &creators [admin, app, app as bob, shy, maker, rival]
  - &room_managers [admin, app, app as bob, shy, maker]
  - &insiders [admin, app, app as bob, shy, alice, bob, maker, rival, relay]
  - &needing_no_audience [admin, app, app as bob, alice, bob, eve, maker, rival, relay]
  - &peers [app as bob, alice, bob, eve, maker, rival, relay]
  - &owners [admin, app, alice]
  - &as_alice [admin, app, app as bob, shy, alice, relay]

# Not in a workspace: tests/test_operating.py says who may.
apart: [GET /metrics]

keyless: [GET /console, "GET /console/{file:path}", GET /discipline, GET /docs, "GET /docs/{file}", GET /health, GET /ready, GET /openapi.json, HEAD /openapi.json]

routes:
  GET /v1/me: {may: *everyone}
  POST V1/keys: {body: {peer: bob}, may: *managers}
  GET V1/keys: {may: *managers}
  DELETE V1/keys/{key}: {may: *managers}
  PUT V1/groups/{group}: {body: {members: [bob]}, may: *managers}
  GET V1/groups: {may: *managers}
  GET V1/groups/{group}: {may: *managers}
  GET V1/peers/{peer}/access: {may: *managers}
  POST V1/memories/{memory}/restore: {may: *needing_no_audience, status: 404} # there is none
  DELETE V1/groups/{group}: {may: *managers}
  PUT V1/peers/{peer}/access: {body: {guest: false}, may: *managers}
  POST V1/peers/{peer}/erase: {body: {dry_run: false}, may: *managers}
  PUT V1/entities/{name:path}: {body: {aliases: [苍鹭]}, may: *managers}
  DELETE V1/entities/{name:path}: {may: *managers}
  GET V1/audit: {may: *managers}
  GET V1/export: {may: *managers}
  GET V1/status: {may: *managers}
  POST V1/honcho/retry: {may: *managers}
  POST V1/subscriptions: {body: {entities: [tea]}, may: *peers}
  GET V1/subscriptions: {may: *peers}
  DELETE V1/subscriptions/{subscription}: {may: *peers, status: 404} # each only its own
  POST V1/webhooks/retry: {may: *peers}
  GET V1/settings: {may: *everyone}
  PATCH V1/settings: {body: {digest_limit: 6}, may: *managers}
  DELETE V1/records/{record}: {may: *owners}
  PUT V1/records/{record}/access: {body: {visibility: session}, may: *owners}

  POST /v3/workspaces: {body: {id: another}, may: [admin]}
  POST /v3/workspaces/list: {may: *everyone}
  PUT V3: {body: {metadata: {a: 1}}, may: *workspace_keys}
  DELETE V3: {may: *workspace_keys, status: 409} # it still has a session
  GET V3/queue/status: {may: *everyone} # a constant, with no upstream
  POST V3/peers: {body: {id: newcomer}, may: *creators}
  PUT V3/peers/{peer}: {body: {metadata: {a: 1}}, may: [admin, app, app as bob, shy, alice]}
  POST V3/peers/{peer}/sessions: {may: *needing_no_audience}
  POST V3/sessions: {body: {id: annex}, may: *creators}
  PUT V3/sessions/{session}: {body: {metadata: {closed: true}}, may: *room_managers}
  DELETE V3/sessions/{session}: {may: *workspace_keys}
  POST V3/sessions/{session}/clone: {may: *creators}
  GET V3/sessions/{session}/peers: {may: *insiders}
  POST V3/sessions/{session}/peers: {body: {eve: {}}, may: *room_managers}
  PUT V3/sessions/{session}/peers: {body: {maker: {}, eve: {}}, may: *room_managers}
  DELETE V3/sessions/{session}/peers:
    {body: [alice], may: [admin, app, app as bob, shy, maker, alice]}
  GET V3/sessions/{session}/peers/{peer}/config: {may: *insiders}
  PUT V3/sessions/{session}/peers/{peer}/config:
    {body: {observe_me: false}, may: [admin, app, app as bob, shy, maker, alice]}
  POST V3/sessions/{session}/messages:
    {body: {messages: [{peer_id: alice, content: hello}]}, may: *as_alice}
  POST V3/sessions/{session}/messages/upload: {form: {peer_id: alice}, may: *as_alice}
  PUT V3/sessions/{session}/messages/{message}:
    {body: {metadata: {a: 1}}, may: [admin, app, shy, alice]}

# These answer 501 with no upstream. tests/derived tries the rows with one.
derived:
  POST V3/peers/{peer}/chat: {body: {query: tea}, may: *owners}
  POST V3/peers/{peer}/representation: {body: {}, may: *owners}
  GET V3/peers/{peer}/card: {may: *owners}
  PUT V3/peers/{peer}/card: {body: {peer_card: [tea]}, may: *owners}
  GET V3/peers/{peer}/context: {may: *owners}
  GET V3/sessions/{session}/summaries: {may: *insiders}
  POST V3/conclusions:
    {body: {conclusions: [{content: tea, observer_id: alice, observed_id: bob}]}, may: *owners}
  POST V3/conclusions/list: {may: *needing_no_audience} # each from its own perspective
  POST V3/conclusions/query:
    {body: {query: tea, filters: {observer_id: alice, observed_id: bob}}, may: *owners}
  DELETE V3/conclusions/{conclusion}: {may: *needing_no_audience, status: 404} # there is none
  POST V3/schedule_dream: {body: {observer: alice, dream_type: omni}, may: *owners}

# These answer 501 to everyone. One that comes to be served needs a surface or a row above.
not_served:
  - POST /v3/keys
  - POST V3/chat
  - GET V3/conclusions/{conclusion}
  - POST V3/scopes
  - POST V3/scopes/list
  - GET V3/scopes/{scope}
  - POST V3/scopes/{scope}/sessions
  - DELETE V3/scopes/{scope}/sessions/{session}
  - POST V3/scopes/{scope}/sessions/list
  - GET V3/scopes/{scope}/status
  - POST V3/webhooks
  - GET V3/webhooks
  - DELETE V3/webhooks/{webhook}
  - GET V3/webhooks/test
