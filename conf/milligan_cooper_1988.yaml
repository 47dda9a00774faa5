description: After Milligan and Cooper (1988). Which way of standardizing variables recovers most?
defaults:
  - data: milligan_design
  - methods: four_linkages
seed: 1988
replicates: 30
k: {min: 2, max: 5}
perturbations:
  none:
  clean:
    use: standardize
    vary: {by: [z_score, sd, max, range, min_max, sum, rank]}
  # sd gives the distances of z_score, and min_max those of range, so they are not repeated.
  outliers_raw: {use: outliers}
  outliers:
    use: chain
    vary:
      by:
        z_score: {steps: [outliers, {standardize: {by: z_score}}]}
        max: {steps: [outliers, {standardize: {by: max}}]}
        range: {steps: [outliers, {standardize: {by: range}}]}
        sum: {steps: [outliers, {standardize: {by: sum}}]}
        rank: {steps: [outliers, {standardize: {by: rank}}]}
  noise_raw: {use: noise_variables}
  noise:
    use: chain
    vary:
      by:
        z_score: {steps: [noise_variables, {standardize: {by: z_score}}]}
        max: {steps: [noise_variables, {standardize: {by: max}}]}
        range: {steps: [noise_variables, {standardize: {by: range}}]}
        sum: {steps: [noise_variables, {standardize: {by: sum}}]}
        rank: {steps: [noise_variables, {standardize: {by: rank}}]}
  error_raw: {use: perturbed_coordinates}
  error:
    use: chain
    vary:
      by:
        z_score: {steps: [perturbed_coordinates, {standardize: {by: z_score}}]}
        max: {steps: [perturbed_coordinates, {standardize: {by: max}}]}
        range: {steps: [perturbed_coordinates, {standardize: {by: range}}]}
        sum: {steps: [perturbed_coordinates, {standardize: {by: sum}}]}
        rank: {steps: [perturbed_coordinates, {standardize: {by: rank}}]}
  # Every standardization undoes a change of scale, so `clean` is this one's counterpart.
  scales_raw: {use: unequal_scales}
