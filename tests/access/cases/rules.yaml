each kind of rule under each kind of key:
  - session: [team, [alice, bob, gus]]
  - group: [hr, [carol]]
  - limit: [gus, {guest: true}]
  - say: [plain, alice, team, {by: alice}]
  - say: [secret, alice, team, {by: alice, visibility: private}]
  - say: [named, alice, team, {allowed_peers: [gus], allowed_groups: [hr]}]
  - say: [open, bob, team, {visibility: workspace}]
  - expect:
      records:       [plain,         secret,  named,          open]
      alice:         [owner,         owner,   owner,          workspace]
      bob:           [session,       private, private,        owner]
      carol:         [not_a_member,  private, allowed_groups, workspace]
      gus:           [session,       private, allowed_peers,  guest]
      app:           [workspace_key, private, private,        workspace_key]
      admin:         [workspace_key, private, private,        workspace_key]
      app as carol:  [not_a_member,  private, allowed_groups, workspace]
      admin as gus:  [session,       private, allowed_peers,  guest]
      app as nobody: [not_a_member,  private, private,        workspace]

speaking for a peer reads nothing of hers:
  - session: [team, [alice, relay]]
  - session: [other, [alice]]
  - key: [relay, {peer: relay, speaks_for: [alice]}]
  - say: [relayed, alice, team, {by: relay, visibility: private}]
  - say: [spoken, alice, team, {by: relay}]
  - say: [apart, alice, other]
  - expect:
      records: [relayed, spoken,  apart]
      relay:   [private, session, not_a_member]
      alice:   [owner,   owner,   owner]

named readers add to a session, and may be named before they exist:
  - session: [team, [alice, bob]]
  - say: [note, alice, team, {visibility: session, allowed_peers: [later]}]
  - expect:
      records: [note]
      bob:     [session]
      later:   [allowed_peers]
      carol:   [not_a_member]
