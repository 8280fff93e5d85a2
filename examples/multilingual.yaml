# Twins in the language of each row, for languages in Latin, Greek or Cyrillic script.
#   genes augment comments.csv --config examples/multilingual.yaml --out runs/multilingual
models:
  base: FacebookAI/xlm-roberta-base
  encoder: FacebookAI/xlm-roberta-base
  verifier: MoritzLaurer/mDeBERTa-v3-base-mnli-xnli
  fluency: none
