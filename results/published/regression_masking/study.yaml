name: regression_masking
description: After Hartigan. Masking of one predictor by another in a regression tree.
seed: 1984
replicates: 250
precision: null
timeout: null
k:
  min: 1
  max: 1
keep: []
exclude: []
data:
  both:
    use: piecewise_constant
    n: 200
    leaves: 3
    noise: 0.5
    informative: 2
    irrelevant: 2
    proxies: 1
    hide_x1: false
    held_out: 1000
    vary:
      correlation: [0.0, 0.9, 0.99, 0.999, 0.9999, 1.0]
  proxy_only:
    use: piecewise_constant
    n: 200
    leaves: 3
    noise: 0.5
    informative: 2
    irrelevant: 2
    proxies: 1
    hide_x1: true
    held_out: 1000
    vary:
      correlation: [0.0, 0.9, 0.99, 0.999, 0.9999, 1.0]
perturbations:
  none:
    use: none
methods:
  regression_tree:
    use: regression_tree
    leaves: null
    rule: one_se
    folds: 10
    min_split: 20
    min_leaf: 7
    max_depth: null
criteria: {}
scores:
  prediction_error:
    use: prediction_error
    by_k: false
    folds: 10
  x1_used:
    use: variable_importance
    variable: x1
    measure: used
  proxy_used:
    use: variable_importance
    variable: proxy1
    measure: used
  x1_share:
    use: variable_importance
    variable: x1
    measure: splits
  proxy_share:
    use: variable_importance
    variable: proxy1
    measure: splits
  x1_with_surrogates:
    use: variable_importance
    variable: x1
    measure: surrogates
  proxy_with_surrogates:
    use: variable_importance
    variable: proxy1
    measure: surrogates
tests: {}
report:
  question: When two predictors are nearly alike, how often does the tree leave one out?
  answer: [masking]
  tables:
    masking:
      where:
        data: both
      rows: [score]
      columns: [correlation]
    prediction:
      value: [prediction_error]
      rows: [data]
      columns: [correlation]
  figures:
    masking:
      value: [x1_used, proxy_used]
      where:
        data: both
      title: The share of trees that use each predictor
      x: correlation
