description: Five methods and five criteria on Milligan's data, clean and with two kinds of error.
seed: 1980
replicates: 12
k: {min: 1, max: 6}
data:
  milligan:
    dimensions: 6
    vary: {clusters: [2, 3, 4]}
perturbations:
  none:
  outliers: {fraction: 0.2}
  noise_variables: {count: 2}
methods:
  single:
  average:
  ward:
  k_means:
  mixture_em: {covariance: EEI}
criteria:
  calinski_harabasz:
  duda_hart:
  gap: {references: 10}
  bic:
  silhouette:
scores: [adjusted_rand, rand]
