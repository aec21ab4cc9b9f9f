# The thesis on sermons, cut to a few minutes on a CPU. The bundled sermons and questions are model-written,
# and their preacher is fictional. Every setting is our choice.
title: Sermons, small
text: |
  Does retrieval (RAG) beat fine-tuning on questions about the source? That is decided by accuracy on short
  questions about facts in the sermons. The thesis's own measure, similarity on open questions, stands beside it.
  Each round of fine-tuning goes on from the one before, with $round_size new sermons.

  This is a small model on little data, so its figures are not comparable with the thesis's.

variables:
  model: HuggingFaceTB/SmolLM2-135M-Instruct
  embedder: sentence-transformers/all-MiniLM-L6-v2
  tokenizer: openai-community/gpt2  # It measures the chunks.
  sermons: bundled:sermons  # A folder of text files.
  questions: bundled:sermon_questions  # question, expected, and for the marks, source
  facts: ./sermons/facts.jsonl  # question, expected, source
  rounds: 3
  round_size: 4
  epochs: 3
  steps: ""  # For every round, in place of its epochs.
  limit: 20
  max_tokens: 48

data:
  corpus: {corpus: $sermons, embedder: $embedder, tokenizer: $tokenizer, chunk_tokens: 120}
  lessons: {rounds: $corpus, count: $rounds, size: $round_size}

tasks:
  Facts: {task: short_qa, data: $facts, max_tokens: $max_tokens}
  Questions:
    task: sermon_qa
    data: $questions
    embedder: $embedder
    scorers: style
    reference: $sermons
    limit: $limit
    max_tokens: $max_tokens
  General texts: {task: perplexity, data: "bundled:general_texts", limit: $limit}

stages:
  tuned:
    train: dap
    model: $model
    rounds: $lessons
    epochs: $epochs
    steps: $steps
    max_length: 256
    batch_size: 1
    learning_rate: 0.001
    checkpoints: 1

contestants:
  Base: $model
  Round: {rounds: $tuned}
  Base + retrieval: {model: $model, rag: $corpus, rag_passages: 2, tasks: [Facts, Questions]}
  Tuned + retrieval: {model: $tuned, rag: $corpus, rag_passages: 2, tasks: [Facts, Questions]}

comparisons:
  Does retrieval beat fine-tuning?:
    scores: Facts
    contestants: [Round $rounds, Base + retrieval, Tuned + retrieval]
  Gained and forgotten:
    domain: [Facts, Questions]
    general: General texts
    contestants: [Base, Round]
  Similarity by question and round:
    grid: Questions
    taught_by: Round
  Tuning and retrieval against the base (Table 9):
    scores: [Facts, Questions]
    wilcoxon: true
    contestants: [Base, Round $rounds, Base + retrieval, Tuned + retrieval]
  Retrieval against tuning (Table 9):
    scores: Questions
    wilcoxon: true
    contestants: [Round $rounds, Base + retrieval]
  Stylometry:
    scores: {task: Questions, metric: [sentence_length_distance, word_length_distance, punctuation_distance, idea_density]}
    text: The distances are from the sermons. A few short answers make them read high.
  Tokens and cost:
    usage: Questions
