import re

import pytest
from lm_eval.utils import get_rolling_token_windows

from harness.prompts import Prompt, Shot
from harness.requests import Decoding, Failure, Generate, Logprobs
from harness_adapters.local import inference
from harness_adapters.local.model import LocalModel

BOS = 0


def scoring(context, *continuations):
    return Logprobs("", Prompt.raw(context), continuations)


@pytest.mark.parametrize("family", ["llama", "gpt2"])
def test_a_token_that_spans_the_join_is_scored(tiny_model, ask, plain, family):
    reference = plain(tiny_model(family))
    [answer] = reference.ids("Answer")
    [output] = ask(LocalModel(str(tiny_model(family))), scoring("Ans", "wer"))
    assert output.logprobs == (reference.logprob([BOS], [answer]),)
    assert output.lengths == (1,)


def test_choices_are_scored_from_one_place_when_only_one_spans_the_join(tiny_model, ask, plain):
    reference = plain(tiny_model())
    [output] = ask(LocalModel(str(tiny_model())), scoring("Ans", "wer", "!"))
    assert output.logprobs == tuple(reference.logprob([BOS], reference.ids(t)) for t in ("Answer", "Ans!"))


@pytest.mark.parametrize("answer", ["A", "9"], ids=["one token with its space", "two tokens"])
def test_a_space_scores_the_same_on_either_side_of_the_join(tiny_model, ask, plain, answer):
    reference = plain(tiny_model())
    requests = scoring("Answer: ", answer), scoring("Answer:", f" {answer}")
    expected = reference.logprob([BOS, *reference.ids("Answer:")], reference.ids(f" {answer}"))
    assert [each.logprobs for each in ask(LocalModel(str(tiny_model())), *requests)] == [(expected,)] * 2


@pytest.mark.parametrize(
    "template", ["{{ bos_token }}Q{{ messages[0].content }}\n", "Q{{ messages[0].content }}\n"]
)
def test_a_chat_prompt_has_exactly_one_bos_and_its_reply_no_space(copy_of, ask, plain, template):
    folder = copy_of(chat=True)
    (folder / "chat_template.jinja").write_text(template + "{{ '<|assistant|>\\n' }}")
    reference = plain(folder)
    requests = Logprobs("", Prompt("Who?"), (" Paris",)), Generate("", Prompt("Who?"), Decoding(max_tokens=1))
    output, written = ask(LocalModel(str(folder)), *requests)
    before = [BOS, *reference.ids("QWho?\n<|assistant|>\n")]
    assert (output.logprobs, output.style) == ((reference.logprob(before, reference.ids("Paris")),), "chat")
    assert written.tokens_in == len(before)


def test_an_end_token_that_the_tokenizer_appends_is_left_out(copy_of, tiny_model, ask):
    from tokenizers import Tokenizer, processors

    folder = copy_of()
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    marks = [("<s>", 0), ("<|end|>", 1)]
    tokenizer.post_processor = processors.TemplateProcessing(single="<s> $A <|end|>", special_tokens=marks)
    tokenizer.save(str(folder / "tokenizer.json"))
    request = scoring("Answer:", " A")
    assert ask(LocalModel(str(folder)), request) == ask(LocalModel(str(tiny_model())), request)


@pytest.mark.parametrize("family", ["llama", "gpt2", "mamba"])
def test_a_long_text_is_scored_in_lm_evals_rolling_windows(tiny_model, ask, plain, family):
    text = "The Roman empire fell in the west, and 北京 stood. " * 3
    reference = plain(tiny_model(family))
    windows = get_rolling_token_windows(reference.ids(text), BOS, max_seq_len=16, context_len=1)
    parts = [
        reference.logprob(seen[: len(seen) - len(scored) + 1], scored).expected for seen, scored in windows
    ]
    [output] = ask(
        LocalModel(str(tiny_model(family)), window=16), Logprobs("", Prompt(), (text,), rolling=True)
    )
    assert len(parts) > 2
    assert output.logprobs == (pytest.approx(sum(parts), abs=1e-3),)
    assert output.lengths == (len(reference.ids(text)),)


def test_shots_are_dropped_and_counted_and_past_that_the_item_fails_alone(tiny_model, ask):
    model = LocalModel(str(tiny_model(max_position_embeddings=32)))
    shots = tuple(Shot(f"{number}" * 8, "A") for number in range(5))
    fitted, failed = ask(model, Logprobs("", Prompt("?", shots=shots), (" A",)), scoring("?" * 100, " A"))
    assert fitted.shots_dropped == 4
    assert fitted.prompt == "Question: 44444444\nAnswer: A\n\nQuestion: ?\nAnswer:"
    assert "101 tokens" in failed.error
    assert "holds 32" in failed.error


