from harness import Generate, Passage, Prompt
from harness_adapters.function import FunctionModel


def test_a_passage_whose_metadata_is_no_mapping_keeps_its_text():
    model = FunctionModel("app", function=lambda prompt: ("Lima", [{"text": "Peru", "metadata": "page 3"}]))
    [(_, output)] = model.answer([Generate("", Prompt("Capital of Peru?"))])
    assert output.passages == (Passage("", "Peru"),)
