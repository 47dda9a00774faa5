name: default_rule
description: Which rule should `simstudy analyze` use for k-means? It must answer one cluster where there
  are none, and the true number where there are some, after standardizing by range.
seed: 5059
replicates: 25
precision: null
timeout: null
k:
  min: 1
  max: 10
keep: []
exclude: []
data:
  milligan:
    use: milligan
    n: 50
    vary:
      clusters: [2, 3, 4, 5]
      dimensions: [4, 6, 8]
      sizes: [equal, ten_percent, sixty_percent]
  uniform:
    use: uniform
    arbitrary_groups: 1
    vary:
      n: [50, 200]
      dimensions: [1, 2, 4, 10]
  one_normal:
    use: correlated_normal
    vary:
      n: [50, 200]
      dimensions: [2, 6]
      correlation: [0.0, 0.8]
  one_skewed:
    use: skewed_mixture
    clusters: 1
    separation: null
    distance: null
    overlap: null
    overlap_of: average
    covariance: spherical
    eigenvalue_ratio: 10.0
    weights: null
    sizes: fixed
    means: null
    covariances: null
    skewness: 2.0
    vary:
      n: [50, 200]
      dimensions: [2, 6]
  normal_clusters:
    use: normal_mixture
    n: 150
    dimensions: 4
    distance: null
    overlap: null
    overlap_of: average
    covariance: general
    eigenvalue_ratio: 10.0
    weights: null
    sizes: fixed
    means: null
    covariances: null
    vary:
      clusters: [2, 4]
      separation: [0.01, 0.21]
  skewed_clusters:
    use: skewed_mixture
    n: 150
    dimensions: 4
    separation: null
    distance: null
    overlap: null
    overlap_of: average
    covariance: general
    eigenvalue_ratio: 10.0
    weights: null
    sizes: fixed
    means: null
    covariances: null
    skewness: 2.0
    vary:
      clusters: [2, 4]
perturbations:
  by_range:
    use: standardize
    by: min_max
methods:
  k_means:
    use: k_means
    starts: 10
    algorithm: forgy
    init: k_means_plus_plus
  ward:
    use: ward
  average:
    use: average
criteria:
  screened:
    use: screened
    then:
      use: median_choice
      of:
      - use: calinski_harabasz
        rule: largest
      - use: silhouette
        rule: largest
      - use: bic
        covariance: [EII, VII, EEI, VVI, EEE]
      - use: icl
        covariance: [EII, VII, EEI, VVI, EEE]
    threshold: 2.75
    references: 30
    most_objects: 500
  median_choice:
    use: median_choice
    of:
    - use: calinski_harabasz
      rule: largest
    - use: silhouette
      rule: largest
    - use: bic
      covariance: [EII, VII, EEI, VVI, EEE]
    - use: icl
      covariance: [EII, VII, EEI, VVI, EEE]
  screened_calinski_harabasz:
    use: screened
    then:
      use: calinski_harabasz
      rule: largest
    threshold: 2.75
    references: 30
    most_objects: 500
  screened_bic:
    use: screened
    then:
      use: bic
      covariance: [EII, VII, EEI, VVI, EEE]
    threshold: 2.75
    references: 30
    most_objects: 500
  calinski_harabasz:
    use: calinski_harabasz
    rule: largest
  silhouette:
    use: silhouette
    rule: largest
  duda_hart:
    use: duda_hart
    scan: bottom_up
    z: 3.2
  bic:
    use: bic
    covariance: [EII, VII, EEI, VVI, EEE]
  gap:
    use: gap
    references: 10
    box: principal_axes
    standard_errors: 1.0
scores:
  adjusted_rand:
    use: adjusted_rand
tests: {}
