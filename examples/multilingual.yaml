# Positive and negative reviews, each in its own language: any in Latin, Greek or Cyrillic script.
#   genes augment reviews.csv --config examples/multilingual.yaml --out runs/multilingual
models:
  base: FacebookAI/xlm-roberta-base
  encoder: FacebookAI/xlm-roberta-base
  verifier: MoritzLaurer/mDeBERTa-v3-base-mnli-xnli
  fluency: none
prompt:
  definitions:
    positive: The writer is pleased.
    negative: The writer is displeased.
