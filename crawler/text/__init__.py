"""Tree or file in; main text, tokens and fingerprints out."""
