import random
import re
from pathlib import Path

import pytest

from sinan.claims import (
    Pair,
    Relation,
    Succession,
    check,
    full_name,
    index_words,
    succession,
    topic,
)


def cases(name):
    lines = (Path(__file__).parent / name).read_text("utf-8").splitlines()
    return [tuple(line.split(" | ")) for line in lines if not line.startswith("#")]


CHECKS = cases("checks.txt")
SUCCESSIONS = cases("successions.txt")
RELATIONS = {
    "yes": {Relation.SUPPORTS},
    "no": {Relation.CONTRADICTS},
    "open": {Relation.RELATED, Relation.UNRELATED},
    "true": set(Relation) - {Relation.CONTRADICTS},
    "false": set(Relation) - {Relation.SUPPORTS},
}
BELIEVED = {
    "either": (True, True),
    "yes": (True, False),
    "no": (False, True),
    "none": (False, False),
}
OUTCOMES = {
    "restates": {Succession.RESTATES},
    "replaces": {Succession.REPLACES},
    "kept": {Succession.CONFLICTS, Succession.APART},
}


@pytest.mark.parametrize(("expected", "stored", "claim"), CHECKS)
def test_a_record_bears_on_a_claim_as_labelled(expected, stored, claim):
    assert check(stored, claim).relation in RELATIONS[expected]


@pytest.mark.parametrize(("expected", "earlier", "later"), SUCCESSIONS)
def test_a_later_statement_follows_an_earlier_one_as_labelled(expected, earlier, later):
    assert succession(earlier, later) in OUTCOMES[expected]


@pytest.mark.parametrize(("expected", "stored", "claim"), cases("nli_guards.txt"))
def test_a_model_is_believed_only_about_wording(expected, stored, claim):
    assert check(stored, claim).relation in RELATIONS["open"]
    pair = Pair(stored, claim)
    assert (pair.may_confirm, pair.may_deny) == BELIEVED[expected]


@pytest.mark.parametrize(
    ("claim", "share", "clashes"),
    [
        ("The film was shot in 2015.", 1, True),
        ("The film was shot in 2012.", 2 / 3, True),
        ("The film was shot in Bern.", 2 / 3, True),
        ("The film is a comedy.", 1 / 2, False),
        ("Фильм снят в 2015.", 0, False),
    ],
)
def test_how_much_of_a_claim_a_record_has(claim, share, clashes):
    pair = Pair("Shot in Oslo in 2015, the film opened at a festival.", claim)
    assert (pair.share, pair.clashes) == (pytest.approx(share), clashes)


def test_the_model_reads_an_arrow_as_a_sentence_but_not_one_in_code():
    assert Pair("**port** -> 80", "端口 -> 80").premise == "port is 80"
    assert Pair("port -> 80", "端口 -> 80").hypothesis == "端口是80"
    assert Pair("Use `a -> b` here", "Use it").premise == "Use `a -> b` here"


def test_a_surname_stands_for_the_one_full_name_that_has_it():
    stored, claim = "Okafor wrote the runbook.", "Chidi Okafor wrote the runbook."
    assert full_name(stored, claim, ["Chidi Okafor is on call."]) == "Chidi Okafor"
    assert full_name(stored, claim, ["Ngozi Okafor is on call."]) is None


@pytest.mark.parametrize(
    ("stored", "claim"),
    [
        ("Maria Lopez signed.", "Elena Lopez signed."),
        ("M. Lopez signed.", "Elena Lopez signed."),
        ('Daniel "Dan" Lopez signed.', "Elena Lopez signed."),
        ("Ines de Souza signed.", "Paulo Souza signed."),
        ("Okafor signed.", "Okafor Logistics signed."),
        ("Kafka restarted.", "Legacy Kafka restarted."),
        ("Kafka restarted.", "EU Kafka restarted."),
        ("The team uses Kafka.", "The team uses Confluent Kafka."),
    ],
)
def test_part_of_another_name_is_no_surname(stored, claim):
    assert full_name(stored, claim, []) is None


def test_statements_that_leave_each_other_open_never_displace_each_other():
    pairs = [(stored, claim) for expected, stored, claim in CHECKS if expected == "open"]
    assert [pair for pair in pairs if succession(*pair) not in OUTCOMES["kept"]] == []


def test_the_note_quotes_both_values():
    note = check("The deadline is 4 March", "The deadline is 3 March").note
    assert note.endswith('the value differs: "4 March" on record, "3 March" claimed')


def test_a_dropped_qualifier_is_named():
    finding = check("The tests pass on my machine.", "The tests pass.")
    assert (finding.qualified, finding.note) == (True, 'the record is limited to "my machine"')
    assert not check("The tests fail on my machine.", "The tests pass.").qualified


def test_another_attribute_is_related_and_another_subject_is_not():
    assert check("Mei lives in Oslo.", "Mei plays chess.").relation is Relation.RELATED
    assert check("Mei lives in Oslo.", "Lin lives in Oslo.").relation is Relation.UNRELATED


def test_a_doubtful_disagreement_is_a_conflict():
    assert succession("Mei works at Norvik.", "Mei works at Acme.") is Succession.CONFLICTS


def test_events_are_replaced_only_by_an_arrow_or_a_marked_change():
    earlier = "The deadline is 3 March"
    assert succession(earlier, "The deadline is 4 March", events=True) is Succession.CONFLICTS
    assert succession(earlier, "The deadline is now 4 March", events=True) is Succession.REPLACES
    assert succession("due -> 3 March", "due -> 4 March", events=True) is Succession.REPLACES


def test_the_topic_leaves_out_the_value():
    assert topic("proxy port -> 8080") == "proxy port"
    assert topic("Mei lives in Oslo.") == "Mei lives"
    assert topic("代理的端口是8080") == "代理 端口"


def test_paraphrases_share_an_index_word():
    assert set(index_words("Mei bought a car")) == set(index_words("梅购买了汽车")) != set()


def test_any_text_is_read_and_restates_itself():
    rng = random.Random(3)
    pieces = [
        piece for _, *texts in CHECKS for text in texts for piece in re.findall(r"\S{1,9}", text)
    ]
    pieces += [
        "->",
        "(",
        ")",
        ",",
        ";",
        "\0",
        "\ud83d",
        "'s",
        "的",
        "不",
        "被",
        "和",
        "²",
        "٣",
        "`",
    ] * 40
    for _ in range(1500):
        one, other = (
            rng.choice(("", " ")).join(rng.choices(pieces, k=rng.randrange(9))) for _ in range(2)
        )
        assert check(one, one).relation is Relation.SUPPORTS
        assert succession(one, one) is Succession.RESTATES
        assert check(one + other, other).note
        # A figure that the record lacks is no restatement, and no model may confirm it.
        assert succession(one + other, f"73519 {one}{other}") is not Succession.RESTATES
        assert not Pair(one + other, f"{other} 73519").may_confirm
        pair = Pair(one + other, other)
        assert pair.share > 0 or not (pair.may_confirm or pair.may_deny)
        assert bool(topic(one)) == bool(one)
        assert all(word.isalnum() and word == word.lower() for word in index_words(one))
