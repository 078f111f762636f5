a direct chat comes up only in that chat:
  - session: [hers, [alice, bot], {closed: true}]
  - session: [his, [bob, bot], {closed: true}]
  - session: [room, [alice, bob, bot]]
  - key: [shy, {require_audience: bot}]
  - key: [shybot, {peer: bot, require_audience: bot}]
  - say: [news, alice, hers]
  - say: [talk, bob, room]
  - say: [aside, alice, room, {allowed_peers: [bot]}]
  - expect:
      records:        [news,          talk,          aside]
      bot:            [session,       session,       allowed_peers]
      bot in room:    [audience,      session,       audience]
      bot in his:     [audience,      session,       audience]
      bot in hers:    [session,       session,       allowed_peers]
      bob in hers:    [not_a_member,  audience,      private]
      shy in room:    [audience,      workspace_key, private]
      shy in hers:    [workspace_key, workspace_key, private]
      shybot in his:  [audience,      session,       audience]

a guest in the audience keeps workspace records out:
  - session: [room, [alice, bot]]
  - session: [pair, [gus, bot], {closed: true}]
  - limit: [gus, {guest: true}]
  - say: [open, alice, room, {visibility: workspace}]
  - expect: {records: [open], bot in room: [workspace], bot in pair: [audience]}
  - join: [room, gus]
  - expect: {records: [open], bot in room: [audience], app in room: [audience]}

a closed session follows its members and its flag:
  - session: [pair, [alice, bot], {closed: true}]
  - session: [room, [alice, bot]]
  - say: [note, alice, room]
  - expect: {records: [note], app as bot in pair: [session]}
  - join: [pair, carol]
  - expect: {records: [note], bot in pair: [audience]}
  - leave: [pair, carol]
  - describe: [pair, {closed: "true"}]
  - expect: {records: [note], bot in pair: [audience]}
