format: jb-book
root: book/index
parts:
  - caption: Start here
    chapters:
      - file: book/library
      - file: book/tutorial
      - file: book/formulas
  - caption: Gaussians
    numbered: 1
    chapters:
      - file: derivations/gaussian
      - file: derivations/mixtures
      - file: derivations/em
  - caption: Directions
    numbered: 1
    chapters:
      - file: derivations/directions
      - file: derivations/vmf
      - file: derivations/vmf_floating_point
      - file: derivations/vmf_sampling
      - file: derivations/vmf_mixtures
      - file: derivations/projected_gaussian
  - caption: Curve lengths
    numbered: 1
    chapters:
      - file: derivations/expected_squared_length
      - file: derivations/expected_length
      - file: derivations/length_floating_point
      - file: derivations/gradients
      - file: derivations/wrong_derivative
      - file: derivations/optimising_indices
  - caption: Case studies
    chapters:
      - file: book/case_studies/fibre_directions
      - file: book/case_studies/lava_flows
      - file: book/case_studies/curve_length
  - caption: Errata
    chapters:
      - file: book/errata/gaussian
      - file: book/errata/vmf
      - file: book/errata/length
  - caption: Evidence
    chapters:
      - file: book/what_is_checked
      - file: book/speed
      - file: book/curve_benchmarks
  - caption: Reference
    chapters:
      - file: book/api
        sections:
          - file: book/api/gaussian
          - file: book/api/vmf
          - file: book/api/curves
          - file: book/api/authoring
      - file: book/authoring
      - file: book/notation
      - file: book/bibliography
