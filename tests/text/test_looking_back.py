import pytest

from sinan.text.looking_back import looks_back


@pytest.mark.parametrize(
    "asked",
    [
        "Which hotel did we book in Porto?",
        "How many fitness classes do I attend?",
        "Remind me what the plumber quoted",
        "上次那家餐厅叫什么",
    ],
)
def test_a_question_about_what_happened_looks_back(asked):
    assert looks_back(asked)


@pytest.mark.parametrize(
    "asked",
    [
        "Book a hotel in Porto",
        "How many eggs do I need for a cake?",
        "What have I told you about myself?",
        "推荐一家餐厅",
        "我之前跟你说过什么",
    ],
)
def test_a_task_or_a_question_with_no_matter_does_not(asked):
    assert not looks_back(asked)
