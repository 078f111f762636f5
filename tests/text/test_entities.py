import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sinan.text.entities import extract, identifiers, short_forms
from sinan.text.terms import entity_key


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Lin leads Project Heron", ["Lin", "Project Heron"]),
        ("Project Heron is late", ["Project Heron"]),
        ("Orion launches on Friday", ["Orion"]),
        ("Falcon launches in March", ["Falcon"]),
        ("Deploy is done. Thanks Mel!", ["Mel"]),
        ("Ask Omar Haddad, then Dr. Achebe.", ["Omar Haddad", "Achebe"]),
        ("Mr. Brown called", ["Brown"]),
        ("Bank of America hired Omar of Acme", ["Bank of America", "Omar", "Acme"]),
        ("Mei administers Acme’s Git organisation", ["Mei", "Acme", "Git"]),
        ("Mark owns billing. Mark the ticket as done.", ["Mark"]),
        ("Mark the ticket as done.", []),
        ("Bob and Carol met. Grace, can you look?", ["Bob", "Carol", "Grace"]),
        ("Backdated note about Orion.", ["Orion"]),
        ("Will you ask Will?", ["Will"]),
        ("May joined in June", ["May"]),
        ("we moved from AWS to GitHub Actions", ["AWS", "GitHub Actions"]),
        ("ping @ops-bot and @mei, not @here", ["ops-bot", "mei"]),
        ("José Álvarez met Ludwig van Beethoven", ["José Álvarez", "Ludwig van Beethoven"]),
        ("O'Brien and Ji-woo run a Berlin-based shop", ["O'Brien", "Ji-woo", "Berlin"]),
        ("AT&T uses C++ and C# in the US", ["AT&T", "C++", "C#", "US"]),
        ("a book by J.R. Okafor", ["J.R. Okafor"]),
        ("ask Lin/Omar.Thanks", ["Lin", "Omar"]),
        ("New York is far", ["New York"]),
        ("Ops-Bot is @ops_bot", ["Ops-Bot"]),
        ("see **Orion** and `kubectl`", ["Orion", "kubectl"]),
    ],
)
def test_english_names(text, expected):
    assert extract(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Hey! Good morning. I'm back on Monday, and I'll be away in January.",
        "THIS IS VERY URGENT, DO NOT MERGE IT",
        "That is REALLY good. OK, FYI it's done. Let's go. Don't wait.",
        "Refactoring takes time. Sooo tired. Well-known issue.",
        "90k users, $1,200.50, 3.5%, 10GB, 1h30m, 1920x1080, the 3rd time, a 10-year-old",
        "2024-03-05T10:00:00Z, 5pm, 10:30am, 8-May-2023, mid-2023, Q3, 01/02/2024, 8.5.2023",
        "a well-known, long-term, sugar-free follow-up and/or e-mail, e.g. km/h",
        "系统会先核对用户身份再放行",
        "谢谢，我明白了，这个项目很重要，支付系统的许可证和安全性都没问题",
    ],
)
def test_ordinary_text_has_no_entities(text):
    assert extract(text) == []


@pytest.mark.parametrize(
    "identifier",
    [
        *("D-387", "0x1f40", "9fceb02", "1234567a", "v2.6.0", "2.6.0", "node-b17", "node-17"),
        *("exp_7f3a", "max_retries", "DATABASE_URL", "getUserById", "__init__.py", "os.path"),
        *("docker-compose", "billing-service", "10.0.0.7", "10.0.0.0/8", "2001:db8::1", "#123"),
        *("mei+ci@example.com", "db.example.com:5432", "https://example.com/a?b=1&c=2"),
        *("/etc/hosts", "~/.ssh/config", "src/app/main.py", r"C:\Users\mei", "README.md", ".env"),
        *("550e8400-e29b-41d4-a716-446655440000", "Ｄ－３８７"),
    ],
)
@pytest.mark.parametrize("frame", ["Lin saw {}.", "Lin saw it ({}), twice", "Lin看过{}了"])
def test_identifiers_are_kept_whole(identifier, frame):
    text = frame.format(identifier)
    assert identifiers(text) == [identifier]
    assert extract(text) == ["Lin", identifier]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("张伟和小王明天去上海见老郭", ["张伟", "小王", "上海", "老郭"]),
        ("王经理负责司南项目的预算", ["王经理", "司南项目"]),
        ("司南的预算是多少", ["司南"]),
        ("恒川物流的李娜去了北京大学", ["恒川物流", "李娜", "北京大学"]),
        ("陈晓明、欧阳娜娜和林总在杭州开会", ["陈晓明", "欧阳娜娜", "林总", "杭州"]),
        ("我在星海科技有限公司负责青鸟计划", ["星海科技有限公司", "青鸟计划"]),
        ("华为的刘总说凤凰计划延期了", ["华为", "刘总", "凤凰计划"]),
        ("她在读《百年孤独》", ["百年孤独"]),
        ("“春风”项目延期了", ["春风"]),
        ("请Alice把Redis升级到v7.2再通知何医生", ["Alice", "Redis", "v7.2", "何医生"]),
    ],
)
def test_chinese_names(text, expected):
    assert extract(text) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Project Heron", ["Heron"]),
        ("Project Blue Sky", ["Blue Sky"]),
        ("Omar Haddad", ["Omar", "Haddad"]),
        ("Acme Corp", ["Acme"]),
        ("司南项目", ["司南"]),
        ("星海科技有限公司", ["星海科技", "星海"]),
        ("https://example.com/a", ["example.com"]),
        ("Orion", []),
        ("Bank of America", []),
        ("有限公司", []),
        ("", []),
    ],
)
def test_short_forms(name, expected):
    assert short_forms(name) == expected


def test_a_long_url_gives_its_host():
    assert extract("see https://example.com/" + "a" * 200) == ["example.com"]


def test_only_the_first_200_are_kept():
    tickets = [f"D-{number}" for number in range(300)]
    assert extract(" ".join(tickets)) == tickets[:200]


def test_english_does_not_load_the_chinese_dictionary():
    script = (
        "import sys; from sinan.text.entities import extract;"
        "extract('José’s café'); sys.exit('rjieba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


PIECES = [*"AaİßZ19_-./@#'’:&`《》·“” \n\0\ud83d", "Lin", " of ", "张伟", "项目", "'s", "http://"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_entities_are_distinct_bounded_parts_of_the_text(text):
    found = extract(text)
    assert all(name in text and 0 < len(name) <= 100 for name in found)
    assert len({entity_key(name) for name in found} - {""}) == len(found)
    assert all(form for name in found for form in short_forms(name))
