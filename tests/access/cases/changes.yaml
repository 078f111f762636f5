leaving shuts the past and joining opens it:
  - session: [team, [alice, bob]]
  - say: [hers, alice, team]
  - say: [his, bob, team]
  - expect:
      records: [hers,         his]
      bob:     [session,      owner]
      carol:   [not_a_member, not_a_member]
  - leave: [team, bob]
  - join: [team, carol]
  - expect:
      records: [hers,         his]
      bob:     [not_a_member, owner]
      carol:   [session,      session]

a group is its present members, and a new one of its name inherits nothing:
  - session: [team, [alice]]
  - group: [hr, [bob]]
  - say: [note, alice, team, {allowed_groups: [hr]}]
  - expect: {records: [note], bob: [allowed_groups], carol: [private]}
  - group: [hr, [carol]]
  - expect: {records: [note], bob: [private], carol: [allowed_groups]}
  - delete_group: [hr]
  - group: [hr, [carol]]
  - edit: [note, alice, {colour: red}]
  - expect: {records: [note], carol: [private]}

narrowing, widening and erasing hold from the next request:
  - session: [team, [alice, bob]]
  - say: [one, alice, team]
  - say: [two, alice, team, {visibility: private}]
  - expect: {records: [one, two], bob: [session, private], app: [workspace_key, private]}
  - share: [one, {by: alice, visibility: private}]
  - share: [two, {visibility: workspace}]
  - expect: {records: [one, two], bob: [private, workspace], app: [private, workspace_key]}
  - edit: [one, alice, {colour: red}]
  - edit: [two, alice, {allowed_peers: [carol]}]
  - expect: {records: [one, two], bob: [private, private], carol: [private, allowed_peers]}
  - erase: [two, alice]
  - expect: {records: [one, two], alice: [owner, erased], app: [private, erased]}

a session made again under an old name inherits nothing:
  - session: [team, [alice, bob]]
  - say: [old, alice, team, {visibility: workspace}]
  - expect: {records: [old], bob: [workspace]}
  - delete_session: [team]
  - session: [team, [alice, carol]]
  - say: [new, alice, team]
  - expect: {records: [old, new], bob: [erased, not_a_member], carol: [erased, session]}

becoming a guest ends workspace records:
  - session: [team, [alice]]
  - say: [open, alice, team, {visibility: workspace}]
  - expect: {records: [open], bob: [workspace]}
  - limit: [bob, {guest: true}]
  - expect: {records: [open], bob: [guest]}
