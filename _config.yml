title: derivable
only_build_toc_files: true

derivable:
  # Where `derivable generate` writes, and whether it also writes compiled loops.
  generated: src/derivable/generated
  loops: true
  # The pages that are offered as Jupyter notebooks.
  downloads: [derivations/*, book/errata/*, book/case_studies/*]

sphinx:
  extra_extensions: [derivable.authoring.site]
