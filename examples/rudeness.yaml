# What the labels of comments.csv mean, for the verifier. From the repository root:
#   genes augment examples/comments.csv --config examples/rudeness.yaml --out runs/rudeness
prompt:
  definitions:
    rude: This comment insults or mocks a person or their work.
