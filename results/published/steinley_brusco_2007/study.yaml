name: steinley_brusco_2007
description: After Steinley and Brusco (2007). Which way of starting k-means finds the best partition?
seed: 2007
replicates: 40
precision: null
timeout: null
k:
  min: 2
  max: 2
keep: []
exclude: []
data:
  normal_mixture:
    use: normal_mixture
    n: 200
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
      clusters: [4, 8, 12]
      dimensions: [4, 10]
      separation: [-0.1, 0.05, 0.2]
perturbations:
  none:
    use: none
methods:
  random_objects:
    use: k_means
    algorithm: forgy
    init: random
    vary:
      starts: [1, 10, 200]
  random_partition:
    use: k_means
    algorithm: forgy
    init: random_partition
    vary:
      starts: [1, 10, 200]
  k_means_plus_plus:
    use: k_means
    algorithm: forgy
    init: k_means_plus_plus
    vary:
      starts: [1, 10]
  from_hierarchy:
    use: k_means
    starts: 1
    algorithm: forgy
    vary:
      init:
      - use: ward
      - use: average
  from_components:
    use: k_means
    starts: 1
    algorithm: forgy
    init:
      use: pipeline
      steps:
      - use: pca
        components: 2
        whiten: false
      method:
        use: ward
criteria: {}
scores:
  within_ss_ratio:
    use: within_ss_ratio
  adjusted_rand:
    use: adjusted_rand
tests: {}
