# The poster on Chinese state-owned assets and enterprises, cut to a few minutes on a CPU. The bundled data is
# model-written, and its enterprises are fictional. The poster gives no settings, so every one is our choice.
title: SOAE, small
text: |
  Does replay of general text prevent forgetting during domain-adaptive pre-training (DAP)? That is decided by
  bits per byte on general Chinese and English texts that were not replayed. The study also shows what DAP, and KTO
  on poor answers, add to plain SFT. SFT learns a share of the good examples, and KTO the rest.

  This is a small model that knows little Chinese, on little data, so its figures are not comparable with the
  poster's.

variables:
  model: HuggingFaceTB/SmolLM2-135M-Instruct
  judge: HuggingFaceTB/SmolLM2-135M-Instruct
  documents: bundled:soae_documents
  general_texts: bundled:general_zh_replay
  classification: bundled:soae_classification
  classification_train: bundled:soae_classification_train
  extraction: bundled:soae_extraction
  extraction_train: bundled:soae_extraction_train
  qa: bundled:soae_qa
  qa_train: bundled:soae_qa_train
  poor: bundled:soae_poor  # text, expected, and task: classification, extraction or qa
  general_questions: bundled:general_zh_questions
  cmmlu: ""  # CMMLU's folder. Without it, 40 bundled questions stand in.
  subjects: ""  # By default all 67.
  per_subject: 1
  examples: 8  # Good ones, for each task.
  poor_examples: 2
  dap_steps: 80
  steps: ""  # For SFT and KTO, in place of their epoch.
  max_length: 512
  limit: 8
  max_tokens: 48
  judged: 4

tasks:
  Classification: {task: soae_classification, data: $classification, limit: $limit, max_tokens: 16}
  Extraction: {task: soae_extraction, data: $extraction, limit: $limit, max_tokens: $max_tokens}
  Open QA: {task: soae_qa, data: $qa, limit: $limit, max_tokens: $max_tokens}
  General questions: {task: soae_qa, data: $general_questions, limit: $limit, max_tokens: $max_tokens}
  Chinese texts: {task: perplexity, data: $general_questions, columns: {text: expected}}
  English texts: {task: perplexity, data: "bundled:general_texts"}
  Choices: {unless: $cmmlu, task: multiple_choice, data: "bundled:general_zh_choices", chat: false}
  CMMLU: {if: $cmmlu, task: cmmlu, data: $cmmlu, subjects: $subjects, per_subject: $per_subject, shots: 0}

stages:
  dap: &dap
    {train: dap, model: $model, data: $documents, steps: $dap_steps, max_length: 256, batch_size: 1, learning_rate: 0.001, checkpoints: 1}
  dap_replay: {<<: *dap, replay: $general_texts, replay_share: 0.3}
  sft: &sft
    train: sft
    model: $model
    data:
      - {task: Classification, data: $classification_train, limit: $examples}
      - {task: Extraction, data: $extraction_train, limit: $examples}
      - {task: Open QA, data: $qa_train, limit: $examples}
    sft_share: 0.8
    epochs: 1
    steps: $steps
    max_length: $max_length
    batch_size: 1
    learning_rate: 0.001
    checkpoints: 1
  dap_sft: {<<: *sft, model: $dap}
  dap_replay_sft: {<<: *sft, model: $dap_replay}
  kto: &kto
    <<: *sft
    train: kto
    model: $dap_replay_sft
    poor:
      - {task: Classification, data: $poor, where: {task: classification}, verbatim: true, limit: $poor_examples}
      - {task: Extraction, data: $poor, where: {task: extraction}, verbatim: true, limit: $poor_examples}
      - {task: Open QA, data: $poor, where: {task: qa}, verbatim: true, limit: $poor_examples}
    batch_size: 2
    learning_rate: 0.0002
    mu: 0
  kto_sft: {<<: *kto, mu: 0.01}

contestants:
  Base: $model
  DAP: {model: $dap, tasks: &texts [Chinese texts, English texts]}
  DAP with replay: {model: $dap_replay, tasks: *texts}
  SFT: {model: $sft, tasks: &answers [Classification, Extraction, Open QA, General questions, Choices, CMMLU]}
  DAP + SFT: {model: $dap_sft, tasks: *answers, description: DAP on the domain's documents alone}
  DAP with replay + SFT: {model: $dap_replay_sft, tasks: *answers}
  KTO: {model: $kto, tasks: *answers, description: "After DAP with replay and SFT, with no SFT term"}
  KTO with SFT term: {model: $kto_sft, tasks: *answers, description: The same with the poster's loss}

comparisons:
  Does DAP forget?:
    scores: *texts
    contestants: [Base, DAP, DAP with replay]
  Does replay prevent it?:
    scores: *texts
    contestants: [DAP, DAP with replay]
  Gained and forgotten:
    domain: [Classification, {task: Extraction, metric: rouge1}, Open QA]
    general: [General questions, Choices, CMMLU]
  Domain tasks (Table I):
    scores:
      - {task: Open QA, metric: [bleu4, rouge1]}
      - {task: Extraction, metric: [bleu4, rouge1]}
      - Classification
  General questions (Table II):
    scores: {task: General questions, metric: [bleu4, rouge1]}
  General knowledge by category (Table III):
    scores:
      - {task: Choices, group: [STEM, social science, humanities, other, ""]}
      - {task: CMMLU, group: [STEM, Social Science, Humanities, Other, ""]}
  What replay adds:
    scores: [General questions, Choices, CMMLU]
    contestants: [DAP + SFT, DAP with replay + SFT]
  Win and loss rates (Figure 1):
    judge: $judge
    task: Open QA
    contestants: [DAP with replay + SFT, KTO, KTO with SFT term]
    limit: $judged
    text: A small judge mostly follows the order of the answers, which makes ties.
