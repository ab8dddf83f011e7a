format: jb-book
root: index
options:
  numbered: 1
chapters:
  - glob: derivations/*
