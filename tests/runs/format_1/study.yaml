name: format_1
description: ''
seed: 1
replicates: 3
precision: null
timeout: null
k:
  min: 1
  max: 3
data:
  milligan:
    use: milligan
    n: 20
    dimensions: 4
    sizes: equal
    vary:
      clusters: [2, 3]
  own:
    use: file
    path: inputs/own.csv
    labels: group
    tree: null
    response: null
    names: null
    format: null
    columns: null
    delimiter: null
    decimal: null
    header: null
    sheet: null
perturbations:
  none:
    use: none
  perturbed_distances:
    use: perturbed_distances
    level: 1.0
methods:
  ward:
    use: ward
  k_means:
    use: k_means
    starts: 10
    algorithm: forgy
    init: k_means_plus_plus
criteria:
  calinski_harabasz:
    use: calinski_harabasz
    rule: largest
  silhouette:
    use: silhouette
    rule: largest
scores:
  adjusted_rand:
    use: adjusted_rand
tests:
  dip:
    use: dip
    resamples: 19
    projection: principal_component
    ties: spread
