description: After Milligan and Cooper (1986). What do external indices give for no structure?
defaults:
  - methods: four_linkages
  - scores: external_indices
seed: 1986
replicates: 200
k: {min: 2, max: 25}
data:
  structureless:
    use: uniform
    n: 50
    vary:
      arbitrary_groups: [2, 3, 4, 5]
      dimensions: [4, 6, 8]
scores: [adjusted_mutual_information]
