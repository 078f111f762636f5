"""Recall@3 on generated data that is unlike a conversation between two people.

The cases are made from templates with a fixed seed. They show that the signals meant for dialogue
do no harm elsewhere; they do not estimate recall on real data.
"""

import random
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from itertools import permutations, product

from benchmarks import harness
from benchmarks.cases import Case, Message, Question

TOP = 3
_START = datetime(2024, 3, 1, 9, tzinfo=UTC)
_SEED = 7

_THINGS = "bicycle kettle laptop sofa camera printer guitar tent mirror ladder jacket clock"
_DEEDS = (
    "buy:Bought sell:Sold clean:Cleaned repair:Repaired lend:Lent return:Returned paint:Painted"
)
_PLACES = "garage office market station library cottage"
_ASIDES = ["", "", " It took most of the afternoon.", " Keep the receipt somewhere safe and dry."]
_THINGS_ZH = "自行车 水壶 电脑 沙发 相机 打印机 吉他 帐篷 镜子 梯子 外套 闹钟 书 伞"
_DEEDS_ZH = "买 卖 清洗 修 借 退 检查"
_PLACES_ZH = "车库 办公室 市场 车站 图书馆 老家"
_ASIDES_ZH = ["", "", "花了大半个下午。", "收据要放在干燥安全的地方。"]


def _notes(name: str, notes: list[tuple[str, str]], chance: random.Random) -> Case:
    """One speaker's notes, a minute apart, each with the question that it answers."""
    notes = chance.sample(notes, 250)
    messages = [
        Message(str(i), "notes", "diarist", text, _START + timedelta(minutes=i))
        for i, (text, _) in enumerate(notes)
    ]
    asked = [Question(text, frozenset([str(i)]), name) for i, (_, text) in enumerate(notes)]
    return Case(messages, asked[:150])


def english_notes() -> Case:
    chance, notes = random.Random(_SEED), []
    for deed, thing, place in product(_DEEDS.split(), _THINGS.split(), _PLACES.split()):
        do, did = deed.split(":")
        text = f"{did} the {thing} at the {place}.{chance.choice(_ASIDES)}"
        notes.append((text, f"Did I {do} the {thing} at the {place}?"))
    return _notes("one speaker's notes, English", notes, chance)


def chinese_notes() -> Case:
    chance = random.Random(_SEED)
    notes = [
        (f"在{place}{do}了{thing}。{chance.choice(_ASIDES_ZH)}", f"{place}那个{thing}我{do}过吗？")
        for do, thing, place in product(_DEEDS_ZH.split(), _THINGS_ZH.split(), _PLACES_ZH.split())
    ]
    return _notes("one speaker's notes, Chinese", notes, chance)


_SERVICES = "billing search gateway ledger mailer catalog scheduler exporter"
_SETTINGS = "timeout quota port budget"
_MEMBERS = "amara bruno chiara dmitri esther farid greta hiro"
_STATEMENTS = [
    "The {topic} is {value}.",
    "Changed the {topic} to {value}.",
    "Heads up, the {topic} is {value} after this morning's rollout.",
]
_CHATTER = [
    "Does anyone know the {topic}?",
    "The {service} dashboard is slow again.",
    "Who is reviewing my {service} patch?",
    "We should document every {setting} somewhere.",
    "Lunch in ten minutes, meet by the lifts if you want to come along.",
    "It works on my machine.",
    "Thanks, looking.",
]


def group_channel() -> Case:
    """Eight people talk across each other. Only a fact's last statement counts as evidence."""
    chance, messages, latest = random.Random(_SEED), [], {}
    for i in range(900):
        service, setting = chance.choice(_SERVICES.split()), chance.choice(_SETTINGS.split())
        topic = f"{service} {setting}"
        template = chance.choice(_STATEMENTS if chance.random() < 0.2 else _CHATTER)
        if template in _STATEMENTS:
            latest[topic] = str(i)
        value = chance.randrange(10, 999)
        text = template.format(topic=topic, service=service, setting=setting, value=value)
        speaker, at = chance.choice(_MEMBERS.split()), _START + timedelta(minutes=5 * i)
        messages.append(Message(str(i), "channel", speaker, text, at))
    questions = [
        Question(asking.format(topic), frozenset([id_]), "busy channel with updated facts")
        for topic, id_ in latest.items()
        for asking in ("What is the {}?", "What is the current {}?")
    ]
    return Case(messages, questions)


_PEOPLE = {
    "zhangwei": "张伟",
    "lina": "李娜",
    "wangfang": "王芳",
    "liuyang": "刘洋",
    "chenjing": "陈静",
    "zhaolei": "赵磊",
}
_MATTERS = "预算 合同 招聘 报价 排期 验收"


def two_names() -> Case:
    """A meeting is reported by one of the two who held it, or by someone else."""
    chance, reports = random.Random(_SEED), []
    for (one, other), matter in product(permutations(_PEOPLE, 2), _MATTERS.split()):
        if one < other:
            first, second = _PEOPLE[one], _PEOPLE[other]
            onlooker = chance.choice([peer for peer in _PEOPLE if peer not in (one, other)])
            told = [
                (one, f"我跟{second}把{matter}定下来了。"),
                (other, f"{matter}的事我和{first}谈妥了，细节稍后发邮件。"),
                (onlooker, f"听说{first}和{second}已经敲定了{matter}。"),
            ]
            reports.append((*chance.choice(told), f"{first}和{second}的{matter}谈得怎么样？"))
            reports.append((onlooker, f"{first}，{matter}的材料我还在整理。", ""))
    chance.shuffle(reports)
    messages = [
        Message(str(i), "team", speaker, text, _START + timedelta(minutes=10 * i))
        for i, (speaker, text, _) in enumerate(reports)
    ]
    questions = [
        Question(text, frozenset([str(i)]), "Chinese questions naming two people")
        for i, (_, _, text) in enumerate(reports)
        if text
    ]
    return Case(messages, questions, {peer: [name] for peer, name in _PEOPLE.items()})


SHAPES: dict[str, Callable[[], Case]] = {
    make.__name__: make for make in (english_notes, chinese_notes, group_channel, two_names)
}


def main() -> None:
    with harness.connect(harness.parser(__doc__).parse_args()) as http:
        results = harness.score(http, (make() for make in SHAPES.values()), TOP)
    harness.report(f"Generated shapes, recall@{TOP}", results)


if __name__ == "__main__":
    main()
