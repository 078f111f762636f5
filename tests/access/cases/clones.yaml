a clone, and a clone of it, are never wider than the source:
  - session: [team, [alice, bob]]
  - say: [note, alice, team]
  - clone: [team, copy, {copies: {note: child}}]
  - clone: [copy, again, {copies: {child: grand}}]
  - join: [again, carol]
  - share: [grand, {visibility: workspace}]
  - expect:
      records: [note,         child,        grand]
      bob:     [session,      session,      workspace]
      carol:   [not_a_member, not_a_member, source_hidden]
  - share: [child, {visibility: private}]
  - expect:
      records: [note,          child,   grand]
      bob:     [session,       private, source_hidden]
  - share: [child, {visibility: session}]
  - share: [note, {visibility: private}]
  - expect:
      records: [note,    child,         grand]
      bob:     [private, source_hidden, source_hidden]
      app:     [private, source_hidden, source_hidden]
  - erase: [note]
  - expect: {records: [note, child, grand], alice: [erased, erased, erased]}

cloning copies only what the cloner reads, and leaving the source shuts the copy:
  - session: [team, [alice, bob]]
  - key: [maker, {peer: bob, create_sessions: true}]
  - say: [note, alice, team]
  - say: [secret, alice, team, {visibility: private}]
  - clone: [team, copy, {by: maker, copies: {note: child}}]
  - leave: [team, bob]
  - expect:
      records: [note,         secret,  child]
      maker:   [not_a_member, private, source_hidden]
      alice:   [owner,        owner,   owner]

a clone is said in its own session while all there may read the source:
  - session: [team, [alice, bob]]
  - say: [note, alice, team]
  - clone: [team, copy, {copies: {note: child}}]
  - expect: {records: [note, child], bob in copy: [audience, session]}
  - join: [copy, carol]
  - expect: {records: [note, child], bob in copy: [audience, audience]}

a clone does not carry a private source to silent listeners:
  - session: [team, [alice, bob]]
  - say: [note, alice, team]
  - clone: [team, copy, {copies: {note: child}}]
  - share: [note, {visibility: private, allowed_peers: [bob]}]
  - expect: {records: [note, child], bob in copy: [audience, audience]}

a widened clone is not said in an unrelated cloned session:
  - session: [chat, [alice, bob], {closed: true}]
  - session: [room, [alice, bob]]
  - say: [note, alice, chat]
  - clone: [chat, copy, {copies: {note: child}}]
  - clone: [room, annex, {copies: {}}]
  - share: [child, {visibility: workspace}]
  - expect: {records: [note, child], bob in annex: [audience, audience]}
