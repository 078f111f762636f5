import pytest

from sinan.errors import Invalid
from sinan.text.scope import parse_scope


@pytest.mark.parametrize(
    "spelling",
    [
        "region=eu;env=prod;",
        " ENV = Prod ; Region = E U",
        "ｅｎｖ＝ｐｒｏｄ；region：eu",
        {"env": "PROD", "region": "eu"},
    ],
)
def test_order_case_width_and_spaces_do_not_matter(spelling):
    scope = parse_scope(spelling)

    assert scope == parse_scope("env=prod; region=eu") == parse_scope(scope.text)


@pytest.mark.parametrize(
    ("one", "other", "key"),
    [
        ("env=prod; region=eu", "env=dev; region=eu", "env"),
        ("env=prod", "env=production", "env"),
        ("人群=成年男性", "人群=成年女性", "人群"),
        ("url=http://a:1", "url=http://a:2", "url"),
        ("env=prod", "region=eu", None),
        ("env=prod", "", None),
    ],
)
def test_scopes_conflict_on_a_key_that_both_name(one, other, key):
    one, other = parse_scope(one), parse_scope(other)

    assert one.conflict(other) == other.conflict(one) == key


@pytest.mark.parametrize(
    "stated",
    ["prod", "env=", "=prod", "env=a; env=b", "env=a, region=b", {"a": "b;c=d"}, "a=" + "b" * 999],
)
def test_an_unclear_scope_is_refused(stated):
    with pytest.raises(Invalid):
        parse_scope(stated)
