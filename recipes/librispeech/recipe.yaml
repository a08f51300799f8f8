# Trains a recogniser on LibriSpeech with LF-MMI, and recognises a development set. It wants a GPU.
# It expects beside it two of LibriSpeech's folders as they are published, CMUdict, and a language
# model in the same case as that.
corpus: train-clean-5
lexicon: cmudict-en-us.dict
nnet:
  objective: lf-mmi
test:
  corpus: dev-small
  lm: lm-small.arpa.gz
