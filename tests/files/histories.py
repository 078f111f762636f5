"""Small histories in the shapes that their products export."""

import json
import zipfile

NOON = 1772366400  # 2026-03-01T12:00:00Z
ROOT = "00000000-0000-4000-8000-000000000000"


def zipped(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, _text(content))
    return path


def unpacked(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(_text(content), encoding="utf-8")
    return folder


def _text(content):
    return content if isinstance(content, str) else json.dumps(content)


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def node(role, text, **fields):
    content = {"content_type": "text", "parts": [text]}
    return {"author": {"role": role, "name": None}, "content": content, **fields}


def chatgpt(id_, *nodes, **fields):
    """One branch. A text stands for a turn of the user or of the assistant, by its place."""
    mapping, last = {"root": {"message": None, "parent": None}}, "root"
    for number, each in enumerate(nodes):
        message = node(("user", "assistant")[number % 2], each) if isinstance(each, str) else each
        timed = {"create_time": NOON + number, **message}
        mapping[f"n{number}"], last = {"message": timed, "parent": last}, f"n{number}"
    return {"id": id_, "title": "Trip", "mapping": mapping, "current_node": last, **fields}


def claude(id_, account, *texts):
    messages = [
        {
            "uuid": f"m{number}",
            "sender": ("human", "assistant")[number % 2],
            "text": text,
            "content": [{"type": "text", "text": text}],
            "created_at": f"2026-03-01T12:00:0{number}.000000Z",
            "parent_message_uuid": f"m{number - 1}" if number else ROOT,
        }
        for number, text in enumerate(texts)
    ]
    return {"uuid": id_, "name": "Trip", "account": {"uuid": account}, "chat_messages": messages}


def entry(uuid, parent, role, content, **fields):
    return {
        "parentUuid": parent,
        "isSidechain": False,
        "cwd": "/srv/shop",
        "sessionId": "s1",
        "type": role,
        "message": {"role": role, "content": content},
        "uuid": uuid,
        "timestamp": "2026-03-01T12:00:00.000Z",
        **fields,
    }


def post(second, user, text, **fields):
    return {
        "type": "message",
        "user": user,
        "text": text,
        "ts": f"{NOON + second}.000100",
        **fields,
    }


def slack():
    return {
        "users.json": [
            {"id": "U1", "name": "ann", "profile": {"real_name": "Ann Okafor"}},
            {"id": "U2", "name": "bob"},
            {"id": "U3", "name": "cy"},
            {"id": "U4", "name": "gus", "is_restricted": True},
        ],
        "channels.json": [{"id": "C1", "name": "general", "members": ["U1", "U2"]}],
        "groups.json": [{"id": "G1", "name": "layoffs", "members": ["U1", "U2"]}],
        "mpims.json": [{"id": "G2", "name": "mpdm-bob--cy--gus-1", "members": ["U2", "U3", "U4"]}],
        "dms.json": [{"id": "D1", "members": ["U1", "U3"]}],
        "general/2026-03-01.json": [post(0, "U1", "heron in public")],
        "layoffs/2026-03-01.json": [post(1, "U1", "heron in private")],
        "mpdm-bob--cy--gus-1/2026-03-01.json": [post(2, "U2", "heron among three")],
        "D1/2026-03-01.json": [post(3, "U3", "heron between two")],
    }
