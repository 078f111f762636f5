# The workspace that `sinan demo --serve` opens. `days` says how long ago a thing happened.

peers: [planner, engineer, marketer, ops, finance, support, contractor]
guests: [contractor]
groups:
  leads: [planner, engineer, finance]
  on-call: [engineer, ops]
aliases:
  Orion: [猎户座]
  Heron: [苍鹭]
  Atlas: [阿特拉斯]
sessions:
  launch: [planner, engineer, marketer, support]
  builds: [engineer, ops]
  press: [marketer, contractor]
  budget: [planner, finance]
  shanghai: [planner, ops, support]

messages:
  - {days: 21, session: launch, by: planner, text: Orion is the main release this quarter. Heron follows it.}
  - {days: 20, session: budget, by: finance, text: "Orion has 30k left to spend, and Heron has 12k."}
  - {days: 18, session: press, by: contractor, text: I have the storyboard for the Heron trailer.}
  - {days: 16, session: builds, by: ops, text: Atlas runs on PostgreSQL and takes a snapshot every night.}
  - {days: 15, session: shanghai, by: support, text: 上海的客户在问苍鹭什么时候支持离线模式。}
  - {days: 14, session: shanghai, by: planner, text: 苍鹭的离线模式排在猎户座发布之后。}
  - {days: 12, session: launch, by: support, text: Forty customers have joined the Heron beta.}
  - {days: 9, session: builds, by: engineer, text: Heron now signs in through Atlas.}
  - {days: 8, session: shanghai, by: ops, text: 上海机房周六凌晨维护，Atlas 会只读两个小时。}
  - days: 7
    session: budget
    by: finance
    text: The contract with Northwind ends in June, and we will not renew it.
    allowed_groups: [leads]
  - {days: 6, session: press, by: marketer, text: Northwind wants to be quoted in the press release.}
  - {days: 4, session: builds, by: engineer, text: The launch build of Orion fails on Windows.}
  - {days: 3, session: press, by: marketer, text: The Orion launch video is a week late.}
  - {days: 2, session: shanghai, by: support, text: 猎户座的中文文档还没翻译完，可能推迟发布。}
  - days: 1
    session: launch
    by: engineer
    text: Orion has a security hole that may delay the launch.
    allowed_peers: [planner]

# `label` names a memory for a later `supersedes` or `retracts`, or for `shared_afterwards`.
memories:
  # A correction chain: a new version, and then a successor.
  - {days: 20, by: planner, summary: Orion launch date -> 3 March, visibility: workspace}
  - {days: 11, by: planner, summary: Orion launch date -> 10 March, visibility: workspace, label: date}
  - days: 5
    by: planner
    summary: Orion launch date -> 17 March
    detail: Moved by a week, so that the Windows build can be signed.
    source: the launch review
    supersedes: date
  - {days: 13, by: support, summary: Heron works offline, visibility: workspace, label: offline}
  - {days: 10, by: support, summary: Only a prototype of Heron ever ran offline, retracts: offline}

  # Disputes.
  - days: 9
    by: ops
    summary: Atlas port -> 5432
    scope: env=prod
    visibility: workspace
    verify_cmd: pg_isready --port 5432
    verify_expect: accepting connections
    verify_result: pass
  - {days: 2, by: engineer, summary: Atlas port -> 6432, scope: env=prod, visibility: workspace}
  - {days: 8, by: planner, summary: 苍鹭的试用期是14天, visibility: workspace}
  - {days: 3, by: support, summary: 苍鹭的试用期是30天, visibility: workspace}

  # Duplicates: a note that was shared only after its author had said it again, and two authors'.
  - {days: 17, by: marketer, summary: Heron price -> 12 euros a month, tags: [pricing], label: price}
  - {days: 6, by: marketer, summary: Heron price -> 12 euros a month, visibility: workspace}
  - {days: 15, by: ops, summary: Atlas backup tool -> restic, visibility: workspace}
  - {days: 7, by: engineer, summary: Atlas backup tool -> restic, visibility: workspace}

  - days: 16
    by: ops
    kind: procedure
    summary: A migration of Atlas once cost us a day of orders
    guard_trigger: migrate Atlas | Atlas migration
    guard_action: Take a snapshot first
    allowed_groups: [on-call]
  - {days: 12, by: finance, summary: Orion budget -> 120k, allowed_groups: [leads]}
  - {days: 4, by: planner, summary: Heron may be sold to Northwind, confidence: speculative}
  - {days: 3, by: engineer, kind: episode, summary: The Orion load test ran out of memory at 900 users}
  - {days: 2, by: ops, summary: 上海机房的维护窗口是周六凌晨, visibility: session, session: shanghai}

shared_afterwards: [price]
