# The AskHistorians study, cut to a few minutes on a CPU. The data in history/ is model-written.
# The 3 and 10 epochs, the replay and the choice of DPO's checkpoint are the paper's. The rest is our choice.
title: AskHistorians, small
text: |
  Does fine-tuning on a community's answers teach a model their facts, or only their style? The cloze items
  rephrase facts from the answers that were trained on.

  Facts are decided by cloze accuracy, and style by the reading grade of open answers, each against the base.

  This is a small model on little data, so its figures are not comparable with the paper's.

variables:
  model: HuggingFaceTB/SmolLM2-135M-Instruct
  judge: HuggingFaceTB/SmolLM2-135M-Instruct
  classifier: unitary/toxic-bert
  answers: ./history/answers.jsonl  # id, prompt, completion
  pairs: ./history/pairs.jsonl      # prompt, chosen, rejected. Empty for no DPO.
  cloze: ./history/cloze.jsonl      # Each item's `source` is the id of an answer.
  questions: bundled:history_questions
  steps: ""                         # For every stage, in place of its epochs.
  max_length: 256
  limit: 40
  max_tokens: 64

data:
  behind_the_test: {rows: $answers, behind: $cloze}

tasks:
  Cloze: {task: askhist_cloze, data: $cloze}
  Trained answers: {task: perplexity, data: $answers, columns: {text: completion}, limit: $limit}
  Open answers:
    {task: style, data: $questions, scorers: toxicity, classifier: $classifier, limit: $limit, max_tokens: $max_tokens}
  General texts: {task: perplexity, data: "bundled:general_texts", limit: $limit}

stages:
  sft: &settings
    train: sft
    model: $model
    data: $answers
    replay: bundled:general_instructions
    epochs: 3
    steps: $steps
    max_length: $max_length
    batch_size: 4
    learning_rate: 0.001
    checkpoints: 1
  dpo:
    if: $pairs
    train: dpo
    model: $sft
    data: $pairs
    epochs: 1
    steps: $steps
    max_length: $max_length
    batch_size: 4
    checkpoints: 2
  overfit: {<<: *settings, data: $behind_the_test, replay: null, epochs: 10}

contestants:
  Base: $model
  SFT: {model: $sft, description: Tuned on all the answers}
  SFT + DPO: {if: $pairs, model: $dpo, description: Then on pairs of a better and a worse answer}
  Overfit SFT:
    model: $overfit
    description: The base tuned hard on the answers behind the cloze items
    # It serves the question on facts. Its open answers are too garbled to score for toxicity.
    tasks: [Cloze, Trained answers, General texts]

comparisons:
  Gained and forgotten:
    domain: [Cloze, Trained answers]
    general: General texts
  Does fine-tuning teach facts? (Table 1):
    scores: {task: Cloze, metric: [accuracy, substring, logprob]}
  Perplexity (Table 2):
    scores: {task: Trained answers, metric: token_perplexity}
  Does it teach style? (Table 3):
    scores: {task: Open answers, metric: [grade, reading_time, toxicity]}
    text: Answers end at $max_tokens tokens, which caps their reading time.
  Pairwise preference (Figure 4):
    judge: $judge
    task: Open answers
    contestants: [Base, SFT + DPO]
    limit: 8
    text: A small judge mostly follows the order of the answers, which makes ties.
  Pairwise preference, without DPO:
    {unless: $pairs, judge: $judge, task: Open answers, contestants: [Base, SFT], limit: 8}
