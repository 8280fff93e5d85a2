# Positive and negative reviews, in both directions, with a ready discriminator. From the repository root:
#   genes augment reviews.csv --config examples/sentiment.yaml --out runs/sentiment
# The table needs the columns text and label, and the labels positive and negative.
# The verifier tries the definitions. They and the examples also serve the paper's methods, such as --method genes, and genes hosted.
discriminator: distilbert/distilbert-base-uncased-finetuned-sst-2-english
prompt:
  definitions:
    positive: A positive review shows that its writer was pleased.
    negative: A negative review shows that its writer was let down.
  examples: examples/sentiment-pairs.csv
