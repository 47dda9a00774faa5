name: mode_tests
description: Size and power of the dip test and Silverman's test.
seed: 2303
replicates: 300
precision: null
timeout: null
k:
  min: 1
  max: 8
keep: []
exclude: []
data:
  uniform:
    use: uniform
    dimensions: 1
    arbitrary_groups: 1
    vary:
      n: [50, 200]
  normal:
    use: correlated_normal
    correlation: 0.5
    vary:
      n: [50, 200]
      dimensions: [1, 5]
  heavy_tailed:
    use: heavy_tailed_mixture
    clusters: null
    dimensions: null
    separation: null
    distance: null
    overlap: null
    overlap_of: average
    covariance: spherical
    eigenvalue_ratio: 10.0
    weights: null
    sizes: fixed
    means:
    - [0.0]
    covariances: null
    degrees_of_freedom: 4.0
    vary:
      n: [50, 200]
  three_apart:
    use: normal_mixture
    clusters: null
    dimensions: null
    separation: null
    distance: null
    overlap: null
    overlap_of: average
    covariance: spherical
    eigenvalue_ratio: 10.0
    weights: null
    sizes: random
    means:
    - [0.0]
    - [3.0]
    covariances: null
    vary:
      n: [50, 200]
  four_apart:
    use: normal_mixture
    clusters: null
    dimensions: null
    separation: null
    distance: null
    overlap: null
    overlap_of: average
    covariance: spherical
    eigenvalue_ratio: 10.0
    weights: null
    sizes: random
    means:
    - [0.0]
    - [4.0]
    covariances: null
    vary:
      n: [50, 200]
  four_apart_in_5d:
    use: normal_mixture
    clusters: null
    dimensions: null
    separation: null
    distance: null
    overlap: null
    overlap_of: average
    covariance: spherical
    eigenvalue_ratio: 10.0
    weights: null
    sizes: random
    means:
    - [0.0, 0.0, 0.0, 0.0, 0.0]
    - [2.0, 2.0, 2.0, 2.0, 0.0]
    covariances: null
    vary:
      n: [50, 200]
  small_second_mode:
    use: normal_mixture
    clusters: null
    dimensions: null
    separation: null
    distance: null
    overlap: null
    overlap_of: average
    covariance: spherical
    eigenvalue_ratio: 10.0
    weights: [4.0, 1.0]
    sizes: random
    means:
    - [0.0]
    - [5.0]
    covariances: null
    vary:
      n: [50, 200]
perturbations:
  none:
    use: none
methods: {}
criteria: {}
scores:
  adjusted_rand:
    use: adjusted_rand
tests:
  dip:
    use: dip
    resamples: 199
    projection: principal_component
    ties: spread
  silverman:
    use: silverman
    modes: 1
    kernel: gaussian
    calibration: none
    rescale: true
    trim: 0.0
    resamples: 99
    projection: principal_component
    ties: spread
  hall_york:
    use: silverman
    modes: 1
    kernel: gaussian
    calibration: hall_york
    rescale: true
    trim: 0.0
    resamples: 99
    projection: principal_component
    ties: spread
report:
  question: Do the tests keep their level of 5% on data with one mode, and how often do they find a second?
  answer: [size, power]
  tables:
    size:
      where:
        true_k: 1
      title: 'Size: rejections of data with one mode'
      rows: [condition]
      columns: [test]
    power:
      where:
        true_k: 2
      title: 'Power: rejections of data with two modes'
      rows: [data, n]
      columns: [test]
