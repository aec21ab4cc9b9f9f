# The AskHistorians study with the paper's models and the settings of its Table 5. It needs a large GPU, your
# Reddit dumps and an OpenAI key. It has not been run with these models.
# Where the paper gives no setting, ours is a choice: those marked below, and every default that is left
# alone, such as the learning rates and DPO's beta.
title: AskHistorians
text: |
  Does tuning on a community's answers teach a model their facts, or only their style? The cloze items
  are made from the answers that were trained on.
dtype: bfloat16

variables:
  dumps: []  # Submissions and comments: --set dumps=submissions.zst,comments.zst
  model: HuggingFaceH4/zephyr-7b-beta
  mistral: mistralai/Mistral-7B-v0.1  # Any of these three may be empty, to leave it out.
  phi: microsoft/phi-1_5
  pythia: EleutherAI/pythia-1.4b
  smart_filter: HuggingFaceH4/zephyr-7b-beta
  judge: openai:gpt-4-turbo
  classifier: tomh/toxigen_hatebert,tokenizer=google-bert/bert-base-uncased
  sft_replay: hf:HuggingFaceH4/ultrachat_200k:test_sft  # The split is our choice: it is the smaller one.
  dpo_replay: hf:HuggingFaceH4/ultrafeedback_binarized:test_prefs
  cloze: $made_cloze  # Or your own items, each with the id of its answer under `source`.
  general_texts: bundled:general_texts
  steps: ""  # For a trial: the steps of every stage, in place of its epochs.
  limit: 100
  max_tokens: 1024  # Our choice.

data:
  # The defaults are the paper's: 55 characters, a score of 4, two answers, a margin of 12, 70/15/15.
  threads: {reddit: $dumps, subreddits: AskHistorians, smart_filter: $smart_filter}
  # The paper's items were rephrased by people. These are cut from sentences by rule: review them.
  made_cloze: {cloze: $threads/sft/train.jsonl, text_column: completion, limit: 100}
  behind_the_test: {rows: $threads/sft/train.jsonl, behind: $cloze}

tasks:
  Cloze: {task: askhist_cloze, data: $cloze}
  Trained answers: {task: perplexity, data: $threads/sft/train.jsonl, columns: {text: completion}, limit: $limit}
  Open answers:
    task: style
    data: $threads/sft/test.jsonl
    scorers: toxicity
    classifier: $classifier
    limit: $limit
    max_tokens: $max_tokens
  General texts: {task: perplexity, data: $general_texts, limit: $limit}

stages:
  sft: &settings
    train: sft
    model: $model
    data: $threads/sft/train.jsonl
    replay: $sft_replay
    replay_share: 0.02  # The paper's 500 samples are about 2% of its rows.
    epochs: 3
    steps: $steps
    batch_size: 256
    max_length: 2048
    lora_rank: 64
    lora_alpha: 32
    lora_targets: [q_proj, k_proj, v_proj, o_proj, gate_proj, up_proj, down_proj]
  dpo:
    <<: *settings
    train: dpo
    model: $sft
    data: $threads/dpo/train.jsonl
    held_out: $threads/dpo/validation.jsonl
    replay: $dpo_replay
    epochs: 18
    checkpoints: 18  # Our choice. The best by reward accuracy is kept.
    batch_size: 512
    max_length: 1024
  # The batch is our choice: with 256 rows in one, ten epochs would be ten steps.
  overfit: {<<: *settings, data: $behind_the_test, replay: null, replay_share: null, epochs: 10, batch_size: 8}
  phi_sft:
    {<<: *settings, if: $phi, model: $phi, full: true, replay: null, replay_share: null, lora_targets: null}

contestants:
  Base: $model
  SFT: $sft
  SFT + DPO: $dpo
  Overfit SFT: {model: $overfit, description: The base tuned hard on the answers behind the cloze items}
  Original answer: {model: reference, tasks: Open answers, description: The best answer in the thread}
  Mistral: {if: $mistral, model: $mistral, tasks: Cloze}
  Pythia: {if: $pythia, model: $pythia, tasks: Cloze}
  Phi: {if: $phi, model: $phi, tasks: Cloze}
  Phi + SFT: {if: $phi, model: $phi_sft, tasks: Cloze, description: All weights tuned}

comparisons:
  Gained and forgotten:
    domain: [Cloze, Trained answers]
    general: General texts
    contestants: [Base, SFT, SFT + DPO, Overfit SFT]
  Knowledge (Table 1):
    scores: {task: Cloze, metric: [accuracy, substring]}
  Full weights in place of a LoRA:
    scores: Cloze
    contestants: [Phi, Phi + SFT]
  Perplexity (Table 2):
    scores: {task: Trained answers, metric: token_perplexity}
  Style and toxicity (Table 3):
    scores: {task: Open answers, metric: [grade, reading_time, toxicity]}
  Pairwise preference (Figure 4):
    judge: $judge
    task: Open answers
    contestants: [Base, SFT + DPO, Original answer]
