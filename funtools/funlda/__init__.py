"""FUN-LDA: tissue-specific functional scores (Backenroth et al. 2018). `docs/fun-lda.md` shows the API."""
