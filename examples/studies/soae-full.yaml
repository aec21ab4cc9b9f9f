# The poster on Chinese state-owned assets and enterprises. It needs a large GPU, your data and a judge's key.
# It has not been run with these models.
# The poster's data is private, and it names neither its base model, its judge nor any setting. So all of
# those are our choices, as is every default that is left alone.
title: SOAE
text: |
  What do domain pre-training (DAP), replay of general text, and KTO on poor answers each add to plain SFT?
  SFT learns half of the good examples, and KTO the rest.

variables:
  documents: []      # The domain's texts: text files, tables or a corpus.
  general_texts: []  # To replay.
  classification:    # For each task, a table of tests and a table of examples.
  classification_train:
  extraction:
  extraction_train:
  qa:
  qa_train:
  poor:       # text, expected, and task: classification, extraction or qa
  alpaca_zh:  # The poster's general questions.
  webqa: ""   # Its second set, suolyer_webqa, if you have it.
  cmmlu: hf:haonan-li/cmmlu
  model: Qwen/Qwen2.5-7B
  glm: ""  # The poster's rival, as in openai:glm-4. Its server goes in glm_options.base_url.
  glm_options: {}
  judge: openai:gpt-4-turbo
  steps: ""  # For a trial: the steps of every stage, in place of its epochs.
  limit: ""
  per_subject: ""
  max_tokens: 512

tasks:
  Classification: {task: soae_classification, data: $classification, limit: $limit}
  Extraction: {task: soae_extraction, data: $extraction, limit: $limit, max_tokens: $max_tokens}
  Open QA: &open {task: soae_qa, data: $qa, limit: $limit, max_tokens: $max_tokens}
  alpaca_zh: {<<: *open, data: $alpaca_zh}
  webqa: {<<: *open, if: $webqa, data: $webqa}
  CMMLU: {task: cmmlu, data: $cmmlu, per_subject: $per_subject}

stages:
  dap: &dap {train: dap, model: $model, data: $documents, epochs: 1, steps: $steps, max_length: 2048, batch_size: 64}
  dap_replay: {<<: *dap, replay: $general_texts, replay_share: 0.1}
  sft: &sft
    train: sft
    model: $model
    data:
      - {task: Classification, data: $classification_train}
      - {task: Extraction, data: $extraction_train}
      - {task: Open QA, data: $qa_train}
    sft_share: 0.5
    epochs: 3
    steps: $steps
    max_length: 2048
    batch_size: 32
  dap_sft: {<<: *sft, model: $dap}
  dap_replay_sft: {<<: *sft, model: $dap_replay}
  kto: &kto
    <<: *sft
    train: kto
    model: $dap_replay_sft
    poor:
      - {task: Classification, data: $poor, where: {task: classification}, verbatim: true}
      - {task: Extraction, data: $poor, where: {task: extraction}, verbatim: true}
      - {task: Open QA, data: $poor, where: {task: qa}, verbatim: true}
    epochs: 1
    mu: 0
  kto_sft: {<<: *kto, mu: 0.01}

contestants:
  Base: $model
  SFT: $sft
  DAP + SFT: {model: $dap_sft, description: DAP on the domain's documents alone}
  DAP with replay + SFT: $dap_replay_sft
  KTO: {model: $kto, description: "After DAP with replay and SFT, with no SFT term"}
  KTO with SFT term: {model: $kto_sft, description: The same with the poster's loss}
  DAP: {model: $dap, tasks: CMMLU}
  DAP with replay: {model: $dap_replay, tasks: CMMLU}
  GLM-4:
    {if: $glm, model: $glm, model_options: $glm_options, tasks: [Classification, Extraction, Open QA, alpaca_zh, webqa]}

comparisons:
  Gained and forgotten:
    domain: [Classification, Extraction, Open QA]
    general: [alpaca_zh, webqa, CMMLU]
    contestants: [Base, SFT, DAP + SFT, DAP with replay + SFT, KTO, KTO with SFT term]
  Domain tasks (Table I):
    scores:
      - {task: Open QA, metric: [bleu4, rouge1]}
      - {task: Extraction, metric: [bleu4, rouge1]}
      - Classification
  General questions (Table II):
    scores: [{task: alpaca_zh, metric: [bleu4, rouge1]}, {task: webqa, metric: [bleu4, rouge1]}]
  CMMLU by category:
    scores: &categories {task: CMMLU, group: [STEM, Social Science, Humanities, Other, ""]}
  What replay adds (Table III):
    scores: *categories
    contestants: [DAP, DAP with replay]
  Win and loss rates (Figure 1):
    judge: $judge
    task: Open QA
    contestants: [DAP with replay + SFT, KTO, KTO with SFT term]
