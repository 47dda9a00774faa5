name: ultrametric_linkages
description: After Hartigan. The linkages on an ultrametric, with and without noise.
seed: 1967
replicates: 500
precision: null
timeout: null
k:
  min: 1
  max: 1
keep: []
exclude: []
data:
  ultrametric:
    use: ultrametric
    n: 20
    depth: 1.0
    evenness: 0.0
    tree: null
    clusters: null
    vary:
      noise: [0.0, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4]
perturbations:
  none:
    use: none
methods:
  single:
    use: single
  complete:
    use: complete
  average:
    use: average
  weighted:
    use: weighted
  ward:
    use: ward
  centroid:
    use: centroid
    squared: true
  ultrametric_fit:
    use: ultrametric_fit
    moves: spr
    radius: 10
    search: greedy
    steps: 100
    temperature: 2.0
    starts: 1
criteria: {}
scores:
  robinson_foulds:
    use: robinson_foulds
    against: null
    rooted: true
    collapse: null
    normalized: true
  exact_recovery:
    use: exact_recovery
    against: null
    rooted: true
    collapse: null
  same_as_average:
    use: exact_recovery
    against:
      use: average
    rooted: true
    collapse: null
  splits_from_average:
    use: robinson_foulds
    against:
      use: average
    rooted: true
    collapse: null
    normalized: true
  path_correlation:
    use: path_correlation
    against: null
  ultrametric_violation:
    use: ultrametric_violation
tests: {}
report:
  question: How much error does it take for the linkages to give different trees?
  answer: [agreement]
  tables:
    agreement:
      value: [same_as_average]
      rows: [method]
      columns: [noise]
    distance_from_truth:
      value: [robinson_foulds]
      rows: [method]
      columns: [noise]
  figures:
    agreement:
      value: [same_as_average]
      title: The share of trees that equal average linkage's
      x: noise
      lines: [method]
