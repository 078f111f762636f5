"""The main job, through a generated Python client. `run` beside this makes one and runs it."""

import io
import os

from sinan_client import AuthenticatedClient, models
from sinan_client.api.events import read_inbox, subscribe
from sinan_client.api.keys import create_key, get_me
from sinan_client.api.memory import recall, remember, verify
from sinan_client.api.messages import add_messages, upload_file
from sinan_client.api.records import get_record, set_access
from sinan_client.api.routing import get_context
from sinan_client.api.sessions import get_or_create_session
from sinan_client.types import File

WORKSPACE = "python"


def client_with(key):
    return AuthenticatedClient(
        os.environ["SINAN_URL"],
        key,
        raise_on_unexpected_status=True,
        httpx_args={"trust_env": False},
    )


def call(operation, client, *path, **arguments):
    answer = operation.sync(WORKSPACE, *path, client=client, **arguments)
    assert not isinstance(answer, models.ErrorResponse), answer
    return answer


admin = client_with(os.environ["SINAN_ADMIN_KEY"])
alice, bob = (
    client_with(call(create_key, admin, body=models.KeyRequest(peer=peer)).key)
    for peer in ("alice", "bob")
)
assert get_me.sync(client=bob).kind is models.KeyKind.PEER

# One question gets each peer what it may read.
members = models.MemberConfigurationMap.from_dict({"alice": {}, "bob": {}})
call(get_or_create_session, admin, body=models.SessionCreate(id="standup", peers=members))
for_hr = models.JsonObject.from_dict({"visibility": "private", "allowed_peers": ["hr"]})
messages = [
    models.MessageCreate(peer_id="alice", content="Salary reviews are in March."),
    models.MessageCreate(peer_id="alice", content="My salary is 90k.", metadata=for_hr),
]
_, secret = call(add_messages, alice, "standup", body=models.MessageBatch(messages))


def told(client, **headers):
    context = call(get_context, client, body=models.ContextRequest("salary"), **headers)
    return sorted(block.text for block in context.blocks)


assert told(alice) == ["My salary is 90k.", "Salary reviews are in March."]
assert told(bob) == told(alice, sinan_audience="standup") == ["Salary reviews are in March."]
assert told(admin, sinan_peer="hr") == ["My salary is 90k."]

hidden = get_record.sync_detailed(WORKSPACE, secret.id, client=bob)
assert (hidden.status_code, type(hidden.parsed)) == (404, models.ErrorResponse)
call(set_access, alice, secret.id, body=models.AccessRule(models.Visibility.SESSION))
assert isinstance(call(get_record, bob, secret.id), models.MessageRecord)

note = File(io.BytesIO("苍鹭的预算已经批准。".encode()), "note.txt", "text/plain")
(uploaded,) = call(upload_file, alice, "standup", body=models.UploadFileRequest(note, "alice"))
assert uploaded.content == "苍鹭的预算已经批准。"


# A memory that Bob relied on is corrected, and he learns of it.
def share(summary):
    return call(remember, alice, body=models.NewMemory(summary, allowed_peers=["bob"]))


def verdict(claim):
    return call(verify, bob, body=models.VerifyRequest(claim)).verdict


call(subscribe, bob, body=models.SubscriptionRequest(["Heron"]))
assert share("Heron deadline -> 3 March").outcome is models.Outcome.NEW
hit = call(recall, bob, body=models.RecallRequest("Heron deadline")).hits[0]
assert isinstance(hit, models.MemoryHit)
assert verdict(hit.summary) is models.Verdict.SUBSTANTIATED
cursor = call(read_inbox, bob).cursor

share("Heron deadline -> 10 March")
assert verdict(hit.summary) is models.Verdict.CONTRADICTED
(event,) = call(read_inbox, bob, after=cursor).events
assert (event.type_, event.text) == (models.EventType.CORRECTED, "Heron deadline -> 10 March")

refused = recall.sync(WORKSPACE, client=bob, body=models.RecallRequest("tea", limit=0))
assert refused.detail[0].loc == ["body", "limit"]

print("The Python client did the main job.")
