# The thesis on sermons: 8 rounds of 10 sermons, 4 epochs, chunks of 600 tokens, Ada 002, ChatGPT and GPT-4.
# It needs a large GPU, your sermons and questions, and an OpenAI key. It has not been run with these models.
# The thesis tuned GPT-3 Davinci, whose weights are not public, so the model to tune is our choice. So are the
# LoRA, the packing of chunks into rows, and every default that is left alone, such as the learning rate.
title: Sermons
text: |
  Which brings a model's answers nearer to a preacher's own: tuning on the sermons, or putting passages from
  them before the question? Each round goes on from the one before, with $round_size new sermons.

variables:
  sermons: []  # Files, folders, recordings or a podcast's feed.
  questions:   # question, expected, and for the marks, source
  model: mistralai/Mistral-7B-v0.1
  chatgpt: openai:gpt-3.5-turbo  # Either may be empty, to leave it out.
  gpt4: openai:gpt-4
  chatgpt_prices: {}  # For the cost: --set chatgpt_prices.price_in=... --set chatgpt_prices.price_out=...
  gpt4_prices: {}
  embedder: openai:text-embedding-ada-002
  tokenizer: openai-community/gpt2
  general_texts: bundled:general_texts
  rounds: 8
  round_size: 10
  steps: ""  # For a trial: the steps of every round, in place of its epochs.
  limit: ""
  max_tokens: 256  # Our choice.

data:
  corpus: {corpus: $sermons, embedder: $embedder, tokenizer: $tokenizer, chunk_tokens: 600}
  lessons: {rounds: $corpus, count: $rounds, size: $round_size, chunks: true}
  transcripts: {rounds: $corpus, count: 1, size: 1000000}

tasks:
  Questions:
    task: sermon_qa
    data: $questions
    embedder: $embedder
    scorers: style
    reference: $transcripts/round-01.jsonl
    limit: $limit
    max_tokens: $max_tokens
  General texts: {task: perplexity, data: $general_texts, limit: $limit}

stages:
  tuned: {train: dap, model: $model, rounds: $lessons, epochs: 4, steps: $steps, max_length: 600}

contestants:
  Base: $model
  Round: {rounds: $tuned}
  Base + retrieval: &retrieval {model: $model, rag: $corpus, rag_search: dense, rag_passages: 4, tasks: Questions}
  # The thesis's tuned model had room for only two passages.
  Base + two passages: {<<: *retrieval, rag_passages: 2}
  Tuned + two passages: {<<: *retrieval, model: $tuned, rag_passages: 2}
  ChatGPT: &chatgpt {if: $chatgpt, model: $chatgpt, model_options: $chatgpt_prices, tasks: Questions}
  ChatGPT + retrieval: {<<: [*chatgpt, *retrieval]}
  GPT-4: &gpt4 {if: $gpt4, model: $gpt4, model_options: $gpt4_prices, tasks: Questions}
  GPT-4 + retrieval: {<<: [*gpt4, *retrieval]}

comparisons:
  Gained and forgotten:
    domain: Questions
    general: General texts
    contestants: [Base, Round]
  Similarity by question and round:
    grid: Questions
    taught_by: Round
  Tuning and retrieval against the base (Table 9): &signed_ranks
    scores: Questions
    wilcoxon: true
    contestants: [Base, Round $rounds, Base + retrieval]
  Retrieval against tuning (Table 9): {<<: *signed_ranks, contestants: [Round $rounds, Base + retrieval]}
  ChatGPT (Table 9): {<<: *signed_ranks, contestants: [ChatGPT, ChatGPT + retrieval]}
  GPT-4 (Table 9): {<<: *signed_ranks, contestants: [GPT-4, GPT-4 + retrieval]}
  The same passages for base and tuned (Figure 12):
    {<<: *signed_ranks, contestants: [Base + two passages, Tuned + two passages]}
  Stylometry:
    scores: {task: Questions, metric: [sentence_length_distance, word_length_distance, punctuation_distance, idea_density]}
    text: The distances are from the sermons.
  Tokens and cost:
    usage: Questions
