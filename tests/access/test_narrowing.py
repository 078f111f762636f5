"""Whatever the history, taking a reader away gives nobody a memory that it could not read."""

from random import Random

import pytest

from tests.files.moving import export, imported, saved
from tests.memory.agents import fetch, ids, maintain, remember
from tests.support.marks import slow
from tests.support.team import Team, ok

READERS, GROUPS = ["bob", "carol", "dave"], ["ops", "hr", "qa"]


def readable(team):
    """A version's number counts the readable versions, so one that opens adds a triple."""
    listing = {"include_demoted": True, "include_retired": True, "size": 100}
    return {
        (peer, memory["id"], version)
        for peer in READERS
        for memory in maintain(team[peer], "list", **listing)["items"]
        for version in range(memory["version"])
    }


class History:
    def __init__(self, team, random):
        self.team, self.alice, self.random = team, team["alice"], random
        self.named = {"allowed_peers": [*READERS, "eve", "fay"], "allowed_groups": list(GROUPS)}
        self.episodes, self.summaries, self.written = [], [], 0
        for group, member in zip(GROUPS, READERS, strict=True):
            team.group(group, member)

    def write(self, subject=None, **fields):
        self.written += 1
        text = f"{subject or f'host{self.written} port'} -> {self.written}"
        return remember(self.alice, text, **fields)

    def compress(self):
        episodes = [self.write(kind="episode", **self.named) for _ in range(3)]
        self.episodes.append(self.random.choice(episodes))
        summary = f"pattern{self.written} count -> 0"
        self.summaries.append(maintain(self.alice, "compress", ids=ids(episodes), summary=summary))

    def correct(self):
        summary = fetch(self.alice, self.summaries[-1])
        if summary["state"] == "current":
            how = self.random.choice(["supersedes", "supersedes", "retracts", "override"])
            if how == "override":
                self.write(summary["text"].split(" -> ")[0], **self.named)
            else:
                self.summaries.append(self.write(**{how: summary["id"]}))

    def widen(self):
        self._share(self._any(), self.named)

    def narrow(self):
        memory = fetch(self.alice, self._any())
        kept = self.random.choice([0.3, 0.8])
        rule = {k: [name for name in memory[k] if self.random.random() < kept] for k in self.named}
        self._share(memory, rule)

    def delete_group(self):
        if groups := self.named["allowed_groups"]:
            ok(self.team.app.v1("DELETE", f"/groups/{groups.pop()}"))

    def erase(self, peer=None, **fields):
        if peer or len(self.named["allowed_peers"]) > len(READERS):
            peer = peer or self.named["allowed_peers"].pop()
            ok(self.team.app.v1("POST", f"/peers/{peer}/erase", {"dry_run": False} | fields))

    def _any(self):
        return self.random.choice([self.episodes[-1], self.random.choice(self.summaries[-2:])])

    def _share(self, memory, rule):
        ok(
            self.alice.v1(
                "PUT", f"/records/{memory['id']}/access", rule | {"visibility": "private"}
            )
        )


@pytest.mark.parametrize("seed", [0, *slow(1, 2, 3)])
def test_no_narrowing_opens_a_memory(team, server, tmp_path, seed):
    history = History(team, random := Random(seed))
    narrowing = [history.narrow, history.delete_group, history.erase]
    for _ in range(4):
        mixed = random.sample([history.narrow, history.correct, history.widen] * 2, 5)
        for step in (history.compress, history.narrow, *mixed, random.choice(narrowing)):
            before = readable(team) if step in narrowing else None
            step()
            assert before is None or readable(team) <= before, step.__name__

    before, name = readable(team), f"{team.workspace}-copy"
    imported(server, saved(tmp_path / "w.jsonl", export(team)), "--as", name)
    assert len(readable(Team(server.http, name))) == len(before)  # a copy has new ids
    team["heir"]
    history.erase("alice", transfer_to="heir")
    assert readable(team) <= before
