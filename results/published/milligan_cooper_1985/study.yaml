name: milligan_cooper_1985
description: After Milligan and Cooper (1985). Which stopping rule finds the number of clusters?
seed: 1985
replicates: 60
precision: null
timeout: null
k:
  min: 1
  max: 25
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
methods:
  single:
    use: single
  complete:
    use: complete
  average:
    use: average
  ward:
    use: ward
criteria:
  calinski_harabasz:
    use: calinski_harabasz
    rule: largest
  duda_hart:
    use: duda_hart
    scan: bottom_up
    z: 3.2
  pseudo_t2:
    use: pseudo_t2
    scan: bottom_up
    z: 3.2
  beale:
    use: beale
    scan: bottom_up
    alpha: 0.005
  c_index:
    use: c_index
    rule: smallest
  gamma:
    use: gamma
    rule: largest
  g_plus:
    use: g_plus
    rule: smallest
  tau:
    use: tau
    rule: largest
  point_biserial:
    use: point_biserial
    rule: largest
  cubic_clustering:
    use: cubic_clustering
    rule: largest
  davies_bouldin:
    use: davies_bouldin
    rule: smallest
    power: 2.0
  mojena:
    use: mojena
    threshold: 1.25
  step_size:
    use: step_size
  frey:
    use: frey
    threshold: 1.0
  log_ss_ratio:
    use: log_ss_ratio
    rule: largest_step
  ratkowsky_lance:
    use: ratkowsky_lance
    rule: largest
  scott_symons:
    use: scott_symons
    rule: largest_step
  marriott:
    use: marriott
    rule: smallest
  ball_hall:
    use: ball_hall
    rule: largest_step
  trace_w:
    use: trace_w
    rule: largest_step
  trace_covariance:
    use: trace_covariance
    rule: largest_step
  friedman:
    use: friedman
    rule: largest_step
  rubin:
    use: rubin
    rule: largest_step
  mcclain_rao:
    use: mcclain_rao
    rule: smallest
  hartigan:
    use: hartigan
    threshold: 10.0
    scan: top_down
  krzanowski_lai:
    use: krzanowski_lai
    rule: largest
  silhouette:
    use: silhouette
    rule: largest
  dunn:
    use: dunn
    rule: largest
  sd_index:
    use: sd_index
    rule: smallest
  s_dbw:
    use: s_dbw
    rule: smallest
  bic:
    use: bic
    covariance: [EII, VII, EEI, VVI, EEE]
  aic:
    use: aic
    covariance: [EII, VII, EEI, VVI, EEE]
  icl:
    use: icl
    covariance: [EII, VII, EEI, VVI, EEE]
scores:
  adjusted_rand:
    use: adjusted_rand
tests: {}