def test_a_run_reports_the_shots_that_it_dropped(cli, tiny_model, tmp_path):
    (tmp_path / "q.csv").write_text("question,expected\n" + "".join(f"{'%' * 150}{n},a\n" for n in range(4)))
    options = ["--shots", 3, "-T", "max_tokens=1", "-M", "window=400"]
    done = cli("eval", "--task", "short_qa", "--data", "q.csv", "--model", tiny_model(), *options)
    # Two questions fit, so each of the four items keeps one shot of its three.
    assert re.search(r"Shots dropped\D*8\b", done.out + done.err)


def test_a_text_that_just_fills_the_window_is_scored(tiny_model, ask):
    model = LocalModel(str(tiny_model("gpt2", n_positions=32)))
    fits, overflows = ask(model, scoring("?" * 32, " A"), scoring("?" * 33, " A"))
    assert fits.lengths == (1,)
    assert isinstance(overflows, Failure)


def test_an_empty_continuation_is_a_failure_and_no_score_of_zero(tiny_model, ask):
    [result] = ask(LocalModel(str(tiny_model())), scoring("Answer:", " A", ""))
    assert isinstance(result, Failure)


def test_the_engine_gets_a_bounded_number_of_tokens_however_many_requests_there_are(tiny_model, monkeypatch):
    monkeypatch.setattr(inference, "_ROUND_TOKENS", 200)
    model, sizes = LocalModel(str(tiny_model())), []

    def run(jobs):
        sizes.append(sum(len(job.tokens) for job in jobs))
        return model.engine.run(jobs)

    requests = [scoring(f"Question {number}:", " A", " B") for number in range(100)]
    in_rounds = dict(inference.answer(requests, model.tokenizer, run))
    assert max(sizes) < 300 < sum(sizes)
    for position in (0, 57, 99):
        [(_, alone)] = model.answer([requests[position]])
        assert in_rounds[position].logprobs == pytest.approx(alone.logprobs, abs=1e-4)


def test_many_requests_are_tokenised_in_few_calls_of_bounded_size(tiny_model, monkeypatch):
    model, sizes = LocalModel(str(tiny_model())), []
    kind = type(model.tokenizer.hf_tokenizer)
    call = kind.__call__

    def watched(tokenizer, texts, **options):
        sizes.append(sum(map(len, texts)))
        return call(tokenizer, texts, **options)

    monkeypatch.setattr(kind, "__call__", watched)
    requests = [scoring("Who?", "")]
    requests += [scoring(f"{number} " + "Paris " * 50, " A") for number in range(1000)]
    results = list(model.preview(requests))
    assert isinstance(results[0], Failure)
    assert [each.prompt for each in results[1:]] == [each.prompt.question for each in requests[1:]]
    assert len(sizes) < 5
    assert max(sizes) < sum(sizes) / 2


def test_a_text_past_the_limit_fails_alone_and_is_never_tokenised(tiny_model, ask):
    texts = [Logprobs("", Prompt(), (text,), rolling=True) for text in ("a" * 20_000_001, "a")]
    refused, scored = ask(LocalModel(str(tiny_model())), *texts)
    assert "20,000,000 is the most" in refused.error
    assert scored.lengths == (1,)


@pytest.mark.parametrize("family", ["llama", "bloom"])
def test_a_pad_token_equal_to_the_end_token_hides_nothing(copy_of, ask, plain, family):
    padding = {"pad_token_id": 1}
    folder = copy_of({"config.json": padding, "generation_config.json": padding}, family=family)
    reference, texts = plain(folder), ["Yes<|end|>Who won?", "Who<|end|>?", "Who<|end|> won the battle of"]
    written = [Generate("", Prompt.raw(text), Decoding(max_tokens=5)) for text in texts]
    outputs = ask(LocalModel(str(folder)), *written, *(scoring(text, " A") for text in texts))
    for text, writing, scored in zip(texts, outputs[:3], outputs[3:], strict=True):
        ids = reference.tokenizer(text).input_ids
        assert writing.text == reference.tokenizer.decode(
            reference.generate(ids, 5), skip_special_tokens=True
        )
        assert scored.logprobs == (reference.logprob(ids, reference.ids(" A")),)
