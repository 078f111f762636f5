a profile and pins hold only what the caller may read, under its audience:
  - session: [hers, [alice, bot], {closed: true}]
  - session: [room, [alice, bob, bot]]
  - key: [shy, {require_audience: bot}]
  - state: [diet, alice, hers]
  - state: [hobby, alice, room]
  - state: [worry, alice, room, {visibility: private}]
  - remember: [habit, bot in hers]
  - remember: [review, carol, {about: alice, allowed_peers: [bob], pinned: true}]
  - remember: [rule, carol, {visibility: workspace, pinned: true}]
  - expect:
      records:      [diet,          hobby,         worry,    habit,         review,        rule]
      alice:        [owner,         owner,         owner,    session,       private,       workspace]
      bob:          [not_a_member,  session,       private,  not_a_member,  allowed_peers, workspace]
      bob in room:  [not_a_member,  session,       private,  not_a_member,  audience,      workspace]
      bot in hers:  [session,       session,       private,  owner,         private,       workspace]
      bot in room:  [audience,      session,       private,  audience,      private,       workspace]
      shy in room:  [audience,      workspace_key, private,  audience,      private,       workspace_key]

a profile and pins follow narrowing, erasing and private corrections:
  - session: [room, [alice, bob]]
  - state: [diet, alice, room]
  - state: [hobby, alice, room]
  - remember: [desk, carol, {about: alice, visibility: workspace}]
  - remember: [rule, carol, {visibility: workspace, pinned: true}]
  - expect: {records: [diet, hobby, desk, rule], bob: [session, session, workspace, workspace]}
  - share: [diet, {visibility: private}]
  - erase: [hobby]
  - supersede: [leave, desk, carol, {visibility: private}]
  - share: [rule, {visibility: private}]
  - expect:
      records: [diet,    hobby,  desk,      leave,   rule]
      bob:     [private, erased, workspace, private, private]
      carol:   [private, erased, owner,     owner,   owner]
