title: TITLE

derivable:
  # Where `derivable generate` writes.
  generated: generated
