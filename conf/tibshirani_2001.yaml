description: After Tibshirani, Walther and Hastie (2001). The gap statistic against four rivals.
seed: 2001
replicates: 400
k: {min: 1, max: 10}
data:
  a_null: {use: uniform, n: 200, dimensions: 10}
  b_three_in_2d: {use: normal_mixture, n: 100, means: [[0, 0], [0, 5], [5, -3]], weights: [1, 1, 2]}
  c_four_in_3d: {use: tibshirani, scenario: four_in_3d}
  d_four_in_10d: {use: tibshirani, scenario: four_in_10d}
  e_elongated: {use: tibshirani, scenario: elongated}
methods:
  k_means: {starts: 5}
criteria:
  calinski_harabasz:
  krzanowski_lai:
  hartigan:
  silhouette:
  gap_uniform: {use: gap, box: variables}
  gap_principal: {use: gap, box: principal_axes}
