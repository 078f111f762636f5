"""The demo's sample, in a workspace of its own."""

import httpx

from sinan.cli.demo import write_sample
from tests.support.team import ADMIN_KEY, Team


def sample_team(server):
    team, headers = Team(server.http), {"Authorization": f"Bearer {ADMIN_KEY}"}
    with httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=60) as http:
        write_sample(http, team.workspace)
    return team
