"""Credentials here are built from parts, so that no scanner takes this file for a leak."""

import base64
import json
import random
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sinan.access.keys import new_secret
from sinan.text.credentials import kinds_in, redact

RANDOM = random.Random(0)


def chars(count, alphabet=string.ascii_letters + string.digits):
    return "".join(RANDOM.choices(alphabet, k=count))


def encoded(size):
    return base64.b64encode(RANDOM.randbytes(size)).decode()


def block(title, *lines):
    return "\n".join([f"-----BEGIN {title}-----", *lines, f"-----END {title}-----"])


AWS_ID = "AK" + "IA" + chars(16, string.ascii_uppercase + "234567")
AWS_SECRET = chars(13) + "/" + chars(25) + "Z"
GITHUB = "gh" + "p_" + chars(36)
COMMIT = chars(40, "0123456789abcdef")
KEY = "PRIVATE" + " KEY"
LINES = [encoded(48), encoded(48), encoded(4)]
CREDENTIALS = [
    ("sinan api key", "sk-" + "sinan-" + chars(20) + "-_" + chars(21)),
    ("webhook secret", "wh" + "sec_" + chars(20) + "+/" + chars(21) + "="),
    ("anthropic api key", "sk-" + "ant-api03-" + chars(40) + "-_" + chars(53)),
    ("aws access key", AWS_ID),
    ("discord bot token", "M" + chars(25) + "." + chars(6) + "." + chars(38)),
    ("github token", GITHUB),
    ("github token", "github" + "_pat_" + chars(22) + "_" + chars(59)),
    ("gitlab token", "gl" + "pat-" + chars(20)),
    ("gitlab token", "gl" + "pat-" + chars(40) + ".01." + chars(9).lower()),
    ("google api key", "AI" + "za" + chars(34) + "-"),
    ("google api key", "GOC" + "SPX-" + chars(28)),
    ("hugging face token", "hf" + "_" + chars(34)),
    ("json web token", "ey" + "J" + chars(33) + ".ey" + "J" + chars(60) + "." + chars(42) + "-"),
    ("mailchimp api key", COMMIT[:32] + "-us" + "12"),
    ("npm token", "np" + "m_" + chars(36)),
    ("openai api key", "sk-" + chars(20) + "T3Bl" + "bkFJ" + chars(20)),
    ("openai api key", "sk-" + "proj-" + chars(10) + "_-" + chars(144)),
    ("sendgrid api key", "SG" + "." + chars(22) + "." + chars(43)),
    ("slack token", "xo" + "xb-" + "1234567890-1234567890123-" + chars(24)),
    ("slack token", "xa" + "pp-1-" + "A0123456789-1234567890123-" + chars(64)),
    ("slack token", "https://hooks." + "slack.com/services/T0123/B0123/" + chars(24)),
    ("square oauth secret", "sq0" + "csp-" + chars(43)),
    ("stripe api key", "sk" + "_live_" + chars(99)),
    ("stripe api key", "rk" + "_test_" + chars(24)),
    ("private key", block(KEY, *LINES)),
    ("private key", block(f"OPENSSH {KEY}", *LINES).replace("\n", " ")),
    ("private key", block(f"ENCRYPTED {KEY}", *LINES).replace("\n", "\r\n    ")),
    ("private key", block(f"RSA {KEY}", "Proc-Type: 4,ENCRYPTED", "DEK-Info: A,0F", "", *LINES)),
    ("private key", block(f"PGP {KEY} BLOCK", "", *LINES, "=" + chars(4))),
]
SURROUNDINGS = {
    "alone": lambda text: text,
    "sentence": lambda text: f"The new one is {text}. Keep it safe.",
    "chinese": lambda text: f"新的是{text}请保管好",
    "json": lambda text: json.dumps({"a": f"one\n{text}\ntwo", "b": f"是{text}请"}),
    "code": lambda text: f"connect(key='{text}', retries=3)",
    "query": lambda text: f"/v1?a={text}&b=Bearer%20{text}",
}


@pytest.mark.parametrize("around", SURROUNDINGS.values(), ids=SURROUNDINGS)
@pytest.mark.parametrize(("kind", "secret"), CREDENTIALS, ids=[kind for kind, _ in CREDENTIALS])
def test_a_credential_is_named_and_replaced_whole(kind, secret, around):
    assert kinds_in(around(secret)) == [kind]
    assert redact(around(secret)) == around("[redacted]")


def test_a_key_that_sinan_issues_is_found():
    assert kinds_in(new_secret()) == ["sinan api key"]


