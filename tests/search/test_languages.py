"""Word forms, function words and names from code, with every language in one workspace."""

from typing import NamedTuple

import pytest

from tests.memory.agents import SHARED, current, recall, recalled, remember, verdict
from tests.support.team import Team


class Case(NamedTuple):
    said: str
    #: Its words, in other forms than it has.
    asked: str
    #: Shares nothing but function words with it.
    unrelated: str


CASES = {
    "Arabic": Case("وضعت الكتاب في المكتبة", "كتاب مكتبة", "ماذا يوجد في الحديقة؟"),
    "Armenian": Case("Գրքերը սեղանին են", "սեղաններ", "Որտեղ են բանալիները"),
    "Basque": Case("Liburuak etxean daude", "liburua", "Non daude giltzak?"),
    "Catalan": Case("Les finestres són a l'escola", "finestra escoles", "On són les claus?"),
    "Czech": Case("Klíče jsou v kanceláři", "kancelář", "Kde jsou brambory?"),
    "Danish": Case("Cyklerne står i gården og ruster", "cyklen", "Hvad er der i skabet og tasken?"),
    "Dutch": Case("De boeken liggen op het bureau", "boek", "Waar is de sleutel van het hek?"),
    "Esperanto": Case("La birdoj estas en la ĝardeno", "birdon", "Kie estas la ŝlosilo?"),
    "Estonian": Case("Raamatud on laual ja riiulis", "raamatuid", "Kus on võtmed ja rahakott?"),
    "Finnish": Case("Kissa on talossa ja nukkuu", "talosta", "Missä on avain ja lompakko?"),
    "French": Case("Les chevaux sont dans l'écurie", "cheval écuries", "Où sont les clés ?"),
    "German": Case("Die Häuser am See sind verkauft", "Haus", "Wo sind die Schlüssel?"),
    "Greek": Case("Οι δρόμοι της πόλης είναι κλειστοί", "δρόμος", "Πού είναι οι φάκελοι;"),
    "Hindi": Case("किताबें मेज़ पर हैं", "किताबों", "चाबियाँ कहाँ पर हैं?"),
    "Hungarian": Case("A könyvek az asztalon vannak", "asztalra", "Hol vannak az esernyők?"),
    "Indonesian": Case("Sepeda itu dibeli di pasar", "membeli", "Siapa yang tidur di kamar itu?"),
    "Irish": Case("Tá an bád ar an bhfarraige", "farraige", "Cá bhfuil an eochair ar maidin?"),
    "Italian": Case("I gatti dormono nella cucina", "gatto", "Chi lavora nella fabbrica?"),
    "Japanese": Case("会議室は三階にあります", "会議室", "傘はどこにありますか"),
    "Korean": Case("회의실은 삼층에 있습니다", "회의실이", "우산은 어디에 있습니까"),
    "Lithuanian": Case("Knygos yra ant lentynos", "knygą", "Kas yra ant stogo?"),
    "Nepali": Case("विद्यालयमा पुस्तकहरू छन्", "पुस्तक", "साँचो कहाँ छन्?"),
    "Norwegian": Case("Båtene ligger ved brygga og er klare", "båten", "Hva er ved døra og taket?"),
    "Persian": Case("درخت‌ها در باغ هستند", "درخت", "کلیدها در کجا هستند؟"),
    "Polish": Case("Faktury są w szufladzie", "fakturę", "Gdzie są parasole?"),
    "Portuguese": Case("As canções estão no disco", "canção disco", "Onde estão as malas?"),
    "Romanian": Case("Copacii sunt în grădină", "copacul", "Unde sunt cheile?"),
    "Russian": Case("Я купил зелёную лампу на рынке", "зелёная лампа", "Что я оставил на столе?"),
    "Serbian": Case("Ključevi su u torbi", "torba", "Gde su naočare?"),
    "Spanish": Case("Las reuniones son en la oficina", "reunión", "¿Dónde están las llaves?"),
    "Swedish": Case("Flickorna är på skolan", "flickan", "Vem är på taket?"),
    "Tamil": Case("இந்த புத்தகங்கள் புதியவை", "புத்தகம்", "இந்த சாவி எங்கே?"),
    "Thai": Case("ห้องประชุมอยู่ที่ชั้นสาม", "ประชุม", "กุญแจอยู่ที่ไหน"),
    "Turkish": Case("Kitaplar bu dolabın içinde", "kitabı", "Bu anahtar kimin?"),
    "Ukrainian": Case("Квитки лежать у шухляді", "шухляда", "Що у тебе в кишені?"),
    "Vietnamese": Case("Chìa khóa ở trong ngăn kéo", "ngan keo", "Ai ở trong bếp?"),
    "Yiddish": Case("די קינדער זענען אין שול", "קינד", "ווער איז אין די גאסן?"),
}
CODE = "Call billing.fetchInvoiceTotal() once a night"


@pytest.fixture(scope="module")
def everyone(server):
    team = Team(server.http)
    for place, text in enumerate([*(case.said for case in CASES.values()), CODE]):
        team.session(f"room{place}", "alice")
        team["alice"].say(f"room{place}", text)
        remember(team["alice"], text, **SHARED)
    return team["alice"]


