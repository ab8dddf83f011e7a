title: derivable

derivable:
  generated: src/derivable/generated
  loops: false