@pytest.mark.parametrize(
    "form",
    [
        *("aws_secret_access_key = {}", "export AWS_SECRET_ACCESS_KEY='{}'", "AWS的密钥是{}请保管"),
        *('"SecretAccessKey": "{}"', "My AWS secret is {}.", "Secret access key:\n{}"),
    ],
)
@pytest.mark.parametrize("secret", [AWS_SECRET, "+" + AWS_SECRET[2:] + "/"], ids=["plain", "signs"])
def test_an_aws_secret_key_is_known_by_its_label(form, secret):
    assert kinds_in(form.format(secret)) == ["aws secret key"]
    assert redact(form.format(secret)) == form.format("[redacted]")


def test_an_aws_secret_key_is_known_by_the_id_before_it():
    assert redact(f"{AWS_ID},{AWS_SECRET}") == "[redacted],[redacted]"


def test_an_azure_storage_key_is_known_by_its_field():
    assert redact(f"AccountKey={encoded(64)};Suffix=a") == "AccountKey=[redacted];Suffix=a"


@pytest.mark.parametrize("password", ["hunter2", "p@ss!w#rd$", "a%20b:c", "123456", GITHUB])
@pytest.mark.parametrize(
    "form",
    ["postgres://ann:{}@db:5432/app", "用redis://:{}@cache连接", '["x://${{U}}:{}@h","a@b"]'],
)
def test_only_the_password_of_a_url_is_replaced(form, password):
    assert "password in a url" in kinds_in(form.format(password))
    assert redact(form.format(password)) == form.format("[redacted]")


@pytest.mark.parametrize("head", [f"-----BEGIN EC {KEY}-----", "Private-" + "Lines: 3"])
def test_a_private_key_without_a_footer_ends_with_its_last_line(head):
    assert redact("\n".join([head, *LINES, "Is it valid?"])) == "[redacted]\nIs it valid?"


def test_text_between_two_private_keys_is_kept():
    key = block(KEY, *LINES)

    assert redact(f"{key} and {key}") == "[redacted] and [redacted]"


@pytest.mark.parametrize("form", ["DB_PASSWORD={} x", '"passwd": "{}"', "密码 password = '{}'"])
def test_a_password_is_known_by_being_assigned(form):
    assert redact(form.format("hunter2!hunter.xZ9")) == form.format("[redacted]")
    for other in (
        "required",
        "12345678",
        "$DB_PASS_1",
        "/run/secrets/db1",
        "base64.decode(x)",
        "a1",
    ):
        assert kinds_in(form.format(other)) == []


def test_kinds_are_distinct_and_in_order():
    assert kinds_in(f"{GITHUB} {AWS_ID} {GITHUB}") == ["github token", "aws access key"]


@pytest.mark.parametrize(
    "text",
    [
        *("", "the password policy is 12 characters", "8.8.8.8", "Keys start with sk-sinan-"),
        *(COMMIT, f"The aws key rotation is in {COMMIT}", "123e4567-e89b-12d3-a456-426614174000"),
        *(AWS_SECRET, f"sha512-{encoded(64)}", "ey" + "J" + chars(40) + ".Then it failed"),
        *("test_weighs_every_memory_by_its_age_and_its_source", "task-" + COMMIT),
        *(f"It starts with -----BEGIN {KEY}----- and ends with -----END {KEY}-----", block(KEY)),
        *(block("PUBLIC KEY", *LINES), block("CERTIFICATE", *LINES), "sk-ant-your-api-key-here"),
        *("ssh://git@host:22/repo", "http://host:8000/@ann", "http://[::1]:80,ann@example.com"),
        *('{"url":"http://host:80","to":"ann@example.com"}', "见http://host:80或ann@example.com"),
        *("http://host:80?to=ann@example.com", "docker://python:3.12@sha256:" + COMMIT),
    ],
    ids=lambda text: text[:12],
)
def test_ordinary_text_is_unchanged(text):
    assert kinds_in(text) == []
    assert redact(text) == text


@pytest.mark.parametrize(
    "placeholder",
    [
        *("${PASSWORD}", "${PASSWORD:?unset}", "$DB_PASSWORD", "{password}", "{{ db.password }}"),
        *("<password>", "%s", "%(password)s", "***", "xxxx", "password", "YOUR_PASSWORD", ""),
    ],
)
def test_a_placeholder_is_not_a_password(placeholder):
    assert kinds_in(f"postgres://user:{placeholder}@host") == []


PIECES = [
    *(secret for _, secret in CREDENTIALS),
    *(AWS_SECRET, "aws key ", "x://", "u:", "[redacted]", f"-----BEGIN {KEY}-----", "\\n"),
    *"@:/ \n.-_a是",
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_redacted_text_has_no_findings_and_stays_as_it_is(text):
    redacted = redact(text)

    assert (redacted != text) == bool(kinds_in(text))
    assert kinds_in(redacted) == []
    assert redact(redacted) == redacted