def blocks(client, query):
    return [(block["type"], block["text"]) for block in client.context(query)["blocks"]]


@pytest.mark.parametrize("language", CASES)
def test_a_word_is_found_in_another_form(everyone, language):
    said, asked, _ = CASES[language]

    assert everyone.search(asked)[0] == said
    assert recalled(everyone, asked, types=["memory"])[:1] == [said]
    assert recalled(everyone, asked, types=["message"])[:1] == [said]
    assert ("memory", said) in blocks(everyone, asked)


@pytest.mark.parametrize("language", CASES)
def test_a_question_that_shares_only_function_words_gets_nothing(everyone, language):
    said, _, unrelated = CASES[language]

    assert said not in recalled(everyone, unrelated)
    assert said not in [text for _, text in blocks(everyone, unrelated)]


@pytest.mark.parametrize(
    "asked", ["invoice total", "fetch_invoice_total", "FETCH-INVOICE-TOTAL", "InvoiceTotal"]
)
def test_a_name_from_code_is_found_by_its_words_in_any_style(everyone, asked):
    assert everyone.search(asked)[0] == CODE
    assert recalled(everyone, asked, types=["memory"]) == [CODE]
    assert ("memory", CODE) in blocks(everyone, asked)


def test_the_name_itself_comes_before_its_words(team):
    team.session("room", "alice")
    texts = ["We renamed fetch_invoice_total last spring", "Fetch the invoice total"]
    for text in texts:
        team["alice"].say("room", text)

    assert team["alice"].search("fetchInvoiceTotal") == texts


def test_a_word_counts_once_however_many_stems_it_has(team):
    texts = ["Heron Talossa", "Heron lighthouse"]
    for place, text in enumerate(texts):
        team.session(f"room{place}", "alice")
        team["alice"].say(f"room{place}", text.lower())

    one, other = (block["score"] for block in team["alice"].context("talossa lighthouse")["blocks"])

    assert one < 1.5 * other


def test_the_form_that_was_asked_for_comes_first(team):
    team.session("room", "alice")
    texts = ["Он купил лампу", "Он купил лампы"]
    for text in texts:
        team["alice"].say("room", text)

    assert team["alice"].search("лампу") == texts


@pytest.mark.parametrize(
    ("said", "asked"),
    [
        ("The war ended in spring", "war Ukraine"),
        ("The pod was evicted", "redis pod"),
        ("We run it in CI", "npm ci"),
        ("Dan is on leave", "Dan Okafor"),
    ],
)
def test_english_keeps_words_that_are_function_words_elsewhere(team, said, asked):
    remember(team["alice"], said)

    assert recalled(team["alice"], asked) == [said]


def test_a_name_does_not_find_a_like_one_in_english_text(team):
    remember(team["alice"], "Maria is the owner of the budget")

    assert recalled(team["alice"], "Mario") == []


def test_a_guard_is_tripped_by_another_form_of_its_trigger(team):
    guard = {"guard_trigger": "удаление базы", "guard_action": "Сначала сделай копию"}
    remember(team["alice"], "Копия обязательна", **guard)

    assert "[GUARD]" in team["alice"].context("Займись удалением базы")["text"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("El gato está en la casa", "La gata está en la casa"),
        ("Der Server ist erreichbar", "Der Server ist nicht erreichbar"),
        ("Das Paket kommt vor dem Treffen", "Das Paket kommt nach dem Treffen"),
        ("Отчёт отправил Александр", "Отчёт отправила Александра"),
        ("Le colis est avec la facture", "Le colis est sans la facture"),
        ("The hook is fetchTotal", "The hook is totalFetch"),
    ],
)
def test_stems_and_function_words_never_make_two_statements_one(team, one, other):
    alice = team["alice"]
    team.session("room", "alice")
    for text in (one, other):
        alice.say("room", text)
    assert {text for _, text in blocks(alice, one)} == {one, other}

    first = remember(alice, one)
    assert verdict(alice, other) != "substantiated"
    second = remember(alice, other)
    assert other in current(alice)
    assert (second["id"], second["version"]) != (first["id"], first["version"])


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("La reunión es el lunes", "La reunión es el martes"),
        ("Das Treffen ist am Montag", "Das Treffen wurde auf Dienstag verschoben"),
        ("Лимит запросов 100 в минуту", "Подняли лимиты запросов до 300 после жалобы"),
    ],
)
def test_the_writer_of_an_update_is_asked_what_it_replaces(team, earlier, later):
    remember(team["alice"], earlier)

    assert len(remember(team["alice"], later)["may_replace"]) == 1


def test_each_passage_of_a_record_has_its_own_language(team):
    english = "The harbour was quiet, and nothing happened on the quay that morning. " * 5
    russian = "Вечером мы купили зелёную лампу и поставили её на стол в большой комнате."
    german = "Die Rechnungen für die Kräne sind noch nicht bezahlt worden, sagt das Büro. " * 4
    team.session("room", "alice")
    team["alice"].say("room", "\n\n".join([english, english, russian, english, german]))

    for asked, found in (("зелёная лампа", "зелёную лампу"), ("Rechnung", "Rechnungen")):
        (hit,) = recall(team["alice"], asked)["hits"]
        assert found in hit["passage"]
