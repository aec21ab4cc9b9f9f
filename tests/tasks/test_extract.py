import pytest
import sacrebleu

from harness import InputError

ROW = {"text": "Acme and Bolt paid $5m.", "expected": {"company": ["Acme", "Bolt"], "sum": "$5m", "date": []}}


def test_fields_are_counted_over_the_whole_run(run):
    replies = ['{"company": ["acme", "Zed"], "sum": "$5m", "date": "none"}', "I can't."]
    result = run("extract", [ROW, ROW], replies)
    wanted = {"field_precision": 2 / 3, "field_recall": 2 / 6, "field_f1": 4 / 9, "no_answer": 1 / 2}
    assert {name: result.metrics[name] for name in wanted} == pytest.approx(wanted)
    assert result.items[0]["reason"] == 'misses company "Bolt"; adds company "Zed"'


def test_layout_and_order_cost_nothing_and_bare_field_names_earn_nothing(run):
    right = "```json\n{'sum': '$5m', 'company': ['Bolt', 'Acme',]}\n```"
    result = run("extract", [ROW, ROW], [right, '{"company": [], "sum": [], "date": []}'])
    assert result.scores("rougeL") == result.scores("field_f1") == result.scores("exact_match") == [1, 0]


def test_a_text_with_nothing_to_find_wants_empty_fields_and_not_silence(run):
    empty = {"text": "Nothing happened.", "expected": {"company": []}}
    assert run("extract", [empty, empty], ['{"company": []}', ""]).scores("field_f1") == [1, 0]


def test_fields_may_stand_in_columns(run):
    rows = [{"text": "Acme hired Ann.", "firm": "Acme", "person": "Ann|Anne", "place": ""}]
    [item] = run("extract", rows, fields="firm,person,place").items
    assert item["expected"] == ['{"firm": ["Acme"], "person": ["Ann", "Anne"], "place": []}']
    with pytest.raises(InputError, match='Did you mean "company"'):
        run("extract", [ROW], fields="compnay")


def test_free_text_has_sacrebleus_bleu_and_is_read_out_of_json(run):
    expected = ["青屿港务集团", "澜川市国资委"]
    rows = [{"text": "澜川市国资委批准青屿港务集团增资", "expected": each} for each in expected]
    result = run("extract", rows, ['{"企业": "青屿港务集团"}', "澜川市政府"])
    bleu = sacrebleu.corpus_bleu(["青屿港务集团", "澜川市政府"], [expected], tokenize="zh")
    assert result.metrics["bleu4"] == pytest.approx(bleu.score / 100)
    assert result.scores("rouge1") == pytest.approx([1, 6 / 11])
