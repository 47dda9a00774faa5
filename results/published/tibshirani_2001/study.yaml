name: tibshirani_2001
description: After Tibshirani, Walther and Hastie (2001). The gap statistic against four rivals.
seed: 2001
replicates: 400
precision: null
timeout: null
k:
  min: 1
  max: 10
keep: []
exclude: []
data:
  a_null:
    use: uniform
    n: 200
    dimensions: 10
    arbitrary_groups: 1
  b_three_in_2d:
    use: normal_mixture
    n: 100
    clusters: null
    dimensions: null
    separation: null
    distance: null
    overlap: null
    overlap_of: average
    covariance: spherical
    eigenvalue_ratio: 10.0
    weights: [1.0, 1.0, 2.0]
    sizes: fixed
    means:
    - [0.0, 0.0]
    - [0.0, 5.0]
    - [5.0, -3.0]
    covariances: null
  c_four_in_3d:
    use: tibshirani
    scenario: four_in_3d
  d_four_in_10d:
    use: tibshirani
    scenario: four_in_10d
  e_elongated:
    use: tibshirani
    scenario: elongated
perturbations:
  none:
    use: none
methods:
  k_means:
    use: k_means
    starts: 5
    algorithm: forgy
    init: k_means_plus_plus
criteria:
  calinski_harabasz:
    use: calinski_harabasz
    rule: largest
  krzanowski_lai:
    use: krzanowski_lai
    rule: largest
  hartigan:
    use: hartigan
    threshold: 10.0
    scan: top_down
  silhouette:
    use: silhouette
    rule: largest
  gap_uniform:
    use: gap
    references: 20
    box: variables
    standard_errors: 1.0
  gap_principal:
    use: gap
    references: 20
    box: principal_axes
    standard_errors: 1.0
scores:
  adjusted_rand:
    use: adjusted_rand
tests: {}
