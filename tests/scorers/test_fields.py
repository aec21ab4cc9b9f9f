import pytest

from harness.scorers.extraction import read_fields


@pytest.mark.parametrize(
    "reply",
    [
        '{"company": ["Acme", "Bolt"], "sum": 3.10}',
        'Sure [see below]:\n```json\n{"Company": ["Acme", "Bolt"], "sum": ["3.10"]}\n```\nAnything else?',
        "{'company': ['Acme', 'Bolt',], 'sum': '3.10',}",
        '{company: ["Acme", "Bolt"], sum: "3.10"',
        "｛“company”：［“Acme”，“Bolt”］，“sum”：“3.10”｝",
        '{"entities": {"company": ["Acme", "Bolt"], "sum": "3.10"}}',
        '[{"company": "Acme"}, {"company": "Bolt", "sum": "3.10"}]',
        '{"company": "Acme"}\n{"company": "Bolt", "sum": "3.10"}',
        '[{"type": "company", "text": "Acme"}, {"type": "company", "text": "Bolt"}, {"sum": "3.10"}]',
        "- **Company**: Acme, Bolt\n- Sum: 3.10",
        "company：Acme、Bolt；sum：3.10",
    ],
)
def test_fields_are_read_however_they_are_written(reply):
    assert read_fields(reply, ["company", "sum"]) == {"company": ["Acme", "Bolt"], "sum": ["3.10"]}


@pytest.mark.parametrize("reply", ["", "I found nothing.", '{"other": "Acme"}', "{", "[" * 50_000])
def test_a_reply_with_no_fields_is_unreadable(reply):
    assert read_fields(reply, ["company"]) is None


def test_a_loop_is_cut_before_the_mending_that_it_would_slow():
    assert read_fields('{"firm": [' + '"Acme", ' * 400, ["firm"]) == {"firm": ["Acme"]}


FILLED = '{"firm": "Oak, Ltd", "day": "May 9, 2021"}'


@pytest.mark.parametrize(
    "reply",
    [
        "firm: Oak, Ltd\nday: May 9, 2021",
        'I will fill {firm, day} in as {"firm": "", "day": ""}:\n' + FILLED,
        '{"firm": "Elm"}\nThat was a slip. Here it is again:\n' + FILLED,
        "{'firm': 'Elm',}\nCorrected:\n" + FILLED,
        FILLED + '\nText: Elm sold it in June.\n{"firm": "Elm"}',
        f'Unlike {{"firm": "Elm"}}, <answer>{FILLED}</answer>',
        '{"firm": {"text": "Oak, Ltd", "start": 3}, "day": "May 9, 2021", "confidence": 0.8}',
        "| Field | Value |\n|---|---|\n| firm | Oak, Ltd |\n| day | May 9, 2021 |",
        "| firm | day |\n|:---|:---|\n| Oak, Ltd | May 9, 2021 |",
    ],
)
def test_the_final_fields_count_without_the_remarks_around_them(reply):
    assert read_fields(reply, ["firm", "day"]) == {"firm": ["Oak, Ltd"], "day": ["May 9, 2021"]}


def test_an_expected_value_is_not_split_at_its_comma():
    assert read_fields("place: Lyon, France, Oslo", ["place"], ["Lyon, France"]) == {
        "place": ["Lyon, France", "Oslo"]
    }
