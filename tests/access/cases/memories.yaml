a memory is private unless it says otherwise:
  - session: [room, [alice, bob, gus]]
  - group: [hr, [carol]]
  - limit: [gus, {guest: true}]
  - remember: [diary, alice, {session: room}]
  - remember: [policy, alice, {visibility: workspace}]
  - remember: [agenda, alice, {visibility: session, session: room}]
  - remember: [salary, alice, {allowed_peers: [gus], allowed_groups: [hr]}]
  - expect:
      records: [diary,   policy,        agenda,        salary]
      alice:   [owner,   owner,         owner,         owner]
      carol:   [private, workspace,     not_a_member,  allowed_groups]
      gus:     [private, guest,         session,       allowed_peers]
      app:     [private, workspace_key, workspace_key, private]

a memory written under an audience stays in that session, whatever the default:
  - session: [hers, [alice, bot], {closed: true}]
  - session: [room, [alice, bob, bot]]
  - key: [shybot, {peer: bot, require_audience: bot}]
  - remember: [diary, bot]
  - settings: [{default_visibility: workspace}]
  - remember: [illness, shybot in hers]
  - remember: [policy, bot]
  - expect:
      records:        [diary,    illness,      policy]
      bob:            [private,  not_a_member, workspace]
      shybot in room: [audience, audience,     owner]
      bot in hers:    [audience, owner,        owner]

widening shares the current version, and narrowing covers them all for good:
  - session: [room, [alice, bob]]
  - remember: [draft, alice, {occurred_at: "2024-01-01T00:00:00Z"}]
  - override: [second, draft, alice]
  - share: [second, {visibility: workspace}]
  - override: [third, second, alice, {visibility: workspace}]
  - expect:
      records:       [draft,    second,    third]
      bob:           [private,  workspace, workspace]
      alice in room: [audience, owner,     owner]
  - share: [third, {visibility: private}]
  - expect: {records: [draft, second, third], bob: [private, private, private]}
  - share: [third, {visibility: workspace}]
  - expect:
      records: [draft,   second,  third]
      bob:     [private, private, workspace]
      alice:   [owner,   owner,   owner]
  - erase: [third, alice]
  - expect: {records: [draft, second, third], alice: [erased, erased, erased]}

a hidden successor or retraction shows only as a withdrawal:
  - session: [room, [alice, bob]]
  - remember: [venue, alice, {visibility: workspace}]
  - remember: [budget, alice, {visibility: workspace}]
  - supersede: [moved, venue, alice, {visibility: private}]
  - retract: [mistake, budget, alice, {allowed_peers: [carol]}]
  - expect:
      records: [venue,     budget,    moved,   mistake]
      bob:     [workspace, workspace, private, private]
      carol:   [workspace, workspace, private, allowed_peers]

a teammate's correction keeps the owner and the rule:
  - session: [room, [alice, bob]]
  - group: [ops, [bob]]
  - remember: [venue, alice, {allowed_groups: [ops], editable_by: readers}]
  - settings: [{default_visibility: workspace}]
  - supersede: [moved, venue, bob]
  - expect:
      records: [venue,          moved]
      bob:     [allowed_groups, allowed_groups]
      carol:   [private,        private]
  - delete_group: [ops]
  - group: [ops, [bob]]
  - expect: {records: [venue, moved], alice: [owner, owner], bob: [private, private]}

a consolidated memory follows its episode, in its later versions too:
  - session: [room, [alice, bob]]
  - remember: [outage, alice, {kind: episode, visibility: workspace}]
  - consolidate: [lesson, outage, alice]
  - override: [revised, lesson, alice, {visibility: workspace}]
  - share: [outage, {visibility: private}]
  - expect: {records: [outage, lesson, revised], bob: [private, source_hidden, source_hidden]}
  - erase: [outage]
  - expect: {records: [outage, lesson, revised], alice: [erased, erased, erased]}

a compressed memory is no wider than any of its episodes:
  - session: [room, [alice, bob]]
  - remember: [outage, alice, {kind: episode}]
  - remember: [rollback, alice, {kind: episode}]
  - remember: [hotfix, alice, {kind: episode}]
  - compress: [pattern, [outage, rollback, hotfix], alice]
  - share: [pattern, {visibility: workspace}]
  - share: [outage, {visibility: workspace}]
  - restored: [outage]
  - expect:
      records: [outage,    rollback, hotfix,  pattern]
      bob:     [workspace, private,  private, source_hidden]
  - erase: [hotfix]
  - expect: {records: [outage, rollback, hotfix, pattern], alice: [owner, owner, erased, erased]}

a deleted session leaves its memories to their owners:
  - session: [room, [alice, bob]]
  - group: [ops, [dave]]
  - remember: [agenda, alice, {visibility: session, session: room, allowed_groups: [ops]}]
  - delete_session: [room]
  - session: [room, [alice, bob]]
  - delete_group: [ops]
  - expect: {records: [agenda], alice: [owner], bob: [not_a_member], dave: [not_a_member]}
