import pytest

from harness import Answer, Item, Output
from harness.scorers.bleu_rouge import overlap


def values(expected, reply):
    [score] = overlap().score([Answer(Item("1", "?", expected), Output(reply), {})], None)
    return score.values


@pytest.mark.parametrize(
    ("expected", "close", "unrelated"),
    [
        ("えきのちかくにホテルがあります", "えきのちかくにレストランがあります", "きょうはさむいですね"),
        ("ร้านเปิดทุกวันตั้งแต่เก้าโมงเช้า", "ร้านเปิดทุกวันตั้งแต่สิบโมงเช้า", "ฉันชอบกินมะม่วงสุก"),
        (
            "환불은 구매일로부터 일주일 안에 가능합니다",
            "환불이 구매일부터 일주일 안에는 가능합니다",
            "오늘 날씨 참 좋네요",
        ),
    ],
)
def test_japanese_thai_and_korean_count_by_the_syllable(expected, close, unrelated):
    assert set(values(expected, expected).values()) == {1}
    assert min(values(expected, close).values()) > 0.4
    assert max(values(expected, unrelated).values()) < 0.3


def test_korean_rouge_is_the_share_of_syllables_in_common():
    assert values("서울에 간다", "서울로 간다")["rouge1"] == pytest.approx(4 / 5)
