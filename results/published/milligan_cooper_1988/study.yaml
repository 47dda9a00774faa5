name: milligan_cooper_1988
description: After Milligan and Cooper (1988). Which way of standardizing variables recovers most?
seed: 1988
replicates: 30
precision: null
timeout: null
k:
  min: 2
  max: 5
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
perturbations:
  none:
    use: none
  clean:
    use: standardize
    vary:
      by: [z_score, sd, max, range, min_max, sum, rank]
  outliers_raw:
    use: outliers
    fraction: 0.2
  outliers:
    use: chain
    vary:
      by:
        z_score:
          steps:
          - use: outliers
            fraction: 0.2
          - use: standardize
            by: z_score
        max:
          steps:
          - use: outliers
            fraction: 0.2
          - use: standardize
            by: max
        range:
          steps:
          - use: outliers
            fraction: 0.2
          - use: standardize
            by: range
        sum:
          steps:
          - use: outliers
            fraction: 0.2
          - use: standardize
            by: sum
        rank:
          steps:
          - use: outliers
            fraction: 0.2
          - use: standardize
            by: rank
  noise_raw:
    use: noise_variables
    count: 1
  noise:
    use: chain
    vary:
      by:
        z_score:
          steps:
          - use: noise_variables
            count: 1
          - use: standardize
            by: z_score
        max:
          steps:
          - use: noise_variables
            count: 1
          - use: standardize
            by: max
        range:
          steps:
          - use: noise_variables
            count: 1
          - use: standardize
            by: range
        sum:
          steps:
          - use: noise_variables
            count: 1
          - use: standardize
            by: sum
        rank:
          steps:
          - use: noise_variables
            count: 1
          - use: standardize
            by: rank
  error_raw:
    use: perturbed_coordinates
    level: 1.0
  error:
    use: chain
    vary:
      by:
        z_score:
          steps:
          - use: perturbed_coordinates
            level: 1.0
          - use: standardize
            by: z_score
        max:
          steps:
          - use: perturbed_coordinates
            level: 1.0
          - use: standardize
            by: max
        range:
          steps:
          - use: perturbed_coordinates
            level: 1.0
          - use: standardize
            by: range
        sum:
          steps:
          - use: perturbed_coordinates
            level: 1.0
          - use: standardize
            by: sum
        rank:
          steps:
          - use: perturbed_coordinates
            level: 1.0
          - use: standardize
            by: rank
  scales_raw:
    use: unequal_scales
    ratio: 100.0
methods:
  single:
    use: single
  complete:
    use: complete
  average:
    use: average
  ward:
    use: ward
criteria: {}
scores:
  adjusted_rand:
    use: adjusted_rand
tests: {}
