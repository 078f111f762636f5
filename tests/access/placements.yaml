# Where a memory goes. Each case is run alone, in a batch and through MCP, and a correction both as
# `supersedes` and as `retracts`.
#
#   old      the memories that it corrects. They are alice's and editable by readers, unless stated
#   by       `KEY [as PEER] [in AUDIENCE]`
#   states   further fields of the request
#   then     a refusal's status, or [owner, author, readers]. A correction adds whether it is binding

sessions:
  room: [alice, bob, carol, guest]
  chat: [alice, bob]
  side: [bob, carol] # without alice
  apart: [alice, carol] # without bob
groups: {hr: [dave]}
limits: {guest: {guest: true}, quarantined: {quarantined: true}}
keys:
  defaulting: {peer: bob, defaults: {visibility: workspace}}
  grouping: {peer: bob, defaults: {allowed_groups: [hr]}}

sets:
  - &all [alice, bob, carol, dave, quarantined] # but guests
  - &room [alice, bob, carol, guest]
  - &open {visibility: workspace}
  - &for_room {visibility: session, session: room}
  - &for_chat {visibility: session, session: chat}
  # Only a workspace key writes for alice in a session that she is not in.
  - &for_side {visibility: session, session: side, by: app as alice}

cases:
  a new memory is private: {by: bob, then: [bob, bob, [bob]]}
  or has its key's visibility: {by: defaulting, then: [bob, bob, *all]}
  or its key's groups: {by: grouping, then: [bob, bob, [bob, dave]]}
  a default adds nobody to a stated rule:
    {by: grouping, states: {allowed_peers: [carol]}, then: [bob, bob, [bob, carol]]}
  an audience comes before a default: {by: defaulting in chat, then: [bob, bob, [alice, bob]]}
  a stated rule comes before an audience: {by: bob in chat, states: *open, then: [bob, bob, *all]}
  a session alone shares nothing: {by: bob, states: {session: room}, then: [bob, bob, [bob]]}
  another session than the audience needs a rule:
    {by: bob in chat, states: {session: room}, then: 422}
  visibility session needs a session: {by: bob, states: {visibility: session}, then: 422}
  an outsider cannot address a session: {by: dave, states: *for_room, then: 403}
  not even as its audience: {by: dave in room, then: 403}
  a workspace key can: {by: app as dave, states: *for_chat, then: [dave, dave, [alice, bob, dave]]}
  a quarantined peer writes for itself:
    {by: quarantined, states: *open, then: [quarantined, quarantined, [quarantined]]}

  an owner's correction keeps the rule:
    {old: [*for_room], by: alice, then: [alice, alice, *room, true]}
  or has the one that it states:
    {old: [*open], by: alice, states: {visibility: private}, then: [alice, alice, [alice], true]}
  or stays with its audience, and still binds:
    {old: [*open], by: alice in chat, then: [alice, alice, [alice, bob], true]}
  it is private if it replaces several rules:
    {old: [*open, *for_room], by: alice, then: [alice, alice, [alice], true]}
  or if the owner is not in the session:
    {old: [*for_side], by: alice, then: [alice, alice, [alice], true]}
  it moves to another session only with a rule:
    {old: [*for_room], by: alice, states: {session: chat}, then: 422}
  a workspace key's is the operator's:
    {old: [*for_side], by: app as alice, then: [alice, (operator), [alice, bob, carol], true]}
  a guest's correction of its own memory binds:
    {old: [{<<: *for_room, by: guest}], by: guest, then: [guest, guest, *room, true]}

  a teammate's keeps owner and rule: {old: [*open], by: bob, then: [alice, bob, *all, true]}
  whatever its key's defaults:
    {old: [*for_chat], by: defaulting, then: [alice, bob, [alice, bob], true]}
  it may repeat the rule: {old: [*open], by: bob, states: *open, then: [alice, bob, *all, true]}
  but not widen it: {old: [*for_room], by: bob, states: *open, then: 403}
  nor narrow it: {old: [*open], by: bob, states: {visibility: private}, then: 403}
  nor reserve it: {old: [*open], by: bob, states: {editable_by: owner}, then: 403}
  nor move it: {old: [*for_room], by: bob, states: {session: chat}, then: 403}
  nor reach a session that the teammate is not in:
    {old: [{visibility: session, session: apart, allowed_peers: [bob]}], by: bob, then: 403}
  nor join two rules: {old: [*open, *for_room], by: bob, then: 422}
  nor two owners: {old: [*open, {<<: *open, by: bob}], by: bob, then: 422}
  it needs editable_by readers: {old: [{<<: *open, editable_by: owner}], by: bob, then: 403}
  under an audience too: {old: [{<<: *open, editable_by: owner}], by: bob in chat, then: 403}
  a guest's does not bind: {old: [*for_room], by: guest, then: [alice, guest, *room, false]}
  a quarantined peer makes none: {old: [*open], by: quarantined, then: 403}
  under an audience neither: {old: [*open], by: quarantined in chat, then: 403}

  a teammate's under an audience stays there:
    {old: [*open], by: bob in side, then: [bob, bob, [bob, carol], false]}
  even if the owner is listening:
    {old: [*open], by: bob in chat, then: [bob, bob, [alice, bob], false]}
  unless it states the rule:
    {old: [*open], by: bob in side, states: *open, then: [alice, bob, *all, true]}
  or only that session reads the memory:
    {old: [*for_chat], by: bob in chat, then: [alice, bob, [alice, bob], true]}
  which is not so if it names a further reader:
    old: [{<<: *for_chat, allowed_peers: [dave]}]
    by: bob in chat
    then: [bob, bob, [alice, bob], false]
  or if its owner is not in the session:
    {old: [*for_side], by: bob in side, then: [bob, bob, [bob, carol], false]}
  the teammate must be in the audience: {old: [*open], by: bob in apart, then: 403}
  and the audience must admit the memory: {old: [*for_room], by: bob in chat, then: 404}
