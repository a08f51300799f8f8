# Trains on CMU's AN4 (letters and digits, 42 minutes), and recognises its test set.
# It expects an4/ beside it: train/ and test/, with a folder for each speaker and a .lab for each
# recording, and the published an4.dic and language model.
corpus: an4/train
lexicon: an4/an4.dic
test:
  corpus: an4/test
  lm: an4/an4.lm
